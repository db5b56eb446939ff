// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* seqbalance path trace: the hops that one five-tuple takes, and how it ends. */
#include "trace.h"

#include <netdb.h>
#include <seqbalance/wire.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

#define MAX_SILENT_HOPS 3

enum outcome {
	OUTCOME_ARRIVES,
	OUTCOME_DARK,
	OUTCOME_REFUSED,
	OUTCOME_UNREACHABLE,
	OUTCOME_LOOPS,
	OUTCOME_UNKNOWN,
};

static const struct {
	const char *name;
	const char *meaning;
} outcomes[] = {
	[OUTCOME_ARRIVES] = { "arrives",
			      "the last router answers, and the destination is next" },
	[OUTCOME_DARK] = { "dark",
			   "this port's packets vanish, while other ports get further" },
	[OUTCOME_REFUSED] = { "refused",
			      "the destination runs no rxe, or its firewall rejects UDP 4791" },
	[OUTCOME_UNREACHABLE] = { "unreachable",
				  "the last hop has no route, or rejects the packets" },
	[OUTCOME_LOOPS] = { "loops", "the hops never end" },
	[OUTCOME_UNKNOWN] = { "unknown",
			      "what follows answers on no port, so it is down or sends no ICMP" },
};

struct trace {
	const struct options *opts;
	struct tuple tuple;
	bool numeric;
	struct json_object *result;
};

static bool parse_address(const char *word, union endpoint *endpoint,
			  struct cause *cause)
{
	struct prefix prefix;

	if (strchr(word, '/'))
		return refuse(cause, "a trace needs an address, not '%s'",
			      word);
	if (!parse_prefix(word, &prefix, cause))
		return false;
	*endpoint = endpoint_of(prefix.bytes, prefix_size(&prefix));
	return true;
}

static bool parse_pair(struct tuple *tuple, const char *key, const char *value,
		       struct cause *cause)
{
	if (sb_word_is(key, "dst"))
		return parse_address(value, &tuple->dst, cause);
	if (sb_word_is(key, "src"))
		return parse_address(value, &tuple->src, cause);
	if (sb_word_is(key, "sport"))
		return parse_number(key, value, 1, UINT16_MAX, &tuple->sport,
				    cause);
	if (sb_word_is(key, "dscp"))
		return parse_value(&sb_dscp_values, key, value, &tuple->dscp,
				   cause);
	return refuse(cause, "'%s' is not dst, sport, src, dscp or numeric",
		      key);
}

static void parse_words(struct trace *trace, int argc, char **argv)
{
	struct tuple *tuple = &trace->tuple;
	struct cause cause;

	for (int i = 0; i < argc; i++) {
		const char *key = argv[i];

		if (sb_word_is(key, "numeric") || !strcmp(key, "-n"))
			trace->numeric = true;
		else if (!parse_pair(tuple, key, ++i < argc ? argv[i] : "",
				     &cause))
			die(EXIT_USAGE, "%s", cause.text);
	}
	if (!tuple->dst.any.sa_family || !tuple->sport)
		die(EXIT_USAGE, "path trace needs dst ADDR and sport N");
	if (tuple->src.any.sa_family &&
	    tuple->src.any.sa_family != tuple->dst.any.sa_family)
		die(EXIT_USAGE, "src and dst differ in IP version");
}

static void take_peer_source(const struct nlattr *attrs, int len, void *arg)
{
	const struct nlattr *src = nla_find(attrs, len, SEQBALANCE_A_PEER_SRC);
	const struct nlattr *dst = nla_find(attrs, len, SEQBALANCE_A_PEER_DST);
	struct tuple *tuple = arg;
	union endpoint peer;

	if (!src || !dst || tuple->src.any.sa_family)
		return;
	peer = endpoint_of(nla_data(dst), nla_len(dst));
	if (same_address(&peer, &tuple->dst))
		tuple->src = endpoint_of(nla_data(src), nla_len(src));
}

/* The path depends on the source, so prefer the one that the QPs use. */
static void choose_source(struct tuple *tuple)
{
	struct sb_netlink nl;

	if (!sb_netlink_open(&nl)) {
		if (sb_netlink_dump(&nl, SEQBALANCE_CMD_PEER_GET,
				    take_peer_source, tuple))
			die(EXIT_FAILURE, "%s", nl.error);
		sb_netlink_close(&nl);
	}
	tuple->src.any.sa_family = tuple->dst.any.sa_family;
}

