/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The libibverbs that the application has loaded. We do not link to one, as a
 * preloaded library would force that on programs that bring their own.
 */
#ifndef SB_PROVIDER_VERBS_H
#define SB_PROVIDER_VERBS_H

#include <infiniband/verbs.h>
#include <stdbool.h>

#define SB_VERBS_SONAME "libibverbs.so.1"

#define SB_VERBS_FUNCTIONS(X)       \
	X(ibv_ack_cq_events)        \
	X(ibv_create_comp_channel)  \
	X(ibv_create_cq)            \
	X(ibv_create_qp)            \
	X(ibv_destroy_comp_channel) \
	X(ibv_destroy_cq)           \
	X(ibv_destroy_qp)           \
	X(ibv_get_cq_event)         \
	X(ibv_qp_to_qp_ex)          \
	X(ibv_wc_status_str)        \
	X(_ibv_query_gid_ex)

/* The private function that we stand in for; a table has a pointer per op. */
typedef void sb_set_ops(void *verbs_context, void *const *table);

struct sb_verbs {
#define SB_VERBS_POINTER(name) typeof(name) *(name);
	SB_VERBS_FUNCTIONS(SB_VERBS_POINTER)
	sb_set_ops *verbs_set_ops;
};

extern struct sb_verbs sb_verbs;

/* Returns false if a function is missing. Call it once libibverbs is loaded. */
bool sb_verbs_load(void);

#endif
