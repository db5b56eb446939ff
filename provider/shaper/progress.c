// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "progress.h"

#include "backlog.h"
#include "chunks.h"
#include "cq.h"
#include "lanes.h"
#include "meeting.h"
#include "report.h"

/* A QP that only takes WRITEs can fail without any completion. */
#define STATE_CHECK_INTERVAL SECOND

/* Lanes go first: the application may reuse a buffer once it is flushed. */
void sb_progress_stop(struct sb_shaper *shaper)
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

static void stop_failed(struct sb_shaper *shaper)
{
	sb_report_small_mtu(shaper, sb_meeting_path_mtu(&shaper->meeting));
	sb_progress_stop(shaper);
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

void sb_progress_check_state(struct sb_shaper *shaper)
{
	bool failed;

	pthread_mutex_lock(&shaper->lock);
	failed = shaper->threshold && !shaper->pauses &&
		 sb_shaper_has_failed(shaper);
	pthread_mutex_unlock(&shaper->lock);
	if (failed)
		stop_failed(shaper);
}

static void guard_inbound_lanes(struct sb_shaper *shaper)
{
	if (!shaper->in[0])
		return;
	if (sb_now() >= shaper->check_at) {
		shaper->check_at = sb_now() + STATE_CHECK_INTERVAL;
		sb_progress_check_state(shaper);
	}
	sb_engine_schedule(&shaper->task, shaper->check_at);
}

static void fail_qp(struct sb_shaper *shaper)
{
	struct sb_request *culprit = TAILQ_FIRST(&shaper->backlog.requests);
	struct ibv_qp_attr error = { .qp_state = IBV_QPS_ERR };

	if (culprit)
		sb_blame_assign(sb_cq_blames(shaper->send_cq),
				&culprit->wr.wr_id, shaper->failure);
	sb_real(shaper)->modify_qp(shaper->ibv, &error, IBV_QP_STATE);
}

void sb_progress_run(struct sb_task *task)
{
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
	if (fails)
		fail_qp(shaper);
	pthread_mutex_unlock(&shaper->lock);

	if (fails)
		stop_failed(shaper);
	sb_meeting_continue(shaper);
	sb_lanes_attach(shaper);
	guard_inbound_lanes(shaper);
	pthread_mutex_unlock(&shaper->control);
}

static void observe_error(struct sb_shaper *shaper)
{
	pthread_mutex_lock(&shaper->control);
	/* The completion may be from before a reset. */
	sb_progress_check_state(shaper);
	pthread_mutex_unlock(&shaper->control);
}

void sb_progress_observe(struct sb_shaper *shaper, struct ibv_wc *wc)
{
	const struct sb_footprint *done;

	if (wc->status != IBV_WC_SUCCESS)
		return observe_error(shaper);

	pthread_mutex_lock(&shaper->lock);
	done = sb_history_retire(&shaper->history);
	/* Providers that give a WRITE's length have seen only its tail. */
	if (done && done->wr_id == wc->wr_id && done->tail == wc->byte_len)
		wc->byte_len = done->length;
	sb_backlog_advance(shaper);
	pthread_mutex_unlock(&shaper->lock);
}
