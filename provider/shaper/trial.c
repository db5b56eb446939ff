// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A host cannot see which lanes share a path, but those that do are slow. So a spare
 * lane with new flow labels works beside the others for a while, and then the
 * slowest of them all goes. No trial takes a path out of use.
 */
#include "trial.h"

/* The spare's window opens in so many. */
#define SAMPLES 4
/* A spare that is this far behind each of the others is not worth waiting for. */
#define MOST_BYTES (16 * SB_MAX_CHUNK)
/* Trials that bring nothing come to take 1/256 of the time. */
#define MOST_DOUBLINGS 8

static uint64_t rate_of(const struct sb_lane *lane)
{
	return lane->state == SB_LANE_LIVE ? lane->pace.rate : 0;
}

static void swap(struct sb_lanes *lanes, struct sb_lane *loser)
{
	struct seqbalancedv_lane_stats *stats = loser->stats;

	stats->qp_num = lanes->spare_stats.qp_num;
	stats->sport = lanes->spare_stats.sport;
	stats->new_labels++;
	lanes->spare->stats = stats;
	loser->stats = &lanes->spare_stats;
	lanes->spare = loser;
}

/* Returns true if the spare seems to have found a free path. */
static bool drop_slowest(struct sb_lanes *lanes)
{
	uint64_t rate = lanes->spare->pace.samples ? rate_of(lanes->spare) : 0;
	struct sb_lane *lane, *slowest = NULL;
	uint64_t fastest = 0;
	bool wins;

	sb_for_each_lane(lane, lanes) {
		if (lane == lanes->spare || sb_lane_is_opening(lane))
			continue;
		fastest = MAX(fastest, rate_of(lane));
		if (!slowest || rate_of(lane) < rate_of(slowest))
			slowest = lane;
	}
	if (!slowest)
		return false;
	/* Sharing a path halves a rate, and noise moves it by less than a quarter. */
	wins = rate / 4 * 3 > rate_of(slowest);
	slowest->stats->bytes += lanes->spare_stats.bytes;
	lanes->spare_stats.bytes = 0;
	if (wins)
		swap(lanes, slowest);
	return wins && rate > fastest / 4 * 3;
}

/* The last free path of N takes N trials to find, so only then do rests double. */
static void end_trial(struct sb_lanes *lanes, uint64_t now)
{
	uint64_t duration = now - lanes->trial_began;
	unsigned int doublings;

	lanes->vain_trials = drop_slowest(lanes) ? 0 : lanes->vain_trials + 1;
	doublings = MIN(lanes->vain_trials / lanes->count, MOST_DOUBLINGS);
	lanes->spare->state = SB_LANE_IDLE;
	lanes->next_trial = now + (duration << doublings) - duration;
	lanes->trial_began = 0;
}

bool sb_trial_step(struct sb_lanes *lanes, uint64_t now)
{
	struct sb_lane *spare = lanes->spare;

	if (!lanes->count || lanes->keep_labels)
		return false;
	if (spare->state != SB_LANE_IDLE && !lanes->trial_began)
		lanes->trial_began = now;
	if (sb_lane_is_opening(spare)) {
		lanes->trial_bytes = 0;
		return false;
	}
	if (lanes->trial_began &&
	    (spare->state == SB_LANE_IDLE || spare->pace.samples >= SAMPLES ||
	     lanes->trial_bytes >= MOST_BYTES * lanes->count))
		end_trial(lanes, now);

	spare = lanes->spare;
	if (lanes->trial_began || now < lanes->next_trial ||
	    spare->chunk_count || spare->unproven)
		return false;
	lanes->trial_began = now;
	lanes->trial_bytes = 0;
	spare->state = SB_LANE_WANTED;
	spare->failed_probes = 0;
	return true;
}
