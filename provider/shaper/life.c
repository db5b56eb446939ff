// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "life.h"

#include <stdlib.h>

#include "backlog.h"
#include "batch.h"
#include "channel.h"
#include "chunks.h"
#include "cq.h"
#include "lanes.h"
#include "meeting.h"
#include "report.h"
#include "say.h"

#define DEFAULT_THRESHOLD (256 * KIB)

/*
 * The QP has failed, or been reset. Lanes go first, since the application may
 * reuse a buffer once its request has been flushed. Needs `control`.
 */
static void stop(struct sb_shaper *shaper)
{
	pthread_mutex_lock(&shaper->lock);
	shaper->sending = false;
	shaper->pauses++;
	pthread_mutex_unlock(&shaper->lock);

	sb_meeting_end(&shaper->meeting);
	sb_lanes_destroy(shaper);

	pthread_mutex_lock(&shaper->lock);
	shaper->pauses--;
	shaper->threshold = 0;
	shaper->failure = IBV_WC_SUCCESS;
	sb_backlog_unsplit(shaper);
	sb_backlog_advance(shaper);
	pthread_mutex_unlock(&shaper->lock);
}

/*
 * The peer may have refused a lane what it allows the QP, as with a memory window
 * of type 2. If not, the QP now gets the error by itself.
 */
static void resend_whole(struct sb_shaper *shaper)
{
	sb_backlog_unsplit(shaper);
	shaper->lanes.count = 0;
	shaper->lanes.broken = false;
}

static void serve(struct sb_task *task)
{
	struct ibv_qp_attr error = { .qp_state = IBV_QPS_ERR };
	struct sb_shaper *shaper = (void *)task;
	bool fails;

	pthread_mutex_lock(&shaper->control);
	pthread_mutex_lock(&shaper->lock);
	sb_chunks_reap(shaper);
	if (shaper->lanes.broken && !shaper->lanes.chunk_count &&
	    !shaper->failure)
		resend_whole(shaper);
	sb_backlog_advance(shaper);
	fails = shaper->failure && !shaper->pauses;
	if (fails) {
		shaper->blame = shaper->failure;
		sb_real(shaper)->modify_qp(shaper->ibv, &error, IBV_QP_STATE);
	}
	pthread_mutex_unlock(&shaper->lock);

	if (fails)
		stop(shaper);
	sb_meeting_continue(shaper);
	sb_lanes_attach(shaper);
	pthread_mutex_unlock(&shaper->control);
}

static bool was_posted(const struct sb_history *history, uint64_t wr_id)
{
	for (uint32_t i = 0; i < sb_history_count(history); i++)
		if (sb_history_at(history, i)->wr_id == wr_id)
			return true;
	return false;
}

static void observe_error(struct sb_shaper *shaper, struct ibv_wc *wc,
			  bool on_send_cq)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr = {};

	pthread_mutex_lock(&shaper->control);
	pthread_mutex_lock(&shaper->lock);
	/* As on a QP that has failed by itself, the oldest request names the cause. */
	if (shaper->blame && on_send_cq &&
	    was_posted(&shaper->history, wc->wr_id)) {
		if (wc->status == IBV_WC_WR_FLUSH_ERR)
			wc->status = shaper->blame;
		shaper->blame = IBV_WC_SUCCESS;
	}
	/* The completion may be from before a reset. */
	if (shaper->threshold && !shaper->pauses)
		sb_real(shaper)->query_qp(shaper->ibv, &attr, IBV_QP_STATE,
					  &init);
	pthread_mutex_unlock(&shaper->lock);
	if (attr.qp_state == IBV_QPS_ERR)
		stop(shaper);
	pthread_mutex_unlock(&shaper->control);
}

void sb_shaper_observe(struct sb_shaper *shaper, struct ibv_wc *wc,
		       bool on_send_cq)
{
	const struct sb_footprint *done;

	if (wc->status != IBV_WC_SUCCESS)
		return observe_error(shaper, wc, on_send_cq);

	pthread_mutex_lock(&shaper->lock);
	done = sb_history_retire(&shaper->history);
	/* Providers that give a WRITE's length have seen only its tail. */
	if (done && done->span && done->wr_id == wc->wr_id &&
	    done->span == wc->byte_len)
		wc->byte_len = done->length;
	sb_backlog_advance(shaper);
	pthread_mutex_unlock(&shaper->lock);
}

