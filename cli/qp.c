// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* qp show, move, pin, unpin and set. */
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include "module.h"
#include "settings.h"

/* A drain takes a few round trips, and the module gives up after 250 ms. */
#define MOVE_POLL_US 10000
#define MOVE_POLLS 100

#define NO_QPS                                                     \
	"no effect yet: no QP of this process has sent a packet. " \
	"The kernel's QPs, as NVMe-oF's, go by link and lqpn"

/* link DEV lqpn N, and pid N */
#define NAME_WORDS 4
#define PID_WORDS 2
#define REQUEST_BYTES (DEVICE_NAME_SIZE + OVERRIDE_MAX_BYTES)

static void print_qp(const struct options *opts, struct json_object *qp)
{
	const char *reason = get_text(qp, "reason");

	print_fields("", qp_fields, qp, VIEW_BRIEF);
	print_meaning(qp, "status", status_names);
	if (get(qp, "limited_by"))
		print_meaning(qp, "limited_by", limit_names);
	if (get(qp, "moved_ms_ago") && !text_is(qp, "reason", "none"))
		printf("    moved %s ago, reason %s: %s\n",
		       format_us(get_number(qp, "moved_ms_ago") * 1000).text,
		       reason, enum_meaning(reason_names, reason));
	if (opts->details) {
		print_fields("    ", qp_fields, qp, VIEW_DETAILS);
		print_fields("    path ", path_fields, get(qp, "path"),
			     VIEW_BRIEF);
		settings_print_by_source(get(qp, "settings"),
					 get(qp, "sources"));
	}
	if (opts->stats)
		print_fields("    ", qp_fields, qp, VIEW_STATS);
}

struct listing {
	struct args args;
	struct list list;
	bool found;
	struct json_object *matches;
};

static void show_qp(struct json_object *qp, void *arg)
{
	struct listing *listing = arg;

	if (!args_match(&listing->args, qp))
		return;
	listing->found = true;
	list_add(&listing->list, qp);
	if (!listing->list.opts->json)
		print_qp(listing->list.opts, qp);
}

int cmd_qp_show(struct options *opts, int argc, char **argv)
{
	struct listing listing = {
		.args = args_parse(argc, argv, ARG_QP_FILTER, 0),
		.list.opts = opts,
	};

	module_check_link(&listing.args);
	module_dump(SEQBALANCE_CMD_QP_GET, qp_fields, show_qp, &listing);
	list_end(&listing.list);
	if (!listing.found && listing.args.given & ARG_LQPN)
		die(EXIT_FAILURE, "no such RC QP has exchanged packets");
	return EXIT_SUCCESS;
}

static struct nl_msg *qp_message(uint8_t cmd, const struct args *args)
{
	struct nl_msg *msg = module_message(cmd, REQUEST_BYTES);

	if (args->given & ARG_PID) {
		nla_put_u32(msg, SEQBALANCE_A_QP_PID, args->pid);
		return msg;
	}
	nla_put_string(msg, SEQBALANCE_A_QP_DEV_NAME, args->link);
	nla_put_u32(msg, SEQBALANCE_A_QP_LQPN, args->lqpn);
	if (cmd != SEQBALANCE_CMD_QP_GET && args->given & ARG_SPORT)
		nla_put_u32(msg, SEQBALANCE_A_QP_SPORT, args->sport);
	return msg;
}

static struct json_object *fetch_qp(const struct args *args)
{
	return module_request(qp_message(SEQBALANCE_CMD_QP_GET, args),
			      qp_fields);
}

static struct json_object *await_move(const struct args *args)
{
	struct json_object *qp = fetch_qp(args);

	for (int i = 0; i < MOVE_POLLS && get(qp, "pending_sport"); i++) {
		json_object_put(qp);
		usleep(MOVE_POLL_US);
		qp = fetch_qp(args);
	}
	return qp;
}

static void print_outcome(struct json_object *qp)
{
	uint64_t old = get_number(qp, "old_sport"),
		 now = get_number(qp, "sport");

	fputs("link ", stdout);
	print_escaped(stdout, get_text(qp, "dev_name"));
	printf("/1 lqpn %s ", get_text(qp, "lqpn"));
	if (get(qp, "pending_sport"))
		printf("will move from sport %" PRIu64
		       " to %s once that is safe",
		       now, get_text(qp, "pending_sport"));
	else if (now != old)
		printf("moved from sport %" PRIu64 " to %" PRIu64, old, now);
	else
		printf("is on sport %" PRIu64, now);
	puts(get_number(qp, "pinned") ? ", pinned" : ", not pinned");
	if (get(qp, "pending_sport"))
		print_meaning(qp, "status", status_names);
}

