// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "context.h"

#include <stdlib.h>

#include "policy.h"
#include "qp.h"
#include "shaper/channel.h"
#include "shaper/cq.h"
#include "shaper/post.h"
#include "shaper/report.h"

static void free_context(struct ibv_context *ibv)
{
	union sb_ops real = sb_context_of(ibv)->real;

	sb_context_forget(ibv);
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
	.async_event = sb_qp_async_event,
	.free_context = free_context,
};

/* Nothing stands here unless a QP is to be split. */
static const union sb_ops data_path = {
	.post_send = sb_post_send,
	.poll_cq = sb_cq_poll,
	.bind_mw = sb_post_bind_mw,
};

struct sb_context *sb_context_adopt(struct ibv_context *ibv)
{
	struct sb_context *context = sb_context_of(ibv);

	if (context)
		return context;
	context = calloc(1, sizeof(*context));
	if (!context)
		return NULL;
	sb_report_device_opened();
	context->ibv = ibv;
	context->forks = sb_registry_forks();
	pthread_mutex_init(&context->lock, NULL);
	if (sb_registry_add(context))
		return context;
	free(context);
	return NULL;
}

void *sb_context_wrap(struct sb_context *context, enum sb_op op, void *real)
{
	if (real)
		context->real.all[op] = real;
	if (data_path.all[op] && sb_policy_default()->split)
		return data_path.all[op];
	return control_path.all[op];
}

/* Programs call these three through the context, and not through the table. */
void sb_context_wrap_data_path(struct sb_context *context)
{
	struct ibv_context_ops *ops = &context->ibv->ops;

	pthread_mutex_lock(&context->lock);
	if (ops->post_send != data_path.post_send) {
		ops->post_send = data_path.post_send;
		ops->poll_cq = data_path.poll_cq;
		if (context->real.bind_mw)
			ops->bind_mw = data_path.bind_mw;
	}
	pthread_mutex_unlock(&context->lock);
}

/* A device may be closed with its QPs and CQs still there. */
void sb_context_forget(struct ibv_context *ibv)
{
	struct sb_context *context = sb_context_of(ibv);

	if (!context)
		return;
	while (!LIST_EMPTY(&context->qps))
		sb_qp_forget(LIST_FIRST(&context->qps));
	while (!LIST_EMPTY(&context->cqs))
		sb_cq_forget(LIST_FIRST(&context->cqs));
	sb_channel_close(context);
	sb_registry_remove(context);
	free(context);
}
