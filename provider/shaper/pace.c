// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "pace.h"

/* Chunks shrink with what is left, so that all lanes finish together. */
#define CHUNKS_PER_SHARE 8
/* Beyond what fills the path: one is being sent while the other is replaced. */
#define SPARE_CHUNKS 2
#define FIRST_WINDOW (SPARE_CHUNKS * SB_MIN_CHUNK)
#define STALE_AFTER_CHUNKS 4

void sb_pace_start(struct sb_pace *pace, uint64_t round_trip, uint64_t rate)
{
	round_trip = MAX(round_trip, 1);
	*pace = (struct sb_pace){
		.rate = rate ?: FIRST_WINDOW * SECOND / round_trip + 1,
		.round_trip = round_trip,
	};
}

void sb_pace_sent(struct sb_pace *pace, uint32_t bytes, uint64_t now)
{
	if (!pace->in_flight)
		pace->clock = now;
	pace->in_flight += bytes;
}

/* A sample is at least a window and a round trip, and weighs as much as all before. */
void sb_pace_done(struct sb_pace *pace, uint32_t bytes, uint64_t sent_at,
		  uint64_t now)
{
	struct sb_sample *recent = &pace->recent, *older = &pace->older;

	recent->bytes += bytes;
	recent->time += now - pace->clock;
	pace->clock = now;
	pace->in_flight -= bytes;
	pace->round_trip = MAX(MIN(pace->round_trip, now - sent_at), 1);
	if (recent->bytes < FIRST_WINDOW || recent->time < pace->round_trip)
		return;
	older->bytes = older->bytes / 2 + recent->bytes;
	older->time = older->time / 2 + recent->time;
	*recent = (struct sb_sample){};
	pace->rate = (double)older->bytes * SECOND / older->time + 1;
	pace->samples++;
}

uint32_t sb_pace_chunk(const struct sb_pace *pace, uint64_t left,
		       uint64_t total_rate)
{
	uint64_t share = (double)left * pace->rate / total_rate;
	uint64_t bytes = pace->samples ? share / CHUNKS_PER_SHARE : 0;

	/* Whole packets, at any MTU. */
	return roundup(MIN(MAX(bytes, SB_MIN_CHUNK), SB_MAX_CHUNK), 4 * KIB);
}

/* Twice what the path holds lets the rate double in each round trip. */
bool sb_pace_has_room(const struct sb_pace *pace, uint32_t chunk)
{
	uint64_t path = (double)pace->rate * pace->round_trip / SECOND;

	return pace->in_flight <
	       (pace->samples ? 2 * path : 0) + (uint64_t)SPARE_CHUNKS * chunk;
}

uint64_t sb_pace_finish(const struct sb_pace *pace, uint32_t bytes)
{
	return MAX(pace->round_trip, pace->in_flight * SECOND / pace->rate) +
	       bytes * SECOND / pace->rate;
}

bool sb_pace_is_stale(const struct sb_pace *pace, uint64_t now)
{
	return !pace->in_flight &&
	       now - pace->clock >
		       STALE_AFTER_CHUNKS * sb_pace_finish(pace, SB_MIN_CHUNK);
}
