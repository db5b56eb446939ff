// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Merges the module's probed ports with those of its QPs; path show. */
#include "peers.h"

#include <inttypes.h>

struct merge {
	struct args filter;
	struct json_object *peers;
	/* Peers and their paths by key, so that a QP costs two look-ups. */
	struct json_object *index;
	object_handler *each_qp;
	void *arg;
};

struct key peers_key(struct json_object *object, uint64_t sport)
{
	struct key key;

	snprintf(key.text, sizeof(key.text), "%" PRIu64 " %s %s %s", sport,
		 get_text(object, "src"), get_text(object, "dst"),
		 get_text(object, "dev_name"));
	return key;
}

static void index_add(struct merge *merge, struct key key,
		      struct json_object *value)
{
	json_object_object_add(merge->index, key.text, json_object_get(value));
}

static void merge_peer(struct json_object *peer, void *arg)
{
	struct merge *merge = arg;
	struct json_object *path;

	if (!args_match(&merge->filter, peer))
		return;
	json_object_array_add(merge->peers, json_object_get(peer));
	index_add(merge, peers_key(peer, 0), peer);
	for (size_t i = 0; (path = item_at(get(peer, "path"), i)); i++) {
		put_number(path, "qps", 0);
		index_add(merge, peers_key(peer, get_number(path, "sport")),
			  path);
	}
}

static uint64_t age_ms(struct json_object *path)
{
	return get(path, "age_ms") ? get_number(path, "age_ms") : UINT64_MAX;
}

static void copy_members(struct json_object *to, struct json_object *from)
{
	for (struct lh_entry *entry = first_member(from); entry;
	     entry = lh_entry_next(entry))
		json_object_object_add(to, lh_entry_k(entry),
				       json_object_get(lh_entry_v(entry)));
}

static void merge_qp(struct json_object *qp, void *arg)
{
	struct merge *merge = arg;
	uint64_t sport = get_number(qp, "sport");
	struct json_object *peer = get(merge->index, peers_key(qp, 0).text);
	struct json_object *own = get(qp, "path"), *path;
	struct key key = peers_key(qp, sport);

	if (merge->each_qp)
		merge->each_qp(qp, merge->arg);
	if (!peer)
		return;

	path = get(merge->index, key.text);
	if (!path) {
		path = child_object(merge->index, key.text);
		put_number(path, "sport", sport);
		put_text(path, "state", "unknown");
		copy_members(path, own);
		json_object_array_add(get(peer, "path"), json_object_get(path));
	} else if (age_ms(own) < age_ms(path)) {
		copy_members(path, own);
	}
	add_number(path, "qps", 1);
}

static int by_sport(const void *a, const void *b)
{
	return (int)get_number(*(struct json_object **)a, "sport") -
	       (int)get_number(*(struct json_object **)b, "sport");
}

struct json_object *peers_load(const struct args *args, object_handler *each_qp,
			       void *arg)
{
	struct merge merge = {
		.filter = *args,
		.peers = must(json_object_new_array()),
		.index = must(json_object_new_object()),
		.each_qp = each_qp,
		.arg = arg,
	};
	struct json_object *peer;

	merge.filter.given &= ARG_LINK | ARG_DST;
	module_dump(SEQBALANCE_CMD_PEER_GET, peer_fields, merge_peer, &merge);
	module_dump(SEQBALANCE_CMD_QP_GET, qp_fields, merge_qp, &merge);
	for (size_t i = 0; (peer = item_at(merge.peers, i)); i++)
		json_object_array_sort(get(peer, "path"), by_sport);
	json_object_put(merge.index);
	return merge.peers;
}

bool peer_gives_feedback(struct json_object *peer)
{
	return !text_is(peer, "feedback", "none") &&
	       !text_is(peer, "feedback", "silent");
}

bool path_is_faulty(struct json_object *path)
{
	return text_is(path, "state", "dead") ||
	       text_is(path, "state", "slow") ||
	       text_is(path, "state", "lossy");
}

/* Of an unused port that was never answered, there is nothing to say. */
static bool path_is_known(struct json_object *path)
{
	return get_number(path, "qps") || get(path, "age_ms") ||
	       !text_is(path, "state", "unknown");
}

static void print_peer(const struct options *opts, struct json_object *peer)
{
	struct json_object *path;

	print_fields("", peer_fields, peer, VIEW_BRIEF);
	if (opts->details)
		print_fields("    ", peer_fields, peer, VIEW_DETAILS);
	print_meaning(peer, "feedback", feedback_names);
	print_heading(path_fields);
	for (size_t i = 0; (path = item_at(get(peer, "path"), i)); i++)
		if (opts->details || path_is_known(path))
			print_row(path_fields, path);
}

int cmd_path_show(struct options *opts, int argc, char **argv)
{
	struct args args = args_parse(argc, argv, ARG_LINK | ARG_DST, 0);
	struct json_object *peers, *peer;

	module_check_link(&args);
	peers = peers_load(&args, NULL, NULL);
	if (opts->json) {
		print_json(opts, peers);
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; (peer = item_at(peers, i)); i++)
		print_peer(opts, peer);
	json_object_put(peers);
	return EXIT_SUCCESS;
}
