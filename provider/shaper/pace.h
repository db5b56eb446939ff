/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How fast a lane is, by its completion times, and how much to give it. */
#ifndef SB_SHAPER_PACE_H
#define SB_SHAPER_PACE_H

#include <stdbool.h>

#include "base/units.h"

/* A shorter one costs more CPU time than its packets do. */
#define SB_MIN_CHUNK (16 * KIB)
/* Two of these are the most that rxe keeps in flight on one QP. */
#define SB_MAX_CHUNK (256 * KIB)

/* Bytes, and the time for which the lane was busy with them. */
struct sb_sample {
	uint64_t bytes;
	uint64_t time;
};

struct sb_pace {
	/* In bytes a second. It is a guess until there are samples. */
	uint64_t rate;
	unsigned int samples;
	uint64_t round_trip;
	uint64_t in_flight;
	/* Its time is counted up to here. */
	uint64_t clock;
	struct sb_sample recent, older;
};

/* On a new path. A @rate of 0 means that there is nothing to go by. */
void sb_pace_start(struct sb_pace *pace, uint64_t round_trip, uint64_t rate);
void sb_pace_sent(struct sb_pace *pace, uint32_t bytes, uint64_t now);
void sb_pace_done(struct sb_pace *pace, uint32_t bytes, uint64_t sent_at,
		  uint64_t now);

/* The size of its next chunk, if lanes of @total_rate have @left bytes to share. */
uint32_t sb_pace_chunk(const struct sb_pace *pace, uint64_t left,
		       uint64_t total_rate);
bool sb_pace_has_room(const struct sb_pace *pace, uint32_t chunk);
/* It has been idle for so long that it deserves a chunk, however slow it was. */
bool sb_pace_is_stale(const struct sb_pace *pace, uint64_t now);
/* How long from now it would take to complete @bytes more. */
uint64_t sb_pace_finish(const struct sb_pace *pace, uint32_t bytes);

#endif
