/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_WORLD_H
#define MODEL_WORLD_H

#include "base.h"

/* What the schedules have been through, to show that they test something. */
struct coverage {
	u64 idle_moves;
	u64 drained_moves;
	u64 aborted_moves;
	u64 expired_holds;
	u64 retransmissions;
	u64 resets;
};

/* Run one schedule. Returns the promise that it broke, or NULL. */
const char *world_run(u64 seed, struct coverage *coverage);

#endif
