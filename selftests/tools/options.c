// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The command line. */
#include "options.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util.h"

#define DEFAULT_COUNT 16
#define DEFAULT_DEPTH 8
#define MAX_DEPTH 4096
#define MAX_QPS (1 << 20)
#define MAX_SIZE (1ULL << 31)
#define MAX_DURATION_S 1e6

struct options options = {
	.qps_per_pair = 1,
	.size = 64 << 10,
	.signal_every = 1,
	.seed = 1,
	.lanes = 1,
	.mtu = IBV_MTU_4096,
	.tclass = 106,
	.timeout = 20,
	.retry = 6,
	.verify = true,
	.watch_interval_ns = 20 * NS_PER_MS,
};

static const char usage[] =
	"Usage: flows [OPTIONS] SRC,DST...\n"
	"       flows [OPTIONS] --schedule FILE\n"
	"Run checked RC traffic between local RoCEv2 addresses and report it as JSON.\n"
	"\n"
	"  --qps N            QPs per address pair (1); from about 16,000 in all,\n"
	"                     raise vm.max_map_count\n"
	"  --op OP            write, send, read, atomic, mixed, or immediate for a WRITE\n"
	"                     with one (write)\n"
	"  --size BYTES       per message, with an optional K or M (64K); atomics move 8\n"
	"  --count N          messages per QP (16)\n"
	"  --duration S       post for this many seconds instead\n"
	"  --depth N          messages outstanding per QP (8)\n"
	"  --gap-us N         one message at a time, pausing after each completion\n"
	"  --both-ways        DST posts the same work to SRC, on the same QPs\n"
	"  --srq              receive through one shared queue per device\n"
	"  --relaxed          register memory with relaxed ordering\n"
	"  --signal-every N   ask for a completion on every Nth message (1)\n"
	"  --recv-delay-ms N  post every receive this late, to cause RNR NAKs\n"
	"  --psn N            first packet sequence number (0)\n"
	"  --flow-label N     one label, and so one source port, for all QPs\n"
	"  --seed N           otherwise each QP draws a label from this seed (1)\n"
	"  --tclass N         traffic class (106)\n"
	"  --mtu N            path MTU (4096)\n"
	"  --timeout N        ACK timeout, 4.096 us * 2^N (20)\n"
	"  --retry N          retries after a timeout (6)\n"
	"  --no-verify        do not check the data\n"
	"  --linger           after the report, keep the QPs until SIGTERM\n"
	"  --ready-file F     describe the QPs in F once all are connected\n"
	"  --reconnect ADDR   the peer after SIGUSR2 (DST)\n"
	"  --reconnect-mtu N  instead, join the same QPs again with this path MTU\n"
	"  --remote-qpn N     send to this number instead, as a stale QP would\n"
	"\n"
	"A schedule has a line START_US SRC DST BYTES for each WRITE, in order of time.\n"
	"START_US may have a fraction. Each WRITE takes an idle QP, or a new one.\n"
	"--duration then abandons what is left.\n"
	"  --lanes N          split each WRITE evenly over N QPs (1)\n"
	"  --watch FILE       report the counter in FILE as time goes by; may be repeated\n"
	"  --watch-us N       between readings (20000), or 1/256 of the time so far\n"
	"\n"
	"SIGTERM or SIGINT stops posting and waits for what is outstanding; a second one\n"
	"gives that up. Exits with 1 on a wrong byte or failed completion, 2 on bad usage.\n"
	"In mid-transfer, SIGUSR1 destroys the QPs and exits, and SIGUSR2 resets them,\n"
	"connects SRC's to new ones and starts over (not with --srq).\n";

enum option_id {
	OPT_QPS = 256,
	OPT_OP,
	OPT_SIZE,
	OPT_COUNT,
	OPT_DURATION,
	OPT_DEPTH,
	OPT_GAP_US,
	OPT_BOTH_WAYS,
	OPT_SRQ,
	OPT_RELAXED,
	OPT_SIGNAL_EVERY,
	OPT_RECV_DELAY_MS,
	OPT_PSN,
	OPT_FLOW_LABEL,
	OPT_SEED,
	OPT_TCLASS,
	OPT_MTU,
	OPT_TIMEOUT,
	OPT_RETRY,
	OPT_NO_VERIFY,
	OPT_LINGER,
	OPT_READY_FILE,
	OPT_RECONNECT,
	OPT_RECONNECT_MTU,
	OPT_REMOTE_QPN,
	OPT_SCHEDULE,
	OPT_LANES,
	OPT_WATCH,
	OPT_WATCH_US,
	OPT_HELP,
};

