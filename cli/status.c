// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* status: the host on one screen. */
#include <inttypes.h>

#include "census.h"
#include "module.h"
#include "settings.h"

/* What fits in 24 lines. -d lifts both. */
#define MAX_DEVICES_SHOWN 8
#define MAX_PEERS_SHOWN 3
#define TITLE_WIDTH 20

static uint64_t count_moves(struct json_object *counters)
{
	uint64_t moves = 0;

	for (struct lh_entry *entry = first_member(counters); entry;
	     entry = lh_entry_next(entry))
		if (counter_reason(lh_entry_k(entry)))
			moves += json_object_get_uint64(lh_entry_v(entry));
	return moves;
}

/* Returns how many of @array to print. */
static size_t count_shown(const struct options *opts, struct json_object *array,
			  size_t limit)
{
	size_t count = json_object_array_length(array);

	return opts->details || count < limit ? count : limit;
}

static void print_rest(struct json_object *array, size_t shown)
{
	if (item_at(array, shown))
		printf("and %zu more; -d shows all\n",
		       json_object_array_length(array) - shown);
}

static void print_devices(const struct options *opts,
			  struct json_object *devices)
{
	size_t shown = count_shown(opts, devices, MAX_DEVICES_SHOWN);

	if (!shown) {
		puts("warning: there is no rxe device; try 'seqbalance check'");
		return;
	}
	printf("%-14s%-8s %7s %7s %9s %9s\n", "LINK", "MODE", "QPS", "PEERS",
	       "MOVES", "CNPS");
	for (size_t i = 0; i < shown; i++) {
		struct json_object *device = item_at(devices, i);
		struct json_object *counters = get(device, "counter");

		print_name(get_text(device, "name"), 14);
		printf("%-8s %7s %7s %9" PRIu64 " %9" PRIu64 "\n",
		       get_text(get(device, "settings"), "mode"),
		       get_text(device, "qps"), get_text(device, "peers"),
		       count_moves(counters),
		       get_number(counters, "rp_cnp_handled"));
	}
	print_rest(devices, shown);
}

static void print_tally(const char *title, struct json_object *tally)
{
	bool empty = true;

	printf("%-*s", *title ? TITLE_WIDTH : 1, title);
	for (struct lh_entry *entry = first_member(tally); entry;
	     entry = lh_entry_next(entry)) {
		const char *name = lh_entry_k(entry);

		if (!get_number(tally, name))
			continue;
		printf("%s%s %s", empty ? "" : ", ", name,
		       get_text(tally, name));
		empty = false;
	}
	puts(empty ? "-" : "");
}

static void print_moves(struct json_object *counters)
{
	static const char *const unmade[][2] = {
		{ "observed", "moves_observed" },
		{ "suppressed", "moves_suppressed" },
		{ "aborted", "moves_aborted" },
	};
	struct json_object *tallies = must(json_object_new_object());

	for (struct lh_entry *entry = first_member(counters); entry;
	     entry = lh_entry_next(entry)) {
		const char *name = lh_entry_k(entry);

		if (counter_reason(name))
			put_number(child_object(tallies, "made"),
				   counter_reason(name),
				   get_number(counters, name));
	}
	for (size_t i = 0; i < ARRAY_SIZE(unmade); i++)
		put_number(child_object(tallies, "unmade"), unmade[i][0],
			   get_number(counters, unmade[i][1]));
	print_tally("Moves by reason", get(tallies, "made"));
	print_tally("Moves not made", get(tallies, "unmade"));
	json_object_put(tallies);
}

static void print_faults(const struct options *opts, struct json_object *peers)
{
	size_t shown = count_shown(opts, peers, MAX_PEERS_SHOWN);

	for (size_t i = 0; i < shown; i++) {
		printf("warning: ports to %s, see 'path map':",
		       get_text(item_at(peers, i), "dst"));
		print_tally("", get(item_at(peers, i), "faults"));
	}
	print_rest(peers, shown);
}

/* A peer that was never asked, as a receiver's, is no cause for worry. */
static void print_silent(const struct options *opts, struct json_object *quiet)
{
	struct json_object *peers = must(json_object_new_array()), *peer;
	size_t shown;

	for (size_t i = 0; (peer = item_at(quiet, i)); i++)
		if (text_is(peer, "feedback", "silent"))
			json_object_array_add(peers, json_object_get(peer));
	shown = count_shown(opts, peers, MAX_PEERS_SHOWN);
	for (size_t i = 0; i < shown; i++)
		printf("warning: peer %s: %s\n",
		       get_text(item_at(peers, i), "dst"),
		       enum_meaning(feedback_names, "silent"));
	print_rest(peers, shown);
	json_object_put(peers);
}

static void print_warnings(const struct options *opts,
			   struct json_object *status)
{
	static const char *const troubles[] = { "moves_forced", "icmp_too_big",
						"bypassed_packets",
						"control_send_errors" };
	struct json_object *counters = get(status, "counter");

	if (!text_is(status, "version", SEQBALANCE_VERSION))
		puts("warning: this command is version " SEQBALANCE_VERSION
		     "; reload the module to match");
	for (size_t i = 0; i < ARRAY_SIZE(troubles); i++)
		if (get_number(counters, troubles[i]))
			printf("warning: %s: %s\n",
			       counter_meaning(troubles[i]),
			       get_text(counters, troubles[i]));
	print_faults(opts, get(status, "peers_with_faults"));
	print_silent(opts, get(status, "peers_without_feedback"));
}

static void print_status(const struct options *opts, struct json_object *status)
{
	uint64_t rules = get_number(status, "rules");

	printf("SeqBalance %s, %" PRIu64 " rule%s\n",
	       get_text(status, "version"), rules, rules == 1 ? "" : "s");
	settings_print("", get(status, "settings"));
	puts("\n");
	print_devices(opts, get(status, "device"));
	putchar('\n');
	print_tally("QPs by status", get(status, "qps_by_status"));
	print_tally("Senders by limit", get(status, "senders_by_limit"));
	print_tally("Peers by feedback", get(status, "peers_by_feedback"));
	print_tally("Paths by state", get(status, "paths_by_state"));
	print_moves(get(status, "counter"));
	if (opts->stats)
		print_tally("Counters", get(status, "counter"));
	print_warnings(opts, status);
}

static void borrow(struct json_object *to, struct json_object *from,
		   const char *key)
{
	json_object_object_add(to, key, json_object_get(get(from, key)));
}

int cmd_status(struct options *opts, int argc, char **argv)
{
	struct json_object *status, *config, *stats;

	args_parse(argc, argv, 0, 0);
	config = module_config();
	status = census_take();
	stats = module_get(SEQBALANCE_CMD_STATS_GET, stats_fields);
	borrow(status, config, "version");
	borrow(status, config, "settings");
	put_number(status, "rules",
		   json_object_array_length(get(config, "rule")));
	borrow(status, stats, "counter");

	if (opts->json)
		print_json(opts, json_object_get(status));
	else
		print_status(opts, status);
	json_object_put(status);
	json_object_put(config);
	json_object_put(stats);
	return EXIT_SUCCESS;
}
