// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "states.h"

#include "backlog.h"
#include "batch.h"
#include "lanes.h"
#include "progress.h"
#include "report.h"

void sb_shaper_found_failed(struct sb_shaper *shaper)
{
	int cancel_state = sb_cancel_off();

	if (!sb_context_inherited(shaper->context)) {
		pthread_mutex_lock(&shaper->setup_lock);
		sb_progress_check_state(shaper);
		pthread_mutex_unlock(&shaper->setup_lock);
	}
	sb_cancel_restore(cancel_state);
}

void sb_shaper_renounce(struct sb_shaper *shaper, const char *why)
{
	int cancel_state = sb_cancel_off();

	if (!sb_context_inherited(shaper->context)) {
		pthread_mutex_lock(&shaper->setup_lock);
		sb_lanes_refuse(shaper);
		pthread_mutex_unlock(&shaper->setup_lock);
		pthread_mutex_lock(&shaper->lock);
		sb_report_give_up(shaper, "%s", why);
		pthread_mutex_unlock(&shaper->lock);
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
		sb_shaper_wake_setup(shaper);
	pthread_mutex_unlock(&shaper->lock);
	sb_cancel_restore(cancel_state);
}

/* Needs the lock. */
static void forget_requests(struct sb_shaper *shaper)
{
	if (sb_history_awaits(&shaper->history) || shaper->stale_sends)
		shaper->stale_sends = sb_cq_mark(shaper->send_cq);
	shaper->stale_receives = sb_cq_mark(shaper->recv_cq);
	sb_backlog_discard(shaper);
	sb_history_clear(&shaper->history);
	shaper->turn = (struct sb_turn){};
	shaper->timeout = 0;
	shaper->retry_count = 0;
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
	if (sb_cq_drained_since(shaper->send_cq, shaper->stale_sends))
		shaper->stale_sends = 0;
	else
		sb_report_give_up(shaper,
				  "the CQ was not emptied after a reset");
	shaper->sending = true;
}

static void follow_state(struct sb_shaper *shaper,
			 const struct ibv_qp_attr *attr, int mask)
{
	if (attr->qp_state == IBV_QPS_ERR || attr->qp_state == IBV_QPS_RESET) {
		pthread_mutex_lock(&shaper->setup_lock);
		sb_progress_stop(shaper);
		pthread_mutex_unlock(&shaper->setup_lock);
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
	pthread_mutex_lock(&shaper->setup_lock);
	if (shaper->rights & ~SB_RIGHT_IMMEDIATE & ~sb_rights_of(access))
		sb_lanes_refuse(shaper);
	pthread_mutex_unlock(&shaper->setup_lock);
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

void sb_shaper_set_dying(struct sb_shaper *shaper, bool dying)
{
	pthread_mutex_lock(&shaper->lock);
	shaper->dying = dying;
	pthread_mutex_unlock(&shaper->lock);
	set_paused(shaper, dying);
}
