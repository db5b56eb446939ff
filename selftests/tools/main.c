// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* flows: checked RC traffic between RoCEv2 devices of one machine. */
#include <signal.h>
#include <sys/signalfd.h>

#include "arena.h"
#include "report.h"
#include "run.h"
#include "util.h"

static int open_stop_signals(void)
{
	sigset_t signals;
	int fd;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	fd = signalfd(-1, &signals, 0);
	if (fd < 0)
		err(EXIT_FAILURE, "cannot watch for signals");
	return fd;
}

/* With two flows on a connection, the second runs from DST to SRC. */
static struct flow *create_flows(uint32_t flow_count, uint32_t per_connection)
{
	const struct connection *connections = connections_create();
	struct flow *flows = xcalloc(flow_count, sizeof(*flows));

	for (uint32_t i = 0; i < flow_count; i++) {
		const struct connection *connection =
			&connections[i / per_connection];
		bool reverse = i % per_connection;

		flows[i] = (struct flow){
			.local = reverse ? &connection->dst : &connection->src,
			.remote = reverse ? &connection->src : &connection->dst,
			.flow_label = connection->flow_label,
			.id = i,
			.limit = options.count,
		};
	}
	return flows;
}

int main(int argc, char **argv)
{
	uint32_t per_connection, flow_count, errors;
	int signal_fd = open_stop_signals();
	struct flow *flows;
	bool signalled;

	options_parse(argc, argv);
	per_connection = options.both_ways ? 2 : 1;
	flow_count = options.pair_count * options.qps_per_pair * per_connection;
	arena_create(flow_count);
	flows = create_flows(flow_count, per_connection);
	if (options.ready_file)
		report_ready(flows, flow_count, options.ready_file);

	signalled = run_flows(flows, flow_count, signal_fd);
	errors = report_results(flows, flow_count);
	if (options.linger && !signalled)
		run_await_signal(signal_fd);

	/* The kernel destroys the QPs and all that they share. */
	exit(errors ? EXIT_FAILURE : EXIT_SUCCESS);
}
