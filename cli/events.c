// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* qp history and monitor. */
#include <errno.h>
#include <inttypes.h>
#include <time.h>

#include "module.h"

#define NS_PER_S 1000000000
#define NS_PER_MS 1000000

static void print_event(const struct options *opts, struct json_object *event)
{
	uint64_t ns = get_number(event, "event_time_ns");
	time_t seconds = ns / NS_PER_S;
	char date[32];

	strftime(date, sizeof(date), "%F %T", localtime(&seconds));
	printf("%s.%03" PRIu64 " %s", date, ns % NS_PER_S / NS_PER_MS,
	       get_text(event, "event_type"));
	print_fields(" ", event_fields, event, VIEW_BRIEF);
	if (opts->details) {
		print_meaning(event, "event_type", event_type_names);
		print_meaning(event, "reason", reason_names);
		print_fields("    ", event_fields, event, VIEW_DETAILS);
	}
}

struct history {
	struct args args;
	struct list list;
};

static void show_event(struct json_object *event, void *arg)
{
	struct history *history = arg;

	if (!args_match(&history->args, event))
		return;
	list_add(&history->list, event);
	if (!history->list.opts->json)
		print_event(history->list.opts, event);
}

int cmd_qp_history(struct options *opts, int argc, char **argv)
{
	struct history history = {
		.args = args_parse(argc, argv, ARG_QP_FILTER, 0),
		.list.opts = opts,
	};

	link_note_if_absent(history.args.link);
	module_dump(SEQBALANCE_CMD_EVENT_GET, event_fields, show_event,
		    &history);
	list_end(&history.list);
	return EXIT_SUCCESS;
}

struct monitor {
	const struct options *opts;
	struct args args;
	uint64_t shown;
	/* The last event had left the history when we asked about it. */
	bool behind;
};

static bool monitor_done(const struct monitor *monitor)
{
	return ferror(stdout) || (monitor->args.given & ARG_COUNT &&
				  monitor->shown == monitor->args.count);
}

static void report_loss(const struct monitor *monitor)
{
	if (monitor->opts->json)
		puts("{\"event_type\":\"lost\",\"lqpn\":null,\"pid\":null,\"comm\":null}");
	else
		puts("events were lost; 'seqbalance qp history' has the latest");
}

/* A notification goes to everyone alike, so we have to ask for its process. */
static struct json_object *with_process(struct monitor *monitor,
					struct json_object *event)
{
	struct json_object *full;

	if (get(event, "comm"))
		return event;
	full = module_event(get_number(event, "event_id"));
	/* Without a pid, the filter may drop an event that was asked for. */
	if (!full && !monitor->behind && monitor->args.given & ARG_PID)
		report_loss(monitor);
	monitor->behind = !full;
	if (!full)
		return event;
	json_object_put(event);
	return full;
}

static void monitor_event(const struct nlattr *attrs, int len, void *arg)
{
	struct json_object *event = decode(event_fields, attrs, len);
	struct monitor *monitor = arg;

	event = with_process(monitor, event);
	if (!monitor_done(monitor) && args_match(&monitor->args, event)) {
		if (monitor->opts->json)
			print_json(monitor->opts, json_object_get(event));
		else
			print_event(monitor->opts, event);
		monitor->shown++;
	}
	json_object_put(event);
}

int cmd_monitor(struct options *opts, int argc, char **argv)
{
	struct monitor monitor = {
		.opts = opts,
		.args = args_parse(argc, argv, ARG_QP_FILTER | ARG_COUNT, 0),
	};
	struct sb_netlink listener;
	int error;

	/* Now, as connecting after the module has gone would load it again. */
	module();
	link_note_if_absent(monitor.args.link);
	error = sb_netlink_open(&listener) ?: sb_netlink_subscribe(&listener);
	setvbuf(stdout, NULL, _IOLBF, 0);
	while (!error && !monitor_done(&monitor)) {
		error = sb_netlink_listen(&listener, monitor_event, &monitor);
		if (error == -ENOBUFS) {
			report_loss(&monitor);
			error = 0;
		}
	}
	if (error)
		die(EXIT_FAILURE, "%s", listener.error);
	sb_netlink_close(&listener);
	return EXIT_SUCCESS;
}
