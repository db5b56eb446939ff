/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Where this libibverbs keeps things, learnt at run time. */
#ifndef SB_PROVIDER_SLOTS_H
#define SB_PROVIDER_SLOTS_H

#include "verbs.h"

/* rdma-core 65 has about 100 ops. */
#define SB_MAX_SLOTS 512

/* The ops that we wrap, or call behind the application's back. */
enum sb_op {
	SB_OP_MODIFY_QP,
	SB_OP_QUERY_QP,
	SB_OP_DESTROY_QP,
	SB_OP_CREATE_QP,
	SB_OP_CREATE_QP_EX,
	SB_OP_DATA_IN_ORDER,
	SB_OP_CREATE_CQ,
	SB_OP_CREATE_CQ_EX,
	SB_OP_DESTROY_CQ,
	SB_OP_ASYNC_EVENT,
	SB_OP_FREE_CONTEXT,
	SB_OP_POST_SEND,
	SB_OP_POLL_CQ,
	SB_OP_BIND_MW,
	SB_OP_COUNT,
};

struct sb_slots {
	/* Of the struct ibv_context in a struct verbs_context. */
	size_t context_offset;
	/* Each op's index in the private table. */
	int of[SB_OP_COUNT];
};

/* @verbs_context is only read. Returns false if it makes no sense to us. */
bool sb_slots_learn(struct sb_slots *slots, sb_set_ops *set_ops,
		    const void *verbs_context);

#endif
