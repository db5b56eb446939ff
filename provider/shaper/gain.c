// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Whole requests follow each other at the QP's rate. A split one takes what the lanes
 * take, and a round trip more for its tail. Lanes gain nothing if the host's link or
 * CPU is the limit, and only a measurement can show that. So we time both ways, take
 * the faster, and try the other as often as a small share of the time pays for.
 */
#include "gain.h"

/* What four lanes keep in flight. Less says little about a rate. */
#define RUN_BYTES (2048.0 * KIB)
/* Trying the slower way costs 1/128 of the time. */
#define THRIFT_BITS 7

void sb_meter_start(struct sb_meter *meter, uint64_t now)
{
	meter->clock = now;
	meter->started = true;
}

void sb_meter_done(struct sb_meter *meter, uint64_t bytes, uint64_t now)
{
	double kept = RUN_BYTES / (RUN_BYTES + bytes);

	meter->bytes = meter->bytes * kept + bytes;
	meter->time = meter->time * kept + (now - meter->clock);
	meter->starts = meter->starts * kept + meter->started;
	meter->clock = now;
	meter->started = false;
}

static double time_whole(const struct sb_meter *meter,
			 const struct sb_prospect *request)
{
	double moving = meter->time - meter->starts * request->round_trip;

	/* The round trip may have been measured behind a queue. */
	return MAX(moving, meter->time / 4) * request->length / meter->bytes;
}

/* Until it is measured, every lane is as fast as the QP. */
static double time_split(const struct sb_meter *meter,
			 const struct sb_prospect *request, double whole)
{
	double wait = (double)request->round_trip / request->overlap;

	if (!meter->bytes)
		return whole / request->lanes + 2 * wait;
	return meter->time * request->length / meter->bytes + wait;
}

static void weigh(struct sb_gain *gain, const struct sb_prospect *request)
{
	double whole = time_whole(&gain->whole, request);
	double split = time_split(&gain->split, request, whole);
	double best = MIN(whole, split);
	/* Beyond that, a stall or a late poll has been timed. */
	double loss = MIN(MAX(whole, split) - best, best * request->lanes);

	/* One stall can make lanes look slow, so they soon get another chance. */
	if (gain->splits ? split >= whole : split < whole)
		gain->haste = gain->splits ? THRIFT_BITS : 0;
	gain->splits = split < whole;

	gain->spent += best;
	if (gain->spent < loss * MAX(RUN_BYTES / request->length, 1) *
				  (1 << (THRIFT_BITS - gain->haste)))
		return;
	gain->spent = 0;
	gain->haste -= !!gain->haste;
	gain->trying_bytes = RUN_BYTES;
	gain->trying_split = !gain->splits;
}

bool sb_gain_splits(struct sb_gain *gain, const struct sb_prospect *request)
{
	if (!gain->whole.bytes)
		return true;
	if (gain->trying_bytes <= 0)
		weigh(gain, request);
	if (gain->trying_bytes <= 0)
		return gain->splits;
	gain->trying_bytes -= request->length;
	return gain->trying_split;
}
