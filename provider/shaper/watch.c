// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "watch.h"

#include <search.h>

#include "progress.h"
#include "turn.h"

/* An empty poll takes tens of nanoseconds, and a look at the engine a system call. */
#define POLLS_PER_LOOK 1024

static int compare(const void *a, const void *b)
{
	return *(const int32_t *)a - *(const int32_t *)b;
}

/* Returns false for a completion that the application must not see. */
static bool observe(struct sb_cq *cq, struct ibv_wc *wc)
{
	bool is_marker = wc->wr_id == sb_marker_id();
	int cancel_state;
	uint32_t **node;

	if (!wc->status && wc->opcode & IBV_WC_RECV &&
	    wc->opcode != IBV_WC_RECV_RDMA_WITH_IMM)
		return true;
	cancel_state = sb_cancel_off();
	if (is_marker)
		cq->spare++;
	else if (wc->status)
		sb_blame_reveal(&cq->blames, wc);
	pthread_mutex_lock(&cq->lock);
	node = tfind(&wc->qp_num, &cq->tree, compare);
	if (node)
		sb_progress_observe(sb_shaper_of(*node, qp_num), wc);
	pthread_mutex_unlock(&cq->lock);
	sb_cancel_restore(cancel_state);
	return !is_marker;
}

static void note_drained(struct sb_cq *cq, uint64_t marks_before)
{
	if (cq->drained_at < marks_before)
		cq->drained_at = marks_before;
}

/* A real-time thread that spins on the engines' CPU would keep them from running. */
static void help_engine(void)
{
	static __thread unsigned int empty_polls;
	int cancel_state, saved_errno;

	if (++empty_polls % POLLS_PER_LOOK)
		return;
	saved_errno = errno;
	cancel_state = sb_cancel_off();
	sb_engine_help();
	sb_cancel_restore(cancel_state);
	errno = saved_errno;
}

/* A caller that gets fewer than it asks for may go to sleep, so markers are replaced. */
static int poll_visible(struct sb_cq *cq, int count, struct ibv_wc *wc)
{
	int visible = 0;

	do {
		uint64_t marks = cq->marks;
		int room = count - visible, end;
		int found =
			cq->context->real.poll_cq(cq->ibv, room, wc + visible);

		if (found < 0)
			return visible ?: found;
		end = visible + found;
		for (int i = visible; i < end; i++)
			if (observe(cq, &wc[i]))
				wc[visible++] = wc[i];
		if (found < room) {
			note_drained(cq, marks);
			break;
		}
	} while (visible < count);
	return visible;
}

int sb_watch_poll(struct ibv_cq *ibv, int count, struct ibv_wc *wc)
{
	struct sb_cq *cq = sb_cq_find(ibv);
	int found;

	if (!cq || sb_context_inherited(cq->context))
		return sb_context_of(ibv->context)
			->real.poll_cq(ibv, count, wc);
	pthread_mutex_lock(&cq->polling);
	found = poll_visible(cq, count, wc);
	pthread_mutex_unlock(&cq->polling);
	/* The engines poll the lanes' CQs past us, so this does not nest. */
	if (!found)
		help_engine();
	return found;
}

/* Returns false if the poll has to be repeated. */
static bool after_poll(struct sb_cq *cq, uint64_t marks, int result)
{
	struct ibv_cq_ex *ibv = (void *)cq->ibv;
	struct ibv_wc *wc = &cq->current;

	if (result == ENOENT)
		note_drained(cq, marks);
	if (result || sb_context_inherited(cq->context))
		return true;
	*wc = (struct ibv_wc){ .wr_id = ibv->wr_id,
			       .status = ibv->status,
			       .qp_num = ibv_wc_read_qp_num(ibv) };
	if (!wc->status)
		wc->opcode = ibv_wc_read_opcode(ibv);
	if (!wc->status && cq->real.read_byte_len)
		wc->byte_len = cq->real.read_byte_len(ibv);
	if (!observe(cq, wc))
		return false;
	ibv->wr_id = wc->wr_id;
	ibv->status = wc->status;
	return true;
}

/* From its return, the provider's own lock keeps other threads out. */
static int start_poll(struct ibv_cq_ex *ibv, struct ibv_poll_cq_attr *attr)
{
	struct sb_cq *cq = sb_cq_find(ibv_cq_ex_to_cq(ibv));
	int result;

	if (sb_context_inherited(cq->context))
		return cq->real.start_poll(ibv, attr);
	pthread_mutex_lock(&cq->polling);
	for (;;) {
		uint64_t marks = cq->marks;

		result = cq->real.start_poll(ibv, attr);
		if (after_poll(cq, marks, result))
			break;
		ibv_end_poll(ibv);
	}
	pthread_mutex_unlock(&cq->polling);
	if (result == ENOENT)
		help_engine();
	return result;
}

static int next_poll(struct ibv_cq_ex *ibv)
{
	struct sb_cq *cq = sb_cq_find(ibv_cq_ex_to_cq(ibv));
	uint64_t marks;
	int result;

	do {
		marks = cq->marks;
		result = cq->real.next_poll(ibv);
	} while (!after_poll(cq, marks, result));
	return result;
}

/* `current` is older if the poll began before we were watching, or a fork(). */
static uint32_t read_byte_len(struct ibv_cq_ex *ibv)
{
	const struct sb_cq *cq = sb_cq_find(ibv_cq_ex_to_cq(ibv));

	if (!cq->current.byte_len || sb_context_inherited(cq->context))
		return cq->real.read_byte_len(ibv);
	return cq->current.byte_len;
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

bool sb_watch_attach(struct sb_cq *cq, struct sb_shaper *shaper)
{
	bool attached;

	pthread_mutex_lock(&cq->lock);
	attached = tsearch(&shaper->qp_num, &cq->tree, compare);
	wrap_extended(cq);
	pthread_mutex_unlock(&cq->lock);
	return attached;
}

void sb_watch_detach(struct sb_cq *cq, struct sb_shaper *shaper)
{
	uint32_t **node;

	pthread_mutex_lock(&cq->lock);
	node = tfind(&shaper->qp_num, &cq->tree, compare);
	if (node && *node == &shaper->qp_num)
		tdelete(&shaper->qp_num, &cq->tree, compare);
	pthread_mutex_unlock(&cq->lock);
}