/* Adds nothing if the look-up fails. */
static void put_host(struct json_object *object, const char *key,
		     const union endpoint *endpoint, int flags)
{
	char host[NI_MAXHOST];

	if (!getnameinfo(&endpoint->any, sizeof(*endpoint), host, sizeof(host),
			 NULL, 0, flags))
		put_text(object, key, host);
}

static void show_tuple(const struct trace *trace)
{
	const struct tuple *tuple = &trace->tuple;
	struct json_object *result = trace->result;

	put_host(result, "src", &tuple->src, NI_NUMERICHOST);
	put_host(result, "dst", &tuple->dst, NI_NUMERICHOST);
	put_number(result, "sport", tuple->sport);
	put_number(result, "dport", SB_ROCE_PORT);
	put_number(result, "dscp", tuple->dscp);
	child_array(result, "hops");
	if (!trace->opts->json)
		printf("src %s dst %s sport %u dport %u dscp %u\n",
		       get_text(result, "src"), get_text(result, "dst"),
		       tuple->sport, SB_ROCE_PORT, tuple->dscp);
}

static void print_hop(struct json_object *hop, int ttl)
{
	printf("%2d  %s", ttl,
	       get(hop, "address") ? get_text(hop, "address") : "*");
	if (get(hop, "name")) {
		fputs("  ", stdout);
		print_escaped(stdout, get_text(hop, "name"));
	}
	if (get(hop, "rtt_us"))
		printf("  %.3f ms", get_number(hop, "rtt_us") / 1e3);
	if (get(hop, "error"))
		printf("  (%s)", get_text(hop, "error"));
	putchar('\n');
	fflush(stdout);
}

static void show_hop(const struct trace *trace, const struct hop *hop, int ttl)
{
	struct json_object *object = must(json_object_new_object());

	put_number(object, "ttl", ttl);
	if (hop->answer) {
		put_host(object, "address", &hop->from, NI_NUMERICHOST);
		if (!trace->numeric)
			put_host(object, "name", &hop->from, NI_NAMEREQD);
		put_number(object, "rtt_us", hop->rtt_us);
		if (hop->answer != ANSWER_ROUTER)
			put_text(object, "error", strerror(hop->error));
	}
	json_object_array_add(child_array(trace->result, "hops"), object);
	if (!trace->opts->json)
		print_hop(object, ttl);
}

static enum outcome walk(const struct trace *trace, int sock)
{
	/* Both are since the last hop that answered. */
	bool others_answered = false;
	int silent_hops = 0;

	for (int ttl = 1; ttl <= MAX_HOPS; ttl++) {
		struct hop hop = trace_hop(sock, &trace->tuple, ttl);

		if (!hop.answer && hop.scouted == ANSWER_DESTINATION) {
			if (!silent_hops)
				return OUTCOME_ARRIVES;
			return others_answered ? OUTCOME_DARK : OUTCOME_UNKNOWN;
		}
		show_hop(trace, &hop, ttl);
		switch (hop.answer) {
		case ANSWER_DESTINATION:
			return OUTCOME_REFUSED;
		case ANSWER_UNREACHABLE:
			return OUTCOME_UNREACHABLE;
		case ANSWER_ROUTER:
			others_answered = false;
			silent_hops = 0;
			break;
		case ANSWER_NONE:
			others_answered |= hop.scouted == ANSWER_ROUTER;
			if (++silent_hops == MAX_SILENT_HOPS)
				return others_answered ? OUTCOME_DARK :
							 OUTCOME_UNKNOWN;
		}
	}
	return OUTCOME_LOOPS;
}

int cmd_path_trace(struct options *opts, int argc, char **argv)
{
	struct trace trace = { .opts = opts };
	enum outcome outcome;
	int sock;

	parse_words(&trace, argc, argv);
	if (!trace.tuple.src.any.sa_family)
		choose_source(&trace.tuple);
	sock = trace_open(&trace.tuple);
	if (sock < 0)
		die(EXIT_FAILURE, "cannot send from port %u: %m",
		    trace.tuple.sport);

	trace.result = must(json_object_new_object());
	show_tuple(&trace);
	outcome = walk(&trace, sock);
	close(sock);
	if (opts->json) {
		put_text(trace.result, "outcome", outcomes[outcome].name);
		print_json(opts, trace.result);
	} else {
		printf("%s: %s\n", outcomes[outcome].name,
		       outcomes[outcome].meaning);
		json_object_put(trace.result);
	}
	return outcome == OUTCOME_ARRIVES ? EXIT_SUCCESS : EXIT_FAILURE;
}
