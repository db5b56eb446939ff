// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "life.h"

#include <stdlib.h>

#include "backlog.h"
#include "batch.h"
#include "channel.h"
#include "cq.h"
#include "lanes.h"
#include "meeting.h"
#include "progress.h"
#include "quota.h"
#include "report.h"
#include "say.h"

#define DEFAULT_THRESHOLD (256 * KIB)

void sb_shaper_found_failed(struct sb_shaper *shaper)
{
	int cancel_state = sb_cancel_off();

	if (!sb_context_inherited(shaper->context)) {
		pthread_mutex_lock(&shaper->control);
		sb_progress_check_state(shaper);
		pthread_mutex_unlock(&shaper->control);
	}
	sb_cancel_restore(cancel_state);
}

/* Nothing is posted to the QP while it is paused. */
static void set_paused(struct sb_shaper *shaper, bool pause)
{
	int cancel_state = sb_cancel_off();

	pthread_mutex_lock(&shaper->lock);
	shaper->pauses += pause ? 1 : -1;
	sb_backlog_advance(shaper);
	if (!pause && shaper->failure)
		sb_engine_schedule(&shaper->task, sb_now());
	pthread_mutex_unlock(&shaper->lock);
	sb_cancel_restore(cancel_state);
}

/* Needs the lock. */
static void forget_requests(struct sb_shaper *shaper)
{
	const struct sb_history *history = &shaper->history;

	if (history->signalled || history->overwritten || shaper->stale_mark)
		shaper->stale_mark = sb_cq_mark(shaper->send_cq);
	sb_backlog_discard(shaper);
	sb_history_clear(&shaper->history);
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
		sb_report_give_up(shaper,
				  "the CQ was not emptied after a reset");
	shaper->sending = true;
	sb_engine_schedule(&shaper->task, sb_now());
}

static void follow_state(struct sb_shaper *shaper,
			 const struct ibv_qp_attr *attr, int mask)
{
	if (attr->qp_state == IBV_QPS_ERR || attr->qp_state == IBV_QPS_RESET) {
		pthread_mutex_lock(&shaper->control);
		sb_progress_stop(shaper);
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

static int modify(struct sb_shaper *shaper, struct ibv_qp_attr *attr, int mask)
{
	int error;

	if (mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_SQD) {
		pthread_mutex_lock(&shaper->lock);
		error = sb_backlog_settle(shaper);
		pthread_mutex_unlock(&shaper->lock);
		if (error)
			return error;
	}

	set_paused(shaper, true);
	error = sb_real(shaper)->modify_qp(shaper->ibv, attr, mask);
	sb_batch_wrap(shaper);
	if (!error && mask & IBV_QP_STATE)
		follow_state(shaper, attr, mask);
	if (!error && mask & IBV_QP_ACCESS_FLAGS)
		follow_access(shaper, attr->qp_access_flags);
	set_paused(shaper, false);
	return error;
}

int sb_shaper_modify(struct sb_shaper *shaper, struct ibv_qp_attr *attr,
		     int mask)
{
	int cancel_state, error;

	if (sb_context_inherited(shaper->context))
		return sb_real(shaper)->modify_qp(shaper->ibv, attr, mask);
	cancel_state = sb_cancel_off();
	error = modify(shaper, attr, mask);
	sb_cancel_restore(cancel_state);
	return error;
}

static bool attach_cqs(struct sb_shaper *shaper)
{
	return sb_cq_attach(shaper->send_cq, shaper) &&
	       sb_cq_attach(shaper->recv_cq, shaper);
}

static void detach_cqs(struct sb_shaper *shaper)
{
	sb_cq_detach(shaper->send_cq, shaper);
	sb_cq_detach(shaper->recv_cq, shaper);
}

/*
 * A new QP may get this one's number before the provider has returned. If the QP
 * stays, a completion that we have missed only makes WRITEs go whole.
 */
int sb_shaper_destroy_qp(struct sb_shaper *shaper)
{
	int error;

	if (sb_context_inherited(shaper->context))
		return sb_real(shaper)->destroy_qp(shaper->ibv);
	set_paused(shaper, true);
	detach_cqs(shaper);
	error = sb_real(shaper)->destroy_qp(shaper->ibv);
	if (error) {
		attach_cqs(shaper);
		set_paused(shaper, false);
	}
	return error;
}

static void dismantle(struct sb_shaper *shaper)
{
	detach_cqs(shaper);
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
	int cancel_state = sb_cancel_off();

	if (!sb_context_inherited(shaper->context))
		dismantle(shaper);
	sb_cancel_restore(cancel_state);
}

static struct sb_shaper *create(struct sb_qp *qp,
				const struct ibv_qp_init_attr *init)
{
	struct sb_shaper *shaper = calloc(1, sizeof(*shaper));
	int error;

	if (!shaper)
		return NULL;
	shaper->task.run = sb_progress_run;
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
	if (shaper->lane_cq && (!qp->send_ops || sb_batch_create(shaper)) &&
	    sb_history_init(&shaper->history, init->cap.max_send_wr,
			    qp->signal_all) &&
	    attach_cqs(shaper))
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
		return refuse(cause, "the QP has a pin or a rate cap");
	if (!sb_cq_find(qp->ibv->send_cq) || !sb_batch_understands(qp))
		return refuse(cause, "the QP uses verbs that we do not know");
	if (sb_quota_applies(qp->ibv->context->device->name))
		return refuse(cause, "an RDMA cgroup limits hca_object");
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
	shaper->peer_heard = false;
	pthread_mutex_unlock(&shaper->lock);
	begun = sb_meeting_begin(shaper, source, cause);
	if (!begun)
		sb_progress_stop(shaper);
	pthread_mutex_unlock(&shaper->control);
	return begun;
}

/* MPI connects one such QP in each process. Its packets never leave the host. */
static bool is_own_peer(const struct sb_qp *qp,
			const struct ibv_gid_entry *source)
{
	return qp->path.dest_qp_num == qp->ibv->qp_num &&
	       !memcmp(&source->gid, &qp->path.ah_attr.grh.dgid,
		       sizeof(source->gid));
}

void sb_shaper_connect(struct sb_qp *qp, const struct ibv_gid_entry *source)
{
	int cancel_state = sb_cancel_off();
	bool needless = is_own_peer(qp, source);
	struct cause cause;

	if (needless || !can_split(qp, &cause) ||
	    !connect_shaper(qp, source, &cause)) {
		if (!needless)
			sb_say_unsplit("%s", cause.text);
		qp->granted.comp_mask &= ~SEQBALANCEDV_POLICY_SPLIT;
		qp->granted.split = 0;
	}
	sb_cancel_restore(cancel_state);
}
