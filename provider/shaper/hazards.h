/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which earlier requests a WRITE's body must not overtake. */
#ifndef SB_SHAPER_HAZARDS_H
#define SB_SHAPER_HAZARDS_H

#include "shaper.h"

struct sb_hazards {
	/* The body may go up to this offset. */
	uint32_t clear;
	/* A completion is going to show that what stops it now is done. */
	bool will_pass;
	/* What the earlier requests have to move. */
	uint64_t bytes_ahead;
	/* One is a READ or an atomic. */
	bool reads;
};

/* @request is in the backlog. Needs the lock. */
struct sb_hazards sb_hazards_find(const struct sb_shaper *shaper,
				  const struct sb_request *request);

#endif