void sb_shaper_pause(struct sb_shaper *shaper, bool pause)
{
	if (sb_context_inherited(shaper->context))
		return;
	pthread_mutex_lock(&shaper->lock);
	shaper->pauses += pause ? 1 : -1;
	sb_backlog_advance(shaper);
	if (!pause && shaper->failure)
		sb_engine_schedule(&shaper->task, sb_now());
	pthread_mutex_unlock(&shaper->lock);
}

/* Needs the lock. */
static void forget_requests(struct sb_shaper *shaper)
{
	const struct sb_history *history = &shaper->history;

	if (history->signalled || history->overwritten || shaper->stale_mark)
		shaper->stale_mark = sb_cq_mark(shaper->send_cq);
	sb_backlog_discard(shaper);
	sb_history_clear(&shaper->history);
	shaper->blame = IBV_WC_SUCCESS;
}

/* Needs the lock. */
static void start_sending(struct sb_shaper *shaper,
			  const struct ibv_qp_attr *attr, int mask)
{
	if (mask & IBV_QP_TIMEOUT)
		shaper->timeout = attr->timeout;
	if (mask & IBV_QP_RETRY_CNT)
		shaper->retry_count = attr->retry_cnt;
	/* An old completion would pass for that of a new request. */
	if (sb_cq_drained_since(shaper->send_cq, shaper->stale_mark))
		shaper->stale_mark = 0;
	else
		sb_report_give_up(
			shaper, "the CQ was not emptied after the QP's reset");
	shaper->sending = true;
	sb_engine_schedule(&shaper->task, sb_now());
}

static void follow_state(struct sb_shaper *shaper,
			 const struct ibv_qp_attr *attr, int mask)
{
	if (attr->qp_state == IBV_QPS_ERR || attr->qp_state == IBV_QPS_RESET) {
		pthread_mutex_lock(&shaper->control);
		stop(shaper);
		pthread_mutex_unlock(&shaper->control);
	}
	pthread_mutex_lock(&shaper->lock);
	if (attr->qp_state == IBV_QPS_RTS)
		start_sending(shaper, attr, mask);
	else
		shaper->sending = false;
	if (attr->qp_state == IBV_QPS_RESET)
		forget_requests(shaper);
	pthread_mutex_unlock(&shaper->lock);
}

static void follow_access(struct sb_shaper *shaper, unsigned int access)
{
	pthread_mutex_lock(&shaper->control);
	pthread_mutex_lock(&shaper->lock);
	shaper->attr.qp_access_flags = access;
	pthread_mutex_unlock(&shaper->lock);
	sb_lanes_set_access(shaper);
	pthread_mutex_unlock(&shaper->control);
}

int sb_shaper_modify(struct sb_shaper *shaper, struct ibv_qp_attr *attr,
		     int mask)
{
	int error;

	if (sb_context_inherited(shaper->context))
		return sb_real(shaper)->modify_qp(shaper->ibv, attr, mask);
	if (mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_SQD) {
		pthread_mutex_lock(&shaper->lock);
		sb_backlog_settle(shaper);
		pthread_mutex_unlock(&shaper->lock);
	}

	sb_shaper_pause(shaper, true);
	error = sb_real(shaper)->modify_qp(shaper->ibv, attr, mask);
	sb_batch_wrap(shaper);
	if (!error && mask & IBV_QP_STATE)
		follow_state(shaper, attr, mask);
	if (!error && mask & IBV_QP_ACCESS_FLAGS)
		follow_access(shaper, attr->qp_access_flags);
	sb_shaper_pause(shaper, false);
	return error;
}

static void dismantle(struct sb_shaper *shaper)
{
	sb_cq_detach(shaper->send_cq, shaper);
	sb_cq_detach(shaper->recv_cq, shaper);
	if (shaper->lane_cq) {
		sb_engine_halt();
		sb_meeting_end(&shaper->meeting);
		sb_lanes_destroy(shaper);
		sb_verbs.ibv_destroy_cq(shaper->lane_cq);
		sb_engine_cancel(&shaper->task);
		sb_engine_resume();
	}
	sb_report_remove(shaper);
	sb_requests_free(&shaper->backlog.requests);
	sb_batch_destroy(shaper->batch);
	free(shaper->history.ring);
	free(shaper);
}

