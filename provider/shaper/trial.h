/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finding a path of its own for each lane. */
#ifndef SB_SHAPER_TRIAL_H
#define SB_SHAPER_TRIAL_H

#include "lane.h"

/* Call when chunks have completed. Returns true if the spare is now wanted. */
bool sb_trial_step(struct sb_lanes *lanes, uint64_t now);

#endif
