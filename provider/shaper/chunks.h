/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The traffic on the lanes. Each call needs the lock. */
#ifndef SB_SHAPER_CHUNKS_H
#define SB_SHAPER_CHUNKS_H

#include "shaper.h"

/* The mean rate of the lanes that can carry data, or 0 if none can. */
uint64_t sb_chunks_lane_rate(const struct sb_shaper *shaper);
/* Of the live lane with the longest path. */
uint64_t sb_chunks_round_trip(const struct sb_shaper *shaper);
/* Gives a lane the next chunk of @request. Returns false if it must wait. */
bool sb_chunks_send(struct sb_shaper *shaper, struct sb_request *request);

/* What a detached lane is to be connected with. */
uint32_t sb_chunks_first_psn(struct sb_lane *lane);

/* These two need `control` as well. @error is that of connecting the lane. */
void sb_chunks_connected(struct sb_shaper *shaper, struct sb_lane *lane,
			 int error);
void sb_chunks_reap(struct sb_shaper *shaper);

#endif
