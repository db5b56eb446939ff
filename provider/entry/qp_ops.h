/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the application does to its QPs, apart from posting. */
#ifndef SB_PROVIDER_QP_OPS_H
#define SB_PROVIDER_QP_OPS_H

#include "objects/qp.h"

void sb_qp_forget(struct sb_qp *qp);

/* These stand in for the provider's ops. */
struct ibv_qp *sb_qp_create(struct ibv_pd *pd, struct ibv_qp_init_attr *init);
struct ibv_qp *sb_qp_create_ex(struct ibv_context *context,
			       struct ibv_qp_init_attr_ex *init);
int sb_qp_modify(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask);
int sb_qp_limit_rate(struct ibv_qp *ibv, struct ibv_qp_rate_limit_attr *attr);
int sb_qp_query(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask,
		struct ibv_qp_init_attr *init);
void sb_qp_async_event(struct ibv_context *context,
		       struct ibv_async_event *event);
int sb_qp_data_in_order(struct ibv_qp *ibv, enum ibv_wr_opcode op,
			uint32_t flags);
int sb_qp_destroy(struct ibv_qp *ibv);

#endif
