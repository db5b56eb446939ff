// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The table of ops is private to rdma-core, and has changed with and without
 * notice. But verbs_set_ops() copies most ops to public fields, so a table of
 * numbered markers shows which slot is which. The table is in alphabetical
 * order, which places the few that have no such field.
 */
#include "slots.h"

#include <stdlib.h>

#define MAX_CONTEXT_OFFSET 2048
#define MARKER_BASE 0x5b000

/* Ample room for a struct verbs_context and its private part, of any release. */
struct scratch {
	uintptr_t context[(MAX_CONTEXT_OFFSET + sizeof(struct ibv_context)) /
			  sizeof(uintptr_t)];
	uintptr_t private[4 * SB_MAX_SLOTS];
	uintptr_t markers[SB_MAX_SLOTS];
};

/* The structure grows at the front. It ends with its size and the context. */
static size_t find_context(const void *verbs_context)
{
	const size_t *words = verbs_context;

	for (size_t i = 1; i <= MAX_CONTEXT_OFFSET / sizeof(*words); i++) {
		const struct ibv_context *context = (const void *)&words[i];

		if (words[i - 1] == i * sizeof(*words) + sizeof(*context) &&
		    context->abi_compat == __VERBS_ABI_IS_EXTENDED)
			return i * sizeof(*words);
	}
	return 0;
}

static int slot_in(const void *field)
{
	uintptr_t slot = (uintptr_t)field - MARKER_BASE;

	return slot < SB_MAX_SLOTS ? (int)slot : -1;
}

/* The one slot between two others, or -1. */
static int between(const void *before, const void *after)
{
	int slot = slot_in(before);

	return slot >= 0 && slot_in(after) == slot + 2 ? slot + 1 : -1;
}

/* The slot before another, provided that it has gone to no public field. */
static int hidden_before(const struct scratch *scratch, const void *after)
{
	for (size_t i = 0; i < sizeof(scratch->context) / sizeof(uintptr_t);
	     i++)
		if (scratch->context[i] == (uintptr_t)after - 1)
			return -1;
	return slot_in(after) - 1;
}

static bool read_markers(struct sb_slots *slots, const struct scratch *scratch,
			 const struct verbs_context *extended)
{
	const struct ibv_context_ops *ops = &extended->context.ops;
	int *of = slots->of;

	of[SB_OP_MODIFY_QP] = slot_in(ops->_compat_modify_qp);
	of[SB_OP_QUERY_QP] = slot_in(ops->_compat_query_qp);
	of[SB_OP_DESTROY_QP] = slot_in(ops->_compat_destroy_qp);
	of[SB_OP_CREATE_QP] = slot_in(ops->_compat_create_qp);
	of[SB_OP_CREATE_QP_EX] = slot_in(extended->create_qp_ex);
	of[SB_OP_CREATE_CQ] = slot_in(ops->_compat_create_cq);
	of[SB_OP_DESTROY_CQ] = slot_in(ops->_compat_destroy_cq);
	of[SB_OP_ALLOC_PD] = slot_in(ops->_compat_alloc_pd);
	of[SB_OP_DEALLOC_PD] = slot_in(ops->_compat_dealloc_pd);
	of[SB_OP_REG_MR] = slot_in(ops->_compat_reg_mr);
	of[SB_OP_REREG_MR] = slot_in(ops->_compat_rereg_mr);
	of[SB_OP_DEREG_MR] = slot_in(ops->_compat_dereg_mr);
	of[SB_OP_LIMIT_RATE] = slot_in(extended->modify_qp_rate_limit);
	of[SB_OP_ASYNC_EVENT] = slot_in(ops->_compat_async_event);
	of[SB_OP_POST_SEND] = slot_in(ops->post_send);
	of[SB_OP_POLL_CQ] = slot_in(ops->poll_cq);
	of[SB_OP_BIND_MW] = slot_in(ops->bind_mw);
	of[SB_OP_DATA_IN_ORDER] =
		between(ops->_compat_query_qp, extended->query_rt_values);
	of[SB_OP_CREATE_CQ_EX] =
		between(ops->_compat_create_cq, extended->ibv_create_flow);
	of[SB_OP_REG_DMABUF_MR] =
		between(extended->reg_dm_mr, ops->_compat_reg_mr);
	of[SB_OP_FREE_CONTEXT] = hidden_before(scratch, extended->free_dm);

	for (int op = 0; op < SB_OP_COUNT; op++)
		if (of[op] < 0 && op != SB_OP_REG_DMABUF_MR)
			return false;
	return true;
}

bool sb_slots_learn(struct sb_slots *slots, sb_set_ops *set_ops,
		    const void *verbs_context)
{
	struct verbs_context *extended;
	struct scratch *scratch;
	bool understood;

	slots->context_offset = find_context(verbs_context);
	/* The fields that we read must exist. */
	if (slots->context_offset <
	    offsetof(struct verbs_context, context) -
		    offsetof(struct verbs_context, reg_dm_mr))
		return false;
	scratch = calloc(1, sizeof(*scratch));
	if (!scratch)
		return false;

	for (int i = 0; i < SB_MAX_SLOTS; i++)
		scratch->markers[i] = MARKER_BASE + i;
	extended = (void *)((char *)scratch->context + MAX_CONTEXT_OFFSET -
			    offsetof(struct verbs_context, context));
	extended->priv = (void *)scratch->private;
	set_ops((char *)&extended->context - slots->context_offset,
		(void *const *)scratch->markers);
	understood = read_markers(slots, scratch, extended);
	free(scratch);
	return understood;
}
