// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "ops.h"

#include <dlfcn.h>

#include "objects/cq.h"
#include "objects/domain.h"
#include "qp_ops.h"
#include "shaper/channel.h"
#include "shaper/life.h"

static void free_context(struct ibv_context *ibv)
{
	union sb_ops real = sb_context_of(ibv)->real;

	sb_ops_forget(ibv);
	real.free_context(ibv);
}

static const union sb_ops control_path = {
	.modify_qp = sb_qp_modify,
	.query_qp = sb_qp_query,
	.destroy_qp = sb_qp_destroy,
	.create_qp = sb_qp_create,
	.create_qp_ex = sb_qp_create_ex,
	.data_in_order = sb_qp_data_in_order,
	.create_cq = sb_cq_create,
	.create_cq_ex = sb_cq_create_ex,
	.destroy_cq = sb_cq_destroy,
	.alloc_pd = sb_domain_alloc,
	.dealloc_pd = sb_domain_dealloc,
	.reg_mr = sb_domain_reg_mr,
	.reg_dmabuf_mr = sb_domain_reg_dmabuf_mr,
	.rereg_mr = sb_domain_rereg_mr,
	.dereg_mr = sb_domain_dereg_mr,
	.limit_rate = sb_qp_limit_rate,
	.async_event = sb_qp_async_event,
	.free_context = free_context,
};

void *sb_ops_wrap(struct sb_context *context, enum sb_op op, void *real)
{
	Dl_info place;

	if (real)
		context->real.all[op] = real;
	if (op == SB_OP_MODIFY_QP && dladdr(real, &place))
		context->provider = place.dli_fname;
	if (sb_shaper_data_path.all[op] && context->splits)
		return sb_shaper_data_path.all[op];
	return control_path.all[op];
}

/* A device may be closed with its objects still there. */
void sb_ops_forget(struct ibv_context *ibv)
{
	struct sb_context *context = sb_context_of(ibv);

	if (!context)
		return;
	while (!LIST_EMPTY(&context->qps))
		sb_qp_forget(LIST_FIRST(&context->qps));
	while (!LIST_EMPTY(&context->cqs))
		sb_cq_forget(LIST_FIRST(&context->cqs));
	while (!LIST_EMPTY(&context->domains))
		sb_domain_forget(LIST_FIRST(&context->domains));
	sb_channel_close(context);
	sb_context_free(context);
}
