// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "pace.h"

/* A short chunk costs CPU time, and a long one keeps its request waiting. */
#define CHUNKS_PER_SECOND 400
#define MIN_CHUNK (16 * KIB)
#define MAX_CHUNK (512 * KIB)
/* Chunks beyond what fills the path. They keep it busy, and let the rate grow. */
#define SPARE_CHUNKS 2
#define STALE_AFTER_CHUNKS 4
#define MIN_SAMPLE_TIME (4 * MILLISECOND)
/* So the first window is 64 KiB. */
#define FIRST_RATE (32 * KIB * CHUNKS_PER_SECOND)

void sb_pace_start(struct sb_pace *pace, uint64_t latency, uint64_t rate)
{
	*pace = (struct sb_pace){ .rate = rate ?: FIRST_RATE,
				  .min_latency = latency,
				  .proven = pace->proven };
}

void sb_pace_sent(struct sb_pace *pace, uint32_t bytes, uint64_t now)
{
	if (!pace->in_flight)
		pace->clock = now;
	pace->in_flight += bytes;
}

static void add(struct sb_sample *sample, uint32_t bytes, uint64_t time)
{
	sample->bytes += bytes;
	sample->time += time;
}

void sb_pace_done(struct sb_pace *pace, uint32_t bytes, uint64_t sent_at,
		  uint64_t now)
{
	/* The small first window says nothing of the rate. */
	if (pace->proven)
		add(&pace->recent, bytes, now - pace->clock);
	add(&pace->epoch, bytes, now - pace->clock);
	pace->clock = now;
	pace->in_flight -= bytes;
	pace->proven = true;
	pace->min_latency = MIN(pace->min_latency, now - sent_at);
	if (pace->recent.time < MAX(MIN_SAMPLE_TIME, pace->min_latency))
		return;
	pace->rate = (pace->rate + sb_sample_rate(&pace->recent)) / 2 + 1;
	pace->recent = (struct sb_sample){};
}

uint32_t sb_pace_chunk(const struct sb_pace *pace, uint32_t share)
{
	uint64_t bytes = MIN(pace->rate / CHUNKS_PER_SECOND, share);

	/* Whole packets, at any MTU. */
	return roundup(MIN(MAX(bytes, MIN_CHUNK), MAX_CHUNK), 4 * KIB);
}

bool sb_pace_has_room(const struct sb_pace *pace, uint64_t slack)
{
	uint64_t path =
		(double)pace->rate * (pace->min_latency + slack) / SECOND;

	/* The first probe may have stood behind an unsplit WRITE on a slow path. */
	return pace->in_flight <
	       (pace->proven ? path : 0) +
		       SPARE_CHUNKS * sb_pace_chunk(pace, UINT32_MAX);
}

uint64_t sb_pace_finish(const struct sb_pace *pace, uint32_t bytes)
{
	return MAX(pace->min_latency, pace->in_flight * SECOND / pace->rate) +
	       bytes * SECOND / pace->rate;
}

bool sb_pace_is_stale(const struct sb_pace *pace, uint64_t now)
{
	return !pace->in_flight &&
	       now - pace->clock >
		       STALE_AFTER_CHUNKS * sb_pace_finish(pace, MIN_CHUNK);
}
