/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Where this libibverbs keeps things, learnt at run time. */
#ifndef SB_PROVIDER_SLOTS_H
#define SB_PROVIDER_SLOTS_H

#include "objects/context.h"

/* rdma-core 65 has about 100 ops. */
#define SB_MAX_SLOTS 512

struct sb_slots {
	/* Of the struct ibv_context in a struct verbs_context. */
	size_t context_offset;
	/* Each op's index in the private table, or -1 if it has none. */
	int of[SB_OP_COUNT];
};

/* @verbs_context is only read. Returns false if it makes no sense to us. */
bool sb_slots_learn(struct sb_slots *slots, sb_set_ops *set_ops,
		    const void *verbs_context);

#endif
