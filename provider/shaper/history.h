/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What has gone to the application's QP, and is not known to have completed. We learn
 * of completions only by watching the application poll.
 */
#ifndef SB_SHAPER_HISTORY_H
#define SB_SHAPER_HISTORY_H

#include <stdbool.h>
#include <stdint.h>

/* Later bodies that may overtake a request. */
enum sb_passing {
	SB_PASS_WRITES = 0x1,
	SB_PASS_READS = 0x2,
	SB_PASS_ALL = 0x3,
};

struct sb_footprint {
	uint32_t bytes;
	uint8_t passing;
	bool signalled;
	/* It is large and whole, and so shows what the QP's own path is worth. */
	bool timed;
};

struct sb_history {
	struct sb_footprint *ring;
	/* The send queue's. A request that far back has completed. */
	uint32_t depth;
	/* These count requests, and never wrap. */
	uint64_t oldest, next;
	/* Of the request after the last that WRITEs, or READs, may not pass. */
	uint64_t write_barrier, read_barrier;
	/* Of those in the ring. */
	uint64_t bytes, timed_bytes;
	/* These count completions: seen, up to the ring's first, and in all. */
	uint64_t polled, forgotten, expected;
};

bool sb_history_init(struct sb_history *history, uint32_t depth);
void sb_history_clear(struct sb_history *history);

void sb_history_add(struct sb_history *history, struct sb_footprint footprint);
/* From now on, only @passing may overtake what has been added. */
void sb_history_bar(struct sb_history *history, unsigned int passing);
/* For a completion. */
void sb_history_retire(struct sb_history *history);

/* Of the newest requests, which may still be in the send queue. */
uint32_t sb_history_count(const struct sb_history *history);
/* Whether a completion is going to empty it. */
bool sb_history_ends_signalled(const struct sb_history *history);

static inline bool sb_history_awaits(const struct sb_history *history)
{
	return history->polled != history->expected;
}

/* Every request has completed, and none has failed. */
static inline bool sb_history_is_empty(const struct sb_history *history)
{
	return history->oldest == history->next;
}

/* What may pass all of it. */
static inline unsigned int sb_history_passing(const struct sb_history *history)
{
	return (history->oldest >= history->write_barrier) * SB_PASS_WRITES |
	       (history->oldest >= history->read_barrier) * SB_PASS_READS;
}

#endif
