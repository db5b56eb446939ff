/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Finding a path of its own for each lane. A host cannot see which lanes share
 * one, so it gives a suspect a new flow label, and keeps that unless the lanes'
 * total rate falls.
 */
#ifndef SB_SHAPER_SEARCH_H
#define SB_SHAPER_SEARCH_H

#include <stdbool.h>

#include "units.h"

struct sb_search {
	/* A new label is on trial on this lane. */
	bool trying;
	unsigned int lane;
	bool lane_was_slow;
	/* The total before the trial or the rest. */
	uint64_t total;
	/* Lanes, as bits, that a new label has made matters worse for. */
	uint32_t well_placed;
	/* Trials that have not helped use this up, and a rest follows. */
	int credit;
	uint64_t rest;
	uint64_t rest_until;
};

enum sb_advice {
	SB_ADVICE_NONE,
	SB_ADVICE_NEW_LABEL,
	SB_ADVICE_OLD_LABEL,
};

void sb_search_start(struct sb_search *search);
/* Takes the rates of an epoch in which no label changed. Advises on search->lane. */
enum sb_advice sb_search_step(struct sb_search *search, const uint64_t *rates,
			      unsigned int count, uint64_t now);

#endif
