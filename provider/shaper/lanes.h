/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The lanes' QPs. Each call needs `control`, and takes `lock` where it must. */
#ifndef SB_SHAPER_LANES_H
#define SB_SHAPER_LANES_H

#include "shaper.h"

/* Creates lanes in INIT, and lists them. These two return 0 or an errno. */
int sb_lanes_create(struct sb_shaper *shaper, unsigned int out, unsigned int in,
		    struct sb_lane_offer *offers);
int sb_lanes_accept(struct sb_shaper *shaper, const struct sb_lane_offer *peer);
/* Follows a change to the access flags of the application's QP. */
void sb_lanes_set_access(struct sb_shaper *shaper);
/* The peer is ready for the outbound lanes. */
void sb_lanes_start(struct sb_shaper *shaper, const struct sb_lane_offer *peer);

/* Connects those that are detached. */
void sb_lanes_attach(struct sb_shaper *shaper);
/* On return, no lane touches memory any more. Chunks in flight never complete. */
void sb_lanes_destroy(struct sb_shaper *shaper);

#endif
