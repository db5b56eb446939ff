// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "split.h"

#include <unistd.h>

#define MAX_TRIES 2000

static void set_policy(const struct end *end,
		       struct seqbalancedv_qp_policy policy)
{
	must_succeed(seqbalancedv_set_qp_policy(end->qp, &policy,
						sizeof(policy)),
		     "set a policy");
}

void split_ask(const struct end *end)
{
	struct seqbalancedv_qp_policy policy = {
		.comp_mask = SEQBALANCEDV_POLICY_SPLIT |
			     SEQBALANCEDV_POLICY_SPLIT_MIN_BYTES,
		.split = LANES,
		.split_min_bytes = THRESHOLD,
	};

	set_policy(end, policy);
}

void split_waive_order(const struct end *end)
{
	struct seqbalancedv_qp_policy policy = {
		.comp_mask = SEQBALANCEDV_POLICY_RELAXED_ORDERING,
		.relaxed_ordering = 1,
	};

	set_policy(end, policy);
}

void split_keep_label(const struct pair *pair)
{
	struct seqbalancedv_qp_policy policy = {
		.comp_mask = SEQBALANCEDV_POLICY_MODE,
		.mode = SEQBALANCEDV_MODE_OFF,
	};

	set_policy(&pair->src, policy);
	set_policy(&pair->dst, policy);
}

struct seqbalancedv_qp_stats split_stats(const struct pair *pair)
{
	struct seqbalancedv_qp_stats stats;

	must_succeed(seqbalancedv_query_qp_stats(pair->src.qp, &stats,
						 sizeof(stats)),
		     "read statistics");
	return stats;
}

static bool all_lanes_used(const struct pair *pair)
{
	struct seqbalancedv_qp_stats stats = split_stats(pair);

	for (int i = 0; i < LANES; i++)
		if (!stats.lanes[i].bytes)
			return false;
	return true;
}

void split_connect(struct pair *pair)
{
	uint64_t before = split_stats(pair).split_writes;
	int tries = 0;

	split_ask(&pair->src);
	split_ask(&pair->dst);
	pair_connect(pair);
	while (split_stats(pair).split_writes == before ||
	       !all_lanes_used(pair)) {
		bool started = split_stats(pair).split_writes != before;

		check(tries++ < MAX_TRIES, "no lanes have come up");
		usleep(10000);
		check(pair_write(pair, 0, 0, THRESHOLD * (started ? 16 : 1)),
		      "the queue is full");
		check(!pair_await(pair).status, "a first WRITE has failed");
	}
}

void split_start(struct pair *pair)
{
	pair_create(pair);
	split_connect(pair);
	memset(pair->src.memory, 1, MEMORY_BYTES);
}