static const struct option long_options[] = {
	{ "qps", required_argument, NULL, OPT_QPS },
	{ "op", required_argument, NULL, OPT_OP },
	{ "size", required_argument, NULL, OPT_SIZE },
	{ "count", required_argument, NULL, OPT_COUNT },
	{ "duration", required_argument, NULL, OPT_DURATION },
	{ "depth", required_argument, NULL, OPT_DEPTH },
	{ "gap-us", required_argument, NULL, OPT_GAP_US },
	{ "both-ways", no_argument, NULL, OPT_BOTH_WAYS },
	{ "srq", no_argument, NULL, OPT_SRQ },
	{ "relaxed", no_argument, NULL, OPT_RELAXED },
	{ "signal-every", required_argument, NULL, OPT_SIGNAL_EVERY },
	{ "recv-delay-ms", required_argument, NULL, OPT_RECV_DELAY_MS },
	{ "psn", required_argument, NULL, OPT_PSN },
	{ "flow-label", required_argument, NULL, OPT_FLOW_LABEL },
	{ "seed", required_argument, NULL, OPT_SEED },
	{ "tclass", required_argument, NULL, OPT_TCLASS },
	{ "mtu", required_argument, NULL, OPT_MTU },
	{ "timeout", required_argument, NULL, OPT_TIMEOUT },
	{ "retry", required_argument, NULL, OPT_RETRY },
	{ "no-verify", no_argument, NULL, OPT_NO_VERIFY },
	{ "linger", no_argument, NULL, OPT_LINGER },
	{ "ready-file", required_argument, NULL, OPT_READY_FILE },
	{ "reconnect", required_argument, NULL, OPT_RECONNECT },
	{ "reconnect-mtu", required_argument, NULL, OPT_RECONNECT_MTU },
	{ "remote-qpn", required_argument, NULL, OPT_REMOTE_QPN },
	{ "schedule", required_argument, NULL, OPT_SCHEDULE },
	{ "lanes", required_argument, NULL, OPT_LANES },
	{ "watch", required_argument, NULL, OPT_WATCH },
	{ "watch-us", required_argument, NULL, OPT_WATCH_US },
	{ "help", no_argument, NULL, OPT_HELP },
	{}
};

uint64_t options_number(const char *name, const char *text, uint64_t min,
			uint64_t max)
{
	unsigned int shift = 0;
	uint64_t value;
	char *end;

	errno = 0;
	value = strtoull(text, &end, strncmp(text, "0x", 2) ? 10 : 16);
	if (*end == 'K' || *end == 'M')
		shift = *end++ == 'K' ? 10 : 20;
	if (!isdigit((unsigned char)*text) || errno || *end ||
	    value > max >> shift || value << shift < min)
		errx(EXIT_USAGE,
		     "--%s takes a number from %ju to %ju, not '%s'", name,
		     (uintmax_t)min, (uintmax_t)max, text);
	return value << shift;
}

static uint64_t parse_duration_ns(const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || !(seconds * NS_PER_S >= 1 && seconds <= MAX_DURATION_S))
		errx(EXIT_USAGE,
		     "--duration takes a positive number of seconds, not '%s'",
		     text);
	return (uint64_t)(seconds * NS_PER_S);
}

static enum op parse_op(const char *text)
{
	static const char *const names[] = { "write",  "send",	"read",
					     "atomic", "mixed", "immediate" };

	for (enum op op = OP_WRITE; op <= OP_IMMEDIATE; op++)
		if (!strcmp(text, names[op]))
			return op;
	errx(EXIT_USAGE,
	     "--op takes write, send, read, atomic, mixed or immediate, not '%s'",
	     text);
}

static enum ibv_mtu parse_mtu(const char *text)
{
	uint64_t bytes = options_number("mtu", text, 256, 4096);

	for (enum ibv_mtu mtu = IBV_MTU_256; mtu <= IBV_MTU_4096; mtu++)
		if (bytes == 128U << mtu)
			return mtu;
	errx(EXIT_USAGE, "--mtu takes a power of two, not '%s'", text);
}

struct address options_address(const char *text)
{
	struct address address = { .text = text };

	/* The GID of an IPv4 address is ::ffff:a.b.c.d. */
	if (inet_pton(AF_INET, text, &address.gid.raw[12]) == 1) {
		address.gid.raw[10] = 0xff;
		address.gid.raw[11] = 0xff;
	} else if (inet_pton(AF_INET6, text, address.gid.raw) != 1) {
		errx(EXIT_USAGE, "'%s' is not an IPv4 or IPv6 address", text);
	}
	return address;
}

static struct address_pair parse_pair(char *text)
{
	char *comma = strchr(text, ',');

	if (!comma)
		errx(EXIT_USAGE, "expected SRC,DST, not '%s'", text);
	*comma = '\0';
	if (!strchr(text, ':') != !strchr(comma + 1, ':'))
		errx(EXIT_USAGE, "%s and %s differ in IP version", text,
		     comma + 1);
	return (struct address_pair){ options_address(text),
				      options_address(comma + 1) };
}

