/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Keeping RC's order while bodies travel on lanes. Each call needs the lock. */
#ifndef SB_SHAPER_BACKLOG_H
#define SB_SHAPER_BACKLOG_H

#include "shaper.h"

/* Whether @wr has to go through the backlog, or is free to go to the QP. */
bool sb_backlog_needed(const struct sb_shaper *shaper,
		       const struct ibv_send_wr *wr);
/* For one that has gone to the QP directly. */
void sb_backlog_bypassed(struct sb_shaper *shaper,
			 const struct ibv_send_wr *wr);

/* How many more requests the send queue has room for. */
uint32_t sb_backlog_room(const struct sb_shaper *shaper);
void sb_backlog_add(struct sb_shaper *shaper, struct sb_request *request);
/* Issues chunks and posts tails, as far as that is possible now. */
void sb_backlog_advance(struct sb_shaper *shaper);
/* For each successful completion of the send queue, in order. It may correct @wc. */
void sb_backlog_complete(struct sb_shaper *shaper, struct ibv_wc *wc);

/* Waits until it is empty, with the lock dropped. Returns 0, or EAGAIN at last. */
int sb_backlog_settle(struct sb_shaper *shaper);
/* These two need lanes that are gone. */
void sb_backlog_unsplit(struct sb_shaper *shaper);
void sb_backlog_discard(struct sb_shaper *shaper);

#endif
