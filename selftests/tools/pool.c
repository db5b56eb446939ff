// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The idle connections of each pair of hosts. No transfer waits behind another
 * on a QP. Connections take turns, so that ECMP hashes each transfer afresh.
 */
#include "pool.h"

#include "util.h"

static STAILQ_HEAD(carriers, carrier) idle[MAX_HOSTS][MAX_HOSTS];
static uint64_t labels;

static struct carriers *pool_of(const struct transfer *transfer)
{
	return &idle[transfer->src][transfer->dst];
}

static void grow(const struct schedule *schedule,
		 const struct transfer *transfer)
{
	struct carrier *carrier = xcalloc(1, sizeof(*carrier));

	connection_open(&carrier->connection,
			&schedule->hosts[transfer->src].address,
			&schedule->hosts[transfer->dst].address, &labels);
	STAILQ_INSERT_TAIL(pool_of(transfer), carrier, link);
}

void pool_fill(const struct schedule *schedule)
{
	labels = options.seed;
	for (uint32_t i = 0; i < schedule->count; i++) {
		const struct transfer *transfer = &schedule->transfers[i];

		if (!STAILQ_EMPTY(pool_of(transfer)))
			continue;
		STAILQ_INIT(pool_of(transfer));
		for (uint32_t n = 0; n < options.qps_per_pair; n++)
			grow(schedule, transfer);
	}
}

struct carrier *pool_take(const struct schedule *schedule,
			  struct transfer *transfer)
{
	struct carrier *carrier;

	if (STAILQ_EMPTY(pool_of(transfer)))
		grow(schedule, transfer);
	carrier = STAILQ_FIRST(pool_of(transfer));
	STAILQ_REMOVE_HEAD(pool_of(transfer), link);
	carrier->transfer = transfer;
	return carrier;
}

void pool_return(struct carrier *carrier)
{
	STAILQ_INSERT_TAIL(pool_of(carrier->transfer), carrier, link);
}
