// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cq.h"

#include <stdlib.h>

/* So many of a CQ's QPs can wait for a completion of ours at once. */
#define SPARE_ENTRIES 16
/* Every device allows more. A larger CQ must not fail for our sake. */
#define MOST_ENTRIES 16384

static int with_spare(const struct sb_context *context, int entries)
{
	bool grows = context->splits && entries > 0 && entries <= MOST_ENTRIES;

	return grows ? entries + SPARE_ENTRIES : entries;
}

/* After ibv_resize_cq(), we no longer know what is spare. */
bool sb_cq_borrow_entry(struct sb_cq *cq)
{
	if (cq->ibv->cqe != cq->entries)
		return false;
	if (--cq->spare >= 0)
		return true;
	cq->spare++;
	return false;
}

/* Without a record, the CQ's QPs just go unsplit. */
static void adopt(struct sb_context *context, struct ibv_cq *ibv, int asked,
		  bool extended)
{
	struct sb_cq *cq = ibv ? calloc(1, sizeof(*cq)) : NULL;
	const struct ibv_cq_ex *calls = (void *)ibv;

	if (!cq)
		return;
	cq->ibv = ibv;
	cq->context = context;
	cq->entries = ibv->cqe;
	cq->spare = ibv->cqe - asked;
	cq->extended = extended;
	if (extended) {
		cq->real.start_poll = calls->start_poll;
		cq->real.next_poll = calls->next_poll;
		cq->real.read_byte_len = calls->read_byte_len;
	}
	pthread_mutex_init(&cq->polling, NULL);
	pthread_mutex_init(&cq->lock, NULL);
	sb_blames_init(&cq->blames);
	if (sb_registry_add(cq) != cq) {
		free(cq);
		return;
	}
	pthread_mutex_lock(&context->lock);
	LIST_INSERT_HEAD(&context->cqs, cq, link);
	pthread_mutex_unlock(&context->lock);
}

struct ibv_cq *sb_cq_create(struct ibv_context *ibv_context, int entries,
			    struct ibv_comp_channel *channel, int vector)
{
	struct sb_context *context = sb_context_of(ibv_context);
	struct ibv_cq *ibv =
		context->real.create_cq(ibv_context,
					with_spare(context, entries), channel,
					vector);

	adopt(context, ibv, entries, false);
	return ibv;
}

/* We need each completion's QP, which the application may not have asked for. */
struct ibv_cq_ex *sb_cq_create_ex(struct ibv_context *ibv_context,
				  struct ibv_cq_init_attr_ex *init)
{
	struct sb_context *context = sb_context_of(ibv_context);
	struct ibv_cq_init_attr_ex wider = {};
	struct ibv_cq_ex *ibv = NULL;

	/* The structure may be an older release's, or a newer one's. */
	if (!(init->comp_mask &
	      ~(IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD))) {
		memcpy(&wider, init,
		       init->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD ?
			       sizeof(wider) :
			       offsetof(typeof(wider), parent_domain));
		wider.cqe = with_spare(context, init->cqe);
		wider.wc_flags |= IBV_WC_EX_WITH_QP_NUM;
		ibv = context->real.create_cq_ex(ibv_context, &wider);
	}
	if (!ibv)
		return context->real.create_cq_ex(ibv_context, init);
	adopt(context, ibv_cq_ex_to_cq(ibv), init->cqe, true);
	return ibv;
}

static void release(struct sb_cq *cq)
{
	pthread_mutex_lock(&cq->context->lock);
	LIST_REMOVE(cq, link);
	pthread_mutex_unlock(&cq->context->lock);
	sb_blames_free(&cq->blames);
	free(cq);
}

void sb_cq_forget(struct sb_cq *cq)
{
	sb_registry_remove(cq);
	release(cq);
}

int sb_cq_destroy(struct ibv_cq *ibv)
{
	struct sb_context *context = sb_context_of(ibv->context);
	struct sb_cq *cq = sb_cq_find(ibv);
	int error;

	if (!cq)
		return context->real.destroy_cq(ibv);
	/* Another thread may get this address for a new CQ at once. */
	sb_registry_remove(cq);
	error = context->real.destroy_cq(ibv);
	if (error)
		sb_registry_add(cq);
	else
		release(cq);
	return error;
}
