/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The traffic on the lanes. Each call needs the lock. */
#ifndef SB_SHAPER_CHUNKS_H
#define SB_SHAPER_CHUNKS_H

#include "shaper.h"

/* The mean rate of the lanes that can carry data, or 0 if none can. */
uint64_t sb_chunks_lane_rate(const struct sb_shaper *shaper);
/* Of the live lane with the shortest path. */
uint64_t sb_chunks_round_trip(const struct sb_shaper *shaper);

/*
 * Gives a lane the next chunk of @request. @behind is what else the lanes can go on
 * with. Returns false if it must wait.
 */
bool sb_chunks_send(struct sb_shaper *shaper, struct sb_request *request,
		    uint64_t behind);
/* After the last chunk of a body. */
void sb_chunks_prove(struct sb_shaper *shaper, struct sb_request *request);

/* For a lane that has just been connected. */
void sb_chunks_probe(struct sb_shaper *shaper, struct sb_lane *lane);
/* The peer has closed the lane, so its lost chunks can join their tails. */
void sb_chunks_write_off(struct sb_lane *lane);
/* It could not be opened, or loses its probes. */
void sb_chunks_retire_lane(struct sb_shaper *shaper, struct sb_lane *lane);

void sb_chunks_reap(struct sb_shaper *shaper, const struct ibv_wc *wc,
		    uint64_t now);

#endif
