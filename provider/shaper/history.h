/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What has gone to the application's QP, and is not known to have completed. No
 * lane may overtake it. We learn of completions only by watching the application
 * poll.
 */
#ifndef SB_SHAPER_HISTORY_H
#define SB_SHAPER_HISTORY_H

#include "request.h"

struct sb_footprint {
	uint64_t wr_id;
	/* Of what went to the QP, and of the whole request. */
	uint32_t tail, length;
	bool signalled;
};

struct sb_history {
	struct sb_footprint *ring;
	/* The send queue's. A request that far back has completed. */
	uint32_t depth;
	bool signal_all;
	/* These count requests, and never wrap. */
	uint64_t oldest, next;
	/* Completions to come, for requests that are in the ring and have left it. */
	uint32_t signalled;
	uint64_t overwritten;
};

bool sb_history_init(struct sb_history *history, uint32_t depth,
		     bool signal_all);
void sb_history_clear(struct sb_history *history);

struct sb_footprint sb_footprint_of(const struct sb_history *history,
				    const struct ibv_send_wr *wr);
void sb_history_add(struct sb_history *history, struct sb_footprint footprint);
/* For a completion. Returns its request, or NULL if that is no longer known. */
const struct sb_footprint *sb_history_retire(struct sb_history *history);

/* Of the newest requests, which may still be in the send queue. */
uint32_t sb_history_count(const struct sb_history *history);
/* Every request has completed, and none has failed. */
bool sb_history_is_empty(const struct sb_history *history);
/* Whether a completion is going to empty it. */
bool sb_history_ends_signalled(const struct sb_history *history);
/* What its requests have to move on the application's QP. */
uint64_t sb_history_bytes(const struct sb_history *history);

#endif
