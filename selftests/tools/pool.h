/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef FLOWS_POOL_H
#define FLOWS_POOL_H

#include <sys/queue.h>

#include "connection.h"
#include "schedule.h"

/* A connection that carries one transfer, or one part of it, at a time. */
struct carrier {
	struct connection connection;
	struct transfer *transfer;

	STAILQ_ENTRY(carrier) link;
};

void pool_fill(const struct schedule *schedule);
struct carrier *pool_take(const struct schedule *schedule,
			  struct transfer *transfer);
void pool_return(struct carrier *carrier);

#endif
