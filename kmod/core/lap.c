// SPDX-License-Identifier: GPL-2.0
/*
 * When a busy stream should race.
 *
 * A path that one stream fills exactly may show a probe no queue, so a race can
 * be won by a path that is taken. The stream's rate soon tells. A newcomer is
 * judged after a few packets and an owner after many, so the newcomer leaves.
 */
#include "lap.h"

#define FIRST_PACKETS 4
/* Chance keeps two streams from draining together, which would hide both. */
#define FEWEST_PACKETS 12
#define EXTRA_PACKETS 8
/* Just under what one of two equals takes, so passers-by cause no race. */
#define SLOW_TENTHS 19
/* A newcomer may take a queue for distance, and so get more than half. */
#define FIRST_SLOW_TENTHS 14
/* This many laps at full rate excuse a slow one. */
#define EXCUSE_LAPS 3
#define MAX_STANDING (2 * EXCUSE_LAPS)
/* After this many races in vain, every second one doubles the lap. */
#define FREE_RACES 12
#define MAX_DOUBLINGS 6

static void begin(struct sb_lap *lap, u8 packets, u32 psn, u64 now)
{
	lap->began_us = div_u64(now, SB_US);
	lap->psn = psn;
	lap->packets = packets;
}

/* The stream begins to send, or to do so on a new port. */
void sb_lap_arrive(struct sb_lap *lap, u32 psn, u64 now)
{
	begin(lap, FIRST_PACKETS, psn, now);
	lap->standing = 0;
}

static bool was_slow(const struct sb_lap *lap, u32 packets,
		     const struct sb_step *step)
{
	u32 elapsed_us = (u32)div_u64(step->now, SB_US) - lap->began_us;
	u32 link_ns = step->paths->link_ns;
	u64 tenths =
		lap->packets == FIRST_PACKETS ? FIRST_SLOW_TENTHS : SLOW_TENTHS;

	/* With no rate to compare with, only a race can tell. */
	return !link_ns ||
	       sb_scale(elapsed_us, 10 * SB_US, packets) > tenths * link_ns;
}

/* Call after each round, with the oldest PSN that is still unanswered. */
bool sb_lap_calls_for_race(struct sb_lap *lap, u32 acked, struct sb_step *step)
{
	u32 doublings = sb_excess(lap->futile, FREE_RACES) / 2;
	u16 packets = acked - lap->psn;
	bool due = false;

	if (packets < (u32)lap->packets << doublings)
		return false;

	if (!was_slow(lap, packets, step)) {
		lap->standing = sb_min(lap->standing + 1, MAX_STANDING);
		lap->futile = 0;
	} else if (lap->standing >= EXCUSE_LAPS) {
		lap->standing -= EXCUSE_LAPS;
	} else {
		lap->standing = 0;
		lap->futile =
			sb_min(lap->futile + 1, FREE_RACES + 2 * MAX_DOUBLINGS);
		due = true;
	}
	begin(lap, FEWEST_PACKETS + sb_paths_random(step->paths, EXTRA_PACKETS),
	      acked, step->now);
	return due;
}
