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

/* The private function that we stand in for; a table has a pointer per op. */
typedef void sb_set_ops(void *verbs_context, void *const *table);

struct sb_verbs {
	typeof(ibv_ack_cq_events) *ibv_ack_cq_events;
	typeof(ibv_create_comp_channel) *ibv_create_comp_channel;
	typeof(ibv_create_cq) *ibv_create_cq;
	typeof(ibv_dereg_mr) *ibv_dereg_mr;
	typeof(ibv_destroy_comp_channel) *ibv_destroy_comp_channel;
	typeof(ibv_destroy_cq) *ibv_destroy_cq;
	typeof(ibv_destroy_qp) *ibv_destroy_qp;
	typeof(ibv_get_cq_event) *ibv_get_cq_event;
	typeof(ibv_qp_to_qp_ex) *ibv_qp_to_qp_ex;
	typeof(ibv_query_device) *ibv_query_device;
	typeof(ibv_query_ece) *ibv_query_ece;
	typeof(ibv_reg_mr_iova2) *ibv_reg_mr_iova2;
	typeof(ibv_set_ece) *ibv_set_ece;
	typeof(ibv_wc_status_str) *ibv_wc_status_str;
	typeof(_ibv_query_gid_ex) *_ibv_query_gid_ex;
	sb_set_ops *verbs_set_ops;
};

extern struct sb_verbs sb_verbs;

/* Returns false if a function is missing. Call it once libibverbs is loaded. */
bool sb_verbs_load(void);

#endif
