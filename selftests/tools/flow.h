/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef FLOWS_FLOW_H
#define FLOWS_FLOW_H

#include "connection.h"

/* The messages that one QP posts, and its peer's receives for them. */
struct flow {
	const struct endpoint *local;
	const struct endpoint *remote;
	uint32_t flow_label;
	uint32_t id;

	uint64_t limit; /* messages to post in all */
	uint64_t posted;
	uint64_t completed;
	uint64_t sends_posted;
	uint64_t sends_received;
	uint64_t atomics_completed;
	bool newest_unsignalled;

	uint64_t bytes;
	uint64_t first_post_ns;
	uint64_t last_completion_ns;
	uint64_t waiting_since_ns;
	uint64_t max_stall_ns;
	char *error; /* the first, which ends the flow */
};

void flow_post(struct flow *flow, uint64_t now_ns);
void flow_post_receive(const struct flow *flow, uint32_t slot);
void flow_complete(struct flow *flow, const struct ibv_wc *wc, uint64_t now_ns);
void flow_receive(struct flow *flow, const struct ibv_wc *wc);
void flow_stop(struct flow *flow);
void flow_abandon(struct flow *flow, uint64_t now_ns);
bool flow_is_done(const struct flow *flow);

/*
 * A work request's ID holds its flow, and either the slot of a receive or the
 * low bits of a message's number. The flag is needed because a failed
 * completion has no opcode.
 */
#define WR_ID_RECEIVE (1ULL << 63)

static inline uint64_t wr_id_make(uint32_t flow_id, uint32_t index)
{
	return (uint64_t)flow_id << 32 | index;
}

static inline uint32_t wr_id_flow(uint64_t wr_id)
{
	return (wr_id & ~WR_ID_RECEIVE) >> 32;
}

static inline uint32_t wr_id_index(uint64_t wr_id)
{
	return (uint32_t)wr_id;
}

#endif
