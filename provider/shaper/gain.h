/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Whether a request would be done sooner split than whole. */
#ifndef SB_SHAPER_GAIN_H
#define SB_SHAPER_GAIN_H

#include <stdbool.h>

#include "base/units.h"

/* What recent requests that went one way have taken. */
struct sb_meter {
	double bytes, time;
	/* Those that had none before them under way, and so took a round trip more. */
	double starts;
	uint64_t clock;
	bool started;
};

struct sb_gain {
	struct sb_meter whole, split;
	bool splits;
	/* Time spent since the other way was last tried. */
	double spent;
	/* Halvings of the wait for that. */
	unsigned int haste;
	/* What is left of such a try. */
	int64_t trying_bytes;
	bool trying_split;
};

struct sb_prospect {
	uint32_t length;
	unsigned int lanes;
	uint64_t round_trip;
	/* How many requests would share the wait for a tail. */
	unsigned int overlap;
};

/* For a request that has none of its kind under way before it. */
void sb_meter_start(struct sb_meter *meter, uint64_t now);
void sb_meter_done(struct sb_meter *meter, uint64_t bytes, uint64_t now);

/* Ask once for each request. */
bool sb_gain_splits(struct sb_gain *gain, const struct sb_prospect *request);

#endif