/* In a child, the lanes are still the parent's. */
void sb_shaper_destroy(struct sb_shaper *shaper)
{
	if (!sb_context_inherited(shaper->context))
		dismantle(shaper);
}

static struct sb_shaper *create(struct sb_qp *qp,
				const struct ibv_qp_init_attr *init)
{
	struct sb_shaper *shaper = calloc(1, sizeof(*shaper));
	int error;

	if (!shaper)
		return NULL;
	shaper->task.run = serve;
	shaper->context = qp->context;
	shaper->ibv = qp->ibv;
	shaper->pd = qp->ibv->pd;
	shaper->qp_num = qp->ibv->qp_num;
	shaper->init = *init;
	shaper->init.qp_context = qp->ibv->qp_context;
	shaper->send_cq = sb_cq_find(qp->ibv->send_cq);
	shaper->recv_cq = sb_cq_find(qp->ibv->recv_cq) ?: shaper->send_cq;
	shaper->meeting.socket = -1;
	pthread_mutex_init(&shaper->control, NULL);
	pthread_mutex_init(&shaper->lock, NULL);
	pthread_cond_init(&shaper->backlog.emptied, NULL);
	TAILQ_INIT(&shaper->backlog.requests);
	sb_report_add(shaper);

	shaper->lane_cq =
		sb_channel_create_cq(qp->context, SB_MAX_LANES * SB_LANE_DEPTH,
				     &shaper->task);
	if (shaper->lane_cq && sb_batch_create(shaper) &&
	    sb_history_init(&shaper->history, init->cap.max_send_wr,
			    init->sq_sig_all) &&
	    sb_cq_attach(shaper->send_cq, shaper) &&
	    sb_cq_attach(shaper->recv_cq, shaper))
		return shaper;
	error = errno;
	dismantle(shaper);
	errno = error;
	return NULL;
}

static bool can_split(const struct sb_qp *qp, struct cause *cause)
{
	if (sb_context_inherited(qp->context))
		return refuse(cause, "the device was opened before fork()");
	if (qp->wanted.pin || qp->wanted.rate_cap_mbit ||
	    qp->granted.rate_cap_mbit)
		return refuse(
			cause,
			"lanes would get around the QP's pin or rate cap");
	if (!sb_cq_find(qp->ibv->send_cq) || !sb_batch_understands(qp))
		return refuse(
			cause,
			"the QP uses verbs that the Shaper does not know");
	return true;
}

static bool connect_shaper(struct sb_qp *qp, const struct ibv_gid_entry *source,
			   struct cause *cause)
{
	struct sb_shaper *shaper = qp->shaper;
	struct ibv_qp_init_attr init = {};
	struct ibv_qp_attr attr = {};
	bool begun;

	errno = qp->context->real.query_qp(qp->ibv, &attr,
					   IBV_QP_CAP | IBV_QP_ACCESS_FLAGS |
						   IBV_QP_PKEY_INDEX |
						   IBV_QP_PORT,
					   &init);
	if (errno)
		return refuse(cause, "cannot query the QP: %m");
	shaper = shaper ?: create(qp, &init);
	if (!shaper)
		return refuse(cause, "cannot set up lanes: %m");
	qp->shaper = shaper;
	sb_context_wrap_data_path(qp->context);
	sb_batch_wrap(shaper);

	attr.ah_attr = qp->path.ah_attr;
	attr.path_mtu = qp->path.path_mtu;
	attr.dest_qp_num = qp->path.dest_qp_num;
	pthread_mutex_lock(&shaper->control);
	pthread_mutex_lock(&shaper->lock);
	shaper->attr = attr;
	shaper->policy = qp->granted;
	shaper->threshold = qp->wanted.split_min_bytes ?: DEFAULT_THRESHOLD;
	shaper->given_up = false;
	pthread_mutex_unlock(&shaper->lock);
	begun = sb_meeting_begin(shaper, source, cause);
	if (!begun)
		stop(shaper);
	pthread_mutex_unlock(&shaper->control);
	return begun;
}

void sb_shaper_connect(struct sb_qp *qp, const struct ibv_gid_entry *source)
{
	struct cause cause;

	if (can_split(qp, &cause) && connect_shaper(qp, source, &cause))
		return;
	sb_say_unsplit("%s", cause.text);
	qp->granted.comp_mask &= ~SEQBALANCEDV_POLICY_SPLIT;
	qp->granted.split = 0;
}