static int steer(const struct options *opts, uint8_t cmd,
		 const struct args *args)
{
	struct json_object *before = fetch_qp(args), *after;

	module_request(qp_message(cmd, args), NULL);
	after = await_move(args);
	put_number(after, "old_sport", get_number(before, "sport"));
	if (opts->json)
		print_json(opts, json_object_get(after));
	else
		print_outcome(after);
	json_object_put(before);
	json_object_put(after);
	return EXIT_SUCCESS;
}

int cmd_qp_move(struct options *opts, int argc, char **argv)
{
	struct args args =
		args_parse(argc, argv, ARG_SPORT, ARG_LINK | ARG_LQPN);

	return steer(opts, SEQBALANCE_CMD_QP_MOVE, &args);
}

int cmd_qp_pin(struct options *opts, int argc, char **argv)
{
	struct args args =
		args_parse(argc, argv, ARG_SPORT, ARG_LINK | ARG_LQPN);

	return steer(opts, SEQBALANCE_CMD_QP_PIN, &args);
}

int cmd_qp_unpin(struct options *opts, int argc, char **argv)
{
	struct args args = args_parse(argc, argv, 0, ARG_LINK | ARG_LQPN);

	return steer(opts, SEQBALANCE_CMD_QP_UNPIN, &args);
}

/* Outside mode balance, the module changes no packet. */
static void note_idle_cap(struct json_object *qp)
{
	struct json_object *settings = get(qp, "settings");

	if (!text_is(settings, "mode", "balance") &&
	    (get_number(settings, "rate_cap_mbit") ||
	     get_number(settings, "process_cap_mbit")))
		complain("the cap has no effect on lqpn %s in mode %s",
			 get_text(qp, "lqpn"), get_text(settings, "mode"));
	else if (get_number(settings, "process_cap_mbit") && !get(qp, "pid") &&
		 get(qp, "comm"))
		complain("each of the kernel's QPs has this cap to itself");
}

static void keep_matching(struct json_object *qp, void *arg)
{
	struct listing *listing = arg;

	if (args_match(&listing->args, qp))
		json_object_array_add(listing->matches, json_object_get(qp));
}

static void print_result(const struct options *opts, const struct args *args,
			 bool given)
{
	struct listing listing = { .args = *args,
				   .matches = must(json_object_new_array()) };
	struct json_object *qp;

	module_dump(SEQBALANCE_CMD_QP_GET, qp_fields, keep_matching, &listing);
	qp = item_at(listing.matches, 0);
	if (qp)
		note_idle_cap(qp);
	else if (given && args->given & ARG_PID)
		complain(NO_QPS);
	else if (given)
		complain("no effect yet: this QP has exchanged no packets");
	if (opts->json) {
		print_json(opts, json_object_get(args->given & ARG_PID ?
							 listing.matches :
							 qp));
	} else if (qp) {
		settings_print("", get(qp, "settings"));
		putchar('\n');
	}
	json_object_put(listing.matches);
}

int cmd_qp_set(struct options *opts, int argc, char **argv)
{
	bool by_pid = argc && sb_word_is(*argv, "pid");
	int words = MIN(argc, by_pid ? PID_WORDS : NAME_WORDS);
	struct args args = args_parse(words, argv, 0,
				      by_pid ? ARG_PID : ARG_LINK | ARG_LQPN);
	struct settings settings = {};
	bool given = argc > words;
	struct cause cause;
	struct nl_msg *msg;

	if (given && !settings_parse(&settings, argv + words, &cause))
		die(EXIT_USAGE, "%s", cause.text);

	msg = qp_message(SEQBALANCE_CMD_QP_SET, &args);
	if (given)
		settings_put(msg, SEQBALANCE_A_QP_SETTINGS, &settings);
	module_request(msg, NULL);
	print_result(opts, &args, given);
	return EXIT_SUCCESS;
}
