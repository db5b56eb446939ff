/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_WORLD_H
#define MODEL_WORLD_H

#include "step.h"

/* What the schedules have been through, to show that they test something. */
struct coverage {
	/* For requests and for responses, by enum seqbalance_event_type. */
	u64 events[2][8];
	/* The same, of the moves that the policy chose. */
	u64 choices[2][8];
	u64 waits_for_race;
	u64 discards;
	u64 copies;
	u64 early_verdicts;
	u64 stragglers;
	u64 expired_holds;
	u64 retransmissions;
	u64 resets;
};

/* Run one schedule. Returns the promise that it broke, or NULL. */
const char *world_run(u64 seed, struct coverage *coverage);

#endif
