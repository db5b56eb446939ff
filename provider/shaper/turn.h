/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How long the backlog's first body waits before it goes whole. Each call needs the lock. */
#ifndef SB_SHAPER_TURN_H
#define SB_SHAPER_TURN_H

#include "shaper.h"

/* The wr_id of a marker, whose completion the application must not see. */
uint64_t sb_marker_id(void);

/* No lane is live. */
bool sb_turn_waits_for_lanes(struct sb_shaper *shaper);
/* Earlier requests have yet to complete. If it returns false, the fate says why. */
bool sb_turn_waits(struct sb_shaper *shaper, struct sb_request *request);
/* The wait is over, or was never needed. */
void sb_turn_end(struct sb_turn *turn, bool has_come);

#endif
