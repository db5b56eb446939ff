// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The Shaper's choices of lanes, and of whether to split, against fluid models. */
#include "../tools/util.h"
#include "shaper/gain.h"
#include "shaper/trial.h"
#include "unit.h"

#define PATHS 4
#define SEEDS 200
#define STEPS 2000
#define REQUESTS 4000
#define MIB (1024 * KIB)

struct fabric {
	const uint64_t *capacity;
	uint64_t random;
	struct sb_lanes lanes;
	struct seqbalancedv_lane_stats stats[PATHS];
	/* Each lane's. They start on one. */
	int path[PATHS + 1];
	unsigned int trials;
};

/* Lanes share their path evenly, give or take 5%. Returns their total. */
static uint64_t rate_lanes(struct fabric *fabric)
{
	struct sb_lane *all = fabric->lanes.all;
	int sharers[PATHS] = {};
	uint64_t total = 0;

	for (int i = 0; i <= PATHS; i++)
		sharers[fabric->path[i]] += all[i].state == SB_LANE_LIVE;
	for (int i = 0; i <= PATHS; i++) {
		int path = fabric->path[i];

		if (all[i].state != SB_LANE_LIVE)
			continue;
		total += fabric->capacity[path] / sharers[path];
		all[i].pace.samples++;
		all[i].pace.rate = fabric->capacity[path] / sharers[path] *
				   (95 + random_next(&fabric->random) % 11) /
				   100;
	}
	return total;
}

/* Returns the share of the capacity that the lanes have used, in percent. */
static uint64_t run_trials(struct fabric *fabric)
{
	struct sb_lanes *lanes = &fabric->lanes;
	uint64_t used = 0, offered = 0;

	lanes->count = PATHS + 1;
	for (int i = 0; i < PATHS; i++) {
		lanes->all[i].state = SB_LANE_LIVE;
		lanes->all[i].stats = &fabric->stats[i];
		offered += fabric->capacity[i] * STEPS;
	}
	lanes->spare = &lanes->all[PATHS];
	lanes->spare->stats = &lanes->spare_stats;
	for (uint64_t now = 1; now <= STEPS; now++) {
		used += rate_lanes(fabric);
		if (!sb_trial_step(lanes, now))
			continue;
		fabric->trials++;
		fabric->path[lanes->spare - lanes->all] =
			random_next(&fabric->random) % PATHS;
		lanes->spare->state = SB_LANE_LIVE;
		lanes->spare->pace.samples = 0;
	}
	return 100 * used / offered;
}

static uint64_t mean_percent_used(const uint64_t *capacity)
{
	uint64_t sum = 0;

	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct fabric fabric = { capacity, seed, .trials = 0 };

		sum += run_trials(&fabric);
	}
	return sum / SEEDS;
}

/* Labels drawn once would give 68%. The slow path has 8% of the second fabric. */
TEST(lanes_find_paths_of_their_own)
{
	const uint64_t even[] = { 1200, 1200, 1200, 1200 };
	const uint64_t uneven[] = { 300, 1200, 1200, 1200 };

	assert_in_range(mean_percent_used(even), 97, 100);
	assert_in_range(mean_percent_used(uneven), 90, 100);
}

/* Without rests there would be 500. */
TEST(trials_that_cannot_help_die_down)
{
	struct fabric fabric = { (uint64_t[]){ 1200, 1200, 1200, 1200 }, 1,
				 .path = { 0, 1, 2, 3 } };

	assert_in_range(run_trials(&fabric), 99, 100);
	assert_in_range(fabric.trials, 20, 50);
}

TEST(a_late_probe_opens_no_large_window)
{
	struct sb_pace pace;

	sb_pace_start(&pace, 100 * MILLISECOND, 100 * MIB);
	sb_pace_sent(&pace, 2 * SB_MIN_CHUNK, 0);
	assert_false(sb_pace_has_room(&pace, SB_MIN_CHUNK));
	/* The path really is that long. */
	sb_pace_done(&pace, 2 * SB_MIN_CHUNK, 0, 100 * MILLISECOND);
	sb_pace_sent(&pace, 4 * SB_MIN_CHUNK, 100 * MILLISECOND);
	assert_true(sb_pace_has_room(&pace, SB_MIN_CHUNK));
}

/* Times are per byte, and scaled with the round trip to stand for any link rate. */
struct link {
	double whole, split, round_trip;
	/* A split request that takes a thousand times as long, or 0. */
	int stall;
};

/* What a stream of requests takes, in percent of what the better way would. */
static uint64_t percent_taken(struct link link, uint32_t length, double scale)
{
	struct sb_prospect request = { length, PATHS, link.round_trip * scale,
				       1 };
	double whole = link.whole * length * scale;
	double body = link.split * length * scale + request.round_trip;
	struct sb_gain gain = {};
	uint64_t now = 0, stalled = 0;
	bool split = true;

	for (int i = 0; i < REQUESTS; i++) {
		bool follows_whole = !split;

		/* The first finds no lanes. */
		split = i && sb_gain_splits(&gain, &request);
		if (split) {
			sb_meter_start(&gain.split, now);
			if (link.stall && i >= link.stall && !stalled)
				now += stalled = 1000 * body;
			sb_meter_done(&gain.split, length, now += body);
			now += request.round_trip;
			continue;
		}
		if (!follows_whole) {
			sb_meter_start(&gain.whole, now);
			now += request.round_trip;
		}
		sb_meter_done(&gain.whole, length, now += whole);
	}
	return 100 * (now - stalled) /
	       (REQUESTS * MIN(whole, body + request.round_trip));
}

TEST(the_faster_way_is_taken_at_any_rate)
{
	static const struct link links[] = {
		{ 1, 0.25, 1000, 0 },
		/* The host's link is the limit. */
		{ 1, 1, 100000, 0 },
		/* The path is long. */
		{ 1, 0.25, 500000, 0 },
	};

	for (int i = 0; i < 3; i++) {
		for (uint32_t length = 256 * KIB; length <= 16 * MIB;
		     length *= 4) {
			assert_in_range(percent_taken(links[i], length, 0.08),
					99, 102);
			assert_in_range(percent_taken(links[i], length, 80), 99,
					102);
		}
	}
}

TEST(one_stall_does_not_end_splitting)
{
	assert_in_range(percent_taken((struct link){ 1, 0.25, 1000, 100 },
				      4 * MIB, 1),
			100, 110);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lanes_find_paths_of_their_own),
		cmocka_unit_test(trials_that_cannot_help_die_down),
		cmocka_unit_test(a_late_probe_opens_no_large_window),
		cmocka_unit_test(the_faster_way_is_taken_at_any_rate),
		cmocka_unit_test(one_stall_does_not_end_splitting),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
