// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* path map: which link on the way to a peer is bad. */
#include <unistd.h>

#include "map.h"
#include "peers.h"

/* Each takes up to half a minute. */
#define MAX_PEERS 16

static union endpoint address_in(struct json_object *peer, const char *key)
{
	struct prefix prefix;
	struct cause cause;

	if (!parse_prefix(get_text(peer, key), &prefix, &cause))
		die(EXIT_FAILURE, "%s", cause.text);
	return endpoint_of(prefix.bytes, prefix_size(&prefix));
}

static void add_port(struct survey *survey, struct tuple tuple, uint32_t sport)
{
	struct port *added = &survey->ports[survey->count];

	for_each_port(port, survey)
		if (port->tuple.sport == sport)
			return;
	if (survey->count == MAX_PORTS)
		return;
	added->tuple = tuple;
	added->tuple.sport = sport;
	added->sock = trace_open(&added->tuple);
	survey->count += added->sock >= 0;
}

/* From the top of the QP's own range, which is above the ephemeral ports. */
static void choose_ports(struct survey *survey, struct json_object *qp)
{
	struct json_object *settings = get(qp, "settings"), *path;
	struct tuple tuple = { .src = address_in(survey->peer, "src"),
			       .dst = address_in(survey->peer, "dst"),
			       .dscp = get_number(qp, "dscp") };

	if (tuple.dst.any.sa_family == AF_INET6) {
		tuple.src.v6.sin6_scope_id =
			get_number(survey->peer, "ifindex");
		tuple.dst.v6.sin6_scope_id = tuple.src.v6.sin6_scope_id;
	}
	for (uint32_t sport = get_number(settings, "port_max");
	     sport >= get_number(settings, "port_min") &&
	     survey->count < FRESH_PORTS;
	     sport--)
		add_port(survey, tuple, sport);
	for (size_t i = 0; (path = item_at(get(survey->peer, "path"), i)); i++)
		if (path_is_faulty(path))
			add_port(survey, tuple, get_number(path, "sport"));
	if (!survey->count)
		die(EXIT_FAILURE, "every port in the range is in use");
}

/* The module keeps the faults for status and metrics. Returns how many there are. */
static int record(struct survey *survey)
{
	int faults = 0;

	module_request(probes_message(survey, SEQBALANCE_CMD_PATH_SET, NULL),
		       NULL);
	for_each_port(port, survey) {
		struct nl_msg *msg;

		if (!is_route(port) || port->state < SEQBALANCE_PATH_STATE_DEAD)
			continue;
		msg = probes_message(survey, SEQBALANCE_CMD_PATH_SET, port);
		nla_put_u32(msg, SEQBALANCE_A_PROBE_STATE, port->state);
		module_request(msg, NULL);
		faults++;
	}
	return faults;
}

/* Gives the peer its "links". Returns false if one is bad, or none could be measured. */
static bool map_peer(struct json_object *peer, struct json_object *qp)
{
	struct survey *survey = must(calloc(1, sizeof(*survey)));
	bool sound;

	survey->peer = peer;
	choose_ports(survey, qp);
	sound = probes_find_dead(survey);
	if (sound) {
		routes_trace(survey);
		probes_measure(survey);
		links_judge(survey);
		json_object_object_add(peer, "links", links_list(survey));
		sound = !record(survey);
	} else {
		complain("%s echoes no probe; is SeqBalance balancing there?",
			 get_text(peer, "dst"));
	}
	for_each_port(port, survey)
		close(port->sock);
	free(survey);
	return sound;
}

static void print_link(struct json_object *link)
{
	double probes = get_number(link, "probes") / 100.0;
	struct json_object *hop;

	printf("%-10s%7s %5.1f%% %5.1f%% %10s %6s  ", get_text(link, "state"),
	       get(link, "delay_us") ?
		       format_us(get_number(link, "delay_us")).text :
		       "-",
	       get_number(link, "marks") / probes,
	       get_number(link, "lost") / probes,
	       get(link, "rate_kbit") ?
		       format_bit_rate(get_number(link, "rate_kbit") * 1000)
			       .text :
		       "-",
	       get_text(link, "sport"));
	for (size_t i = 0; (hop = item_at(get(link, "hops"), i)); i++)
		printf("%s%s", i ? " > " : "", json_object_get_string(hop));
	putchar('\n');
}

static void print_map(struct json_object *peer)
{
	struct json_object *link;

	print_fields("", peer_fields, peer, VIEW_BRIEF);
	printf("%-10s%7s %6s %6s %10s %6s  %s\n", "STATE", "DELAY", "MARKS",
	       "LOSS", "RATE", "SPORT", "LINK");
	for (size_t i = 0; (link = item_at(get(peer, "links"), i)); i++)
		print_link(link);
	fflush(stdout);
}

/* Probes take the DSCP and the ports of the QP that has sent most. */
static void note_busiest(struct json_object *qp, void *busiest)
{
	struct key key = peers_key(qp, 0);

	if (get_number(qp, "tx_bytes") >=
	    get_number(get(busiest, key.text), "tx_bytes"))
		json_object_object_add(busiest, key.text, json_object_get(qp));
}

int cmd_path_map(struct options *opts, int argc, char **argv)
{
	struct args args = args_parse(argc, argv, ARG_LINK | ARG_DST, 0);
	struct json_object *busiest = must(json_object_new_object());
	struct list list = { .opts = opts };
	struct json_object *peers, *peer;
	bool sound = true;

	module_check_link(&args);
	peers = peers_load(&args, note_busiest, busiest);
	for (size_t i = json_object_array_length(peers); i--;)
		if (!get(busiest, peers_key(item_at(peers, i), 0).text))
			json_object_array_del_idx(peers, i, 1);
	if (!item_at(peers, 0))
		die(EXIT_FAILURE,
		    "no QP leads to such a peer; a map needs one");
	if (item_at(peers, MAX_PEERS))
		die(EXIT_USAGE, "a map takes %d peers at most; choose with dst",
		    MAX_PEERS);

	for (size_t i = 0; (peer = item_at(peers, i)); i++) {
		sound &= map_peer(peer, get(busiest, peers_key(peer, 0).text));
		json_object_object_del(peer, "path");
		list_add(&list, peer);
		if (!opts->json && get(peer, "links"))
			print_map(peer);
	}
	list_end(&list);
	json_object_put(peers);
	json_object_put(busiest);
	return sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
