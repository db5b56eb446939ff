// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cq.h"

#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "progress.h"

/* An empty poll takes tens of nanoseconds, and a look at the engine a system call. */
#define POLLS_PER_LOOK 1024

struct sb_cq {
	struct ibv_cq *ibv;
	struct sb_context *context;

	LIST_ENTRY(sb_cq) link;
	_Atomic uint64_t marks, drained_at;

	struct sb_blames blames;

	/* Guards the tree, and so keeps the shapers in it alive. */
	pthread_mutex_t lock;
	/* Of pointers to each shaper's qp_num. */
	void *tree;

	/* For ibv_start_poll(). The provider's lock guards `current`. */
	bool extended;
	struct ibv_cq_ex real;
	struct ibv_wc current;
};

struct sb_cq *sb_cq_find(struct ibv_cq *ibv)
{
	return sb_registry_find(ibv);
}

static int compare(const void *a, const void *b)
{
	return *(const int32_t *)a - *(const int32_t *)b;
}

static void observe(struct sb_cq *cq, struct ibv_wc *wc)
{
	struct sb_shaper *shaper;
	int cancel_state;
	char **node;

	if (!wc->status && wc->opcode & IBV_WC_RECV)
		return;
	if (sb_context_inherited(cq->context))
		return;
	cancel_state = sb_cancel_off();
	if (wc->status)
		sb_blame_reveal(&cq->blames, wc);
	pthread_mutex_lock(&cq->lock);
	node = tfind(&wc->qp_num, &cq->tree, compare);
	if (node) {
		shaper = (void *)(*node - offsetof(struct sb_shaper, qp_num));
		sb_progress_observe(shaper, wc);
	}
	pthread_mutex_unlock(&cq->lock);
	sb_cancel_restore(cancel_state);
}

struct sb_blames *sb_cq_blames(struct sb_cq *cq)
{
	return &cq->blames;
}

uint64_t sb_cq_mark(struct sb_cq *cq)
{
	return ++cq->marks;
}

bool sb_cq_drained_since(const struct sb_cq *cq, uint64_t mark)
{
	return cq->drained_at >= mark;
}

static void note_drained(struct sb_cq *cq, uint64_t marks_before)
{
	if (cq->drained_at < marks_before)
		cq->drained_at = marks_before;
}

/* A real-time thread that spins on the engine's CPU would keep it from running. */
static void help_engine(void)
{
	static __thread unsigned int empty_polls;
	int cancel_state, saved_errno;

	if (++empty_polls % POLLS_PER_LOOK)
		return;
	saved_errno = errno;
	cancel_state = sb_cancel_off();
	sb_engine_run();
	sb_cancel_restore(cancel_state);
	errno = saved_errno;
}

int sb_cq_poll(struct ibv_cq *ibv, int count, struct ibv_wc *wc)
{
	struct sb_cq *cq = sb_cq_find(ibv);
	uint64_t marks;
	int found;

	if (!cq)
		return sb_context_of(ibv->context)
			->real.poll_cq(ibv, count, wc);
	marks = cq->marks;
	found = cq->context->real.poll_cq(ibv, count, wc);
	for (int i = 0; i < found; i++)
		observe(cq, &wc[i]);
	if (found >= 0 && found < count)
		note_drained(cq, marks);
	/* The engine polls the lanes' CQs past us, so this does not nest. */
	if (!found)
		help_engine();
	return found;
}

static int after_poll(struct sb_cq *cq, uint64_t marks, int result)
{
	struct ibv_cq_ex *ibv = (void *)cq->ibv;
	struct ibv_wc *wc = &cq->current;

	if (result == ENOENT)
		note_drained(cq, marks);
	if (result)
		return result;
	*wc = (struct ibv_wc){ .wr_id = ibv->wr_id,
			       .status = ibv->status,
			       .qp_num = ibv_wc_read_qp_num(ibv) };
	if (!wc->status)
		wc->opcode = ibv_wc_read_opcode(ibv);
	if (!wc->status && cq->real.read_byte_len)
		wc->byte_len = cq->real.read_byte_len(ibv);
	observe(cq, wc);
	ibv->wr_id = wc->wr_id;
	ibv->status = wc->status;
	return 0;
}

static int start_poll(struct ibv_cq_ex *ibv, struct ibv_poll_cq_attr *attr)
{
	struct sb_cq *cq = sb_cq_find(ibv_cq_ex_to_cq(ibv));
	uint64_t marks = cq->marks;
	int result = after_poll(cq, marks, cq->real.start_poll(ibv, attr));

	if (result == ENOENT)
		help_engine();
	return result;
}

static int next_poll(struct ibv_cq_ex *ibv)
{
	struct sb_cq *cq = sb_cq_find(ibv_cq_ex_to_cq(ibv));
	uint64_t marks = cq->marks;

	return after_poll(cq, marks, cq->real.next_poll(ibv));
}

/* `current` is older if the poll began before we were watching. */
static uint32_t read_byte_len(struct ibv_cq_ex *ibv)
{
	const struct sb_cq *cq = sb_cq_find(ibv_cq_ex_to_cq(ibv));

	return cq->current.byte_len ?: cq->real.read_byte_len(ibv);
}

static void wrap_extended(struct sb_cq *cq)
{
	struct ibv_cq_ex *ibv = (void *)cq->ibv;

	if (!cq->extended || ibv->start_poll == start_poll)
		return;
	/* A thread that polls meanwhile must get to ours in this order. */
	if (ibv->read_byte_len)
		__atomic_store_n(&ibv->read_byte_len, read_byte_len,
				 __ATOMIC_RELEASE);
	__atomic_store_n(&ibv->next_poll, next_poll, __ATOMIC_RELEASE);
	__atomic_store_n(&ibv->start_poll, start_poll, __ATOMIC_RELEASE);
}

bool sb_cq_attach(struct sb_cq *cq, struct sb_shaper *shaper)
{
	bool attached;

	pthread_mutex_lock(&cq->lock);
	attached = tsearch(&shaper->qp_num, &cq->tree, compare);
	wrap_extended(cq);
	pthread_mutex_unlock(&cq->lock);
	return attached;
}

void sb_cq_detach(struct sb_cq *cq, struct sb_shaper *shaper)
{
	uint32_t **node;

	pthread_mutex_lock(&cq->lock);
	node = tfind(&shaper->qp_num, &cq->tree, compare);
	if (node && *node == &shaper->qp_num)
		tdelete(&shaper->qp_num, &cq->tree, compare);
	pthread_mutex_unlock(&cq->lock);
}

/* Without a record, the CQ's QPs just go unsplit. */
static void adopt(struct sb_context *context, struct ibv_cq *ibv, bool extended)
{
	struct sb_cq *cq = ibv ? calloc(1, sizeof(*cq)) : NULL;
	const struct ibv_cq_ex *calls = (void *)ibv;

	if (!cq)
		return;
	cq->ibv = ibv;
	cq->context = context;
	cq->extended = extended;
	if (extended) {
		cq->real.start_poll = calls->start_poll;
		cq->real.next_poll = calls->next_poll;
		cq->real.read_byte_len = calls->read_byte_len;
	}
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
		context->real.create_cq(ibv_context, entries, channel, vector);

	adopt(context, ibv, false);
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
		wider.wc_flags |= IBV_WC_EX_WITH_QP_NUM;
		ibv = context->real.create_cq_ex(ibv_context, &wider);
	}
	if (!ibv)
		return context->real.create_cq_ex(ibv_context, init);
	adopt(context, ibv_cq_ex_to_cq(ibv), true);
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