static void set_option(enum option_id id, const char *name, const char *text)
{
	switch (id) {
	case OPT_QPS:
		options.qps_per_pair = options_number(name, text, 1, MAX_QPS);
		break;
	case OPT_OP:
		options.op = parse_op(text);
		break;
	case OPT_SIZE:
		options.size = options_number(name, text, 0, MAX_SIZE);
		break;
	case OPT_COUNT:
		options.count = options_number(name, text, 1, UINT64_MAX);
		break;
	case OPT_DURATION:
		options.duration_ns = parse_duration_ns(text);
		break;
	case OPT_DEPTH:
		options.depth = options_number(name, text, 1, MAX_DEPTH);
		break;
	case OPT_GAP_US:
		options.gap_ns =
			options_number(name, text, 0, UINT32_MAX) * NS_PER_US;
		break;
	case OPT_BOTH_WAYS:
		options.both_ways = true;
		break;
	case OPT_SRQ:
		options.srq = true;
		break;
	case OPT_RELAXED:
		options.relaxed = true;
		break;
	case OPT_SIGNAL_EVERY:
		options.signal_every = options_number(name, text, 1, MAX_DEPTH);
		break;
	case OPT_RECV_DELAY_MS:
		options.recv_delay_ns =
			options_number(name, text, 0, UINT32_MAX) * NS_PER_MS;
		break;
	case OPT_PSN:
		options.psn = options_number(name, text, 0, 0xffffff);
		break;
	case OPT_FLOW_LABEL:
		options.flow_label = options_number(name, text, 1, 0xfffff);
		break;
	case OPT_SEED:
		options.seed = options_number(name, text, 0, UINT64_MAX);
		break;
	case OPT_TCLASS:
		options.tclass = options_number(name, text, 0, UINT8_MAX);
		break;
	case OPT_MTU:
		options.mtu = parse_mtu(text);
		break;
	case OPT_TIMEOUT:
		options.timeout = options_number(name, text, 0, 31);
		break;
	case OPT_RETRY:
		options.retry = options_number(name, text, 0, 7);
		break;
	case OPT_NO_VERIFY:
		options.verify = false;
		break;
	case OPT_LINGER:
		options.linger = true;
		break;
	case OPT_READY_FILE:
		options.ready_file = text;
		break;
	case OPT_RECONNECT:
		options.reconnect = options_address(text);
		break;
	case OPT_REMOTE_QPN:
		options.remote_qpn = options_number(name, text, 1, 0xffffff);
		break;
	case OPT_RECONNECT_MTU:
		options.reconnect_mtu = parse_mtu(text);
		break;
	case OPT_SCHEDULE:
		options.schedule = text;
		break;
	case OPT_LANES:
		options.lanes = options_number(name, text, 1, 64);
		break;
	case OPT_WATCH:
		if (options.watched_count == MAX_WATCHED)
			errx(EXIT_USAGE, "more than %d files to watch",
			     MAX_WATCHED);
		options.watched[options.watched_count++] = text;
		break;
	case OPT_WATCH_US:
		options.watch_interval_ns =
			options_number(name, text, 1, UINT32_MAX) * NS_PER_US;
		break;
	case OPT_HELP:
		exit(fputs(usage, stdout) == EOF);
	}
}

static void settle_dependent_options(void)
{
	if (options.count && options.duration_ns)
		errx(EXIT_USAGE, "--count and --duration exclude each other");
	if (options.gap_ns && options.depth > 1)
		errx(EXIT_USAGE, "--gap-us needs a depth of 1");
	if ((uint64_t)options.pair_count * options.qps_per_pair > MAX_QPS)
		errx(EXIT_USAGE, "more than %d QPs in all", MAX_QPS);

	if (!options.count)
		options.count =
			options.duration_ns ? UINT64_MAX : DEFAULT_COUNT;
	if (!options.depth)
		options.depth = options.gap_ns ? 1 : DEFAULT_DEPTH;
	if (options.signal_every > options.depth)
		errx(EXIT_USAGE, "--signal-every must not exceed the depth, %u",
		     options.depth);

	/* Memory grows with the depth, so take no more than can be used. */
	if (options.depth > options.count)
		options.depth = options.count;
}

void options_parse(int argc, char **argv)
{
	int id, index;

	while ((id = getopt_long(argc, argv, "", long_options, &index)) != -1) {
		if (id == '?')
			errx(EXIT_USAGE, "try --help");
		set_option(id, long_options[index].name, optarg);
	}
	if (options.schedule ? optind < argc : optind == argc)
		errx(EXIT_USAGE, "give SRC,DST or a schedule; try --help");
	if (options.schedule) {
		options.depth = 1;
		return;
	}

	options.pairs = xcalloc(argc - optind, sizeof(*options.pairs));
	while (optind < argc)
		options.pairs[options.pair_count++] =
			parse_pair(argv[optind++]);
	settle_dependent_options();
}
