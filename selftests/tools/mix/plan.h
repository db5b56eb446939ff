/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A random list of requests. The top six bits of each byte that one writes hold
 * its number, from 1, so the peer's memory shows who has been there.
 */
#ifndef MIX_PLAN_H
#define MIX_PLAN_H

#include "pair.h"

#define STEPS 40
#define MAX_LENGTH (96 << 10)

/* The peer's memory. WRITEs go to the first area. */
#define WRITTEN_BYTES (512 << 10)
/* Where order is waived, no two may meet, so that area is larger. */
#define RELAXED_BYTES (5 << 19)
#define COUNTER_OFFSET RELAXED_BYTES
#define RELAY_OFFSET (11 << 18)
#define RECEIVE_OFFSET (7 << 19)
#define MAX_SEND 8192

enum fault {
	FAULT_NONE,
	FAULT_RKEY,
	FAULT_LKEY,
	FAULT_RANGE
};

struct step {
	enum ibv_wr_opcode opcode;
	unsigned int flags;
	uint32_t offset, length;
	int sges;
	/* It writes what the step before has read. */
	bool relays;
	/* It is posted together with the next. */
	bool chained;
	enum fault fault;
};

struct plan {
	uint64_t seed;
	bool extended, signal_all, shared;
	/* Order is waived, by the policy or by how memory is registered. */
	bool waived, relaxed;
	/* The step that fails, or STEPS. */
	unsigned int failing;
	struct step steps[STEPS];
};

void plan_draw(struct plan *plan, uint64_t seed);

static inline bool step_marks(const struct step *step)
{
	return !step->relays && (step->opcode == IBV_WR_RDMA_WRITE ||
				 step->opcode == IBV_WR_RDMA_WRITE_WITH_IMM);
}

static inline bool step_is_received(const struct step *step)
{
	return step->opcode == IBV_WR_SEND ||
	       step->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static inline uint8_t mark(unsigned int index, uint32_t position)
{
	return (index + 1) << 2 | position * 0x9e3779b1U >> 30;
}

#endif
