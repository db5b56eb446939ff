// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "progress.h"

#include <endian.h>

#include "backlog.h"
#include "chunks.h"
#include "control.h"
#include "datagram.h"
#include "lanes.h"
#include "lengths.h"
#include "meeting.h"
#include "report.h"
#include "trial.h"
#include "turn.h"
#include "waiver.h"

#define REAP_BATCH 16
/* Neither a target's QP nor a peer that owes us an answer tells us when it fails. */
#define CHECK_INTERVAL SECOND

static void hear(struct sb_shaper *shaper, const struct sb_word *word)
{
	uint32_t value = be32toh(word->value);
	struct sb_inbound *inbound;
	struct sb_lane *lane;

	if (word->lane > shaper->policy.split)
		return;
	inbound = &shaper->inbound[word->lane];
	lane = &shaper->lanes.all[word->lane];
	if (word->type == SB_WORD_OPEN) {
		inbound->wanted = true;
		inbound->peer_qpn = value;
		inbound->psn = be32toh(word->psn);
		sb_shaper_wake_setup(shaper);
	} else if (word->type == SB_WORD_OPENED && shaper->lanes.count &&
		   lane->state == SB_LANE_OFFERED) {
		lane->state = SB_LANE_ANSWERED;
		lane->peer_qpn = value;
		sb_chunks_write_off(lane);
		sb_shaper_wake_setup(shaper);
	} else if (word->type == SB_WORD_ASK) {
		sb_waiver_answer(shaper, value);
	} else if (word->type == SB_WORD_LISTED) {
		sb_control_fetch(shaper);
	}
}

/* Returns true if there may be more. */
static bool reap(struct sb_shaper *shaper)
{
	struct ibv_wc done[REAP_BATCH];
	int count = sb_real(shaper)->poll_cq(shaper->lane_cq, REAP_BATCH, done);
	uint64_t now = sb_now();
	struct sb_word word;

	for (int i = 0; i < count; i++) {
		if ((done[i].wr_id & 0xff) != SB_CONTROL_ID)
			sb_chunks_reap(shaper, &done[i], now);
		else if (sb_control_reap(shaper, &done[i], &word))
			hear(shaper, &word);
	}
	if (count > 0 && !shaper->given_up &&
	    sb_trial_step(&shaper->lanes, now))
		sb_shaper_wake_setup(shaper);
	return count == REAP_BATCH;
}

void sb_progress_traffic(struct sb_task *task)
{
	struct sb_shaper *shaper = sb_shaper_of(task, traffic);

	pthread_mutex_lock(&shaper->lock);
	while (shaper->control.qp && reap(shaper))
		;
	sb_backlog_advance(shaper);
	pthread_mutex_unlock(&shaper->lock);
}

/* Lanes go first: the application may reuse a buffer once it is flushed. */
void sb_progress_stop(struct sb_shaper *shaper)
{
	pthread_mutex_lock(&shaper->lock);
	shaper->sending = false;
	shaper->pauses++;
	pthread_mutex_unlock(&shaper->lock);

	sb_meeting_end(shaper);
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
	sb_report_small_mtu(shaper, sb_datagram_path_mtu(&shaper->meeting));
	sb_progress_stop(shaper);
}

void sb_progress_check_state(struct sb_shaper *shaper)
{
	bool failed;

	pthread_mutex_lock(&shaper->lock);
	failed = shaper->threshold && !shaper->dying &&
		 sb_shaper_has_failed(shaper);
	pthread_mutex_unlock(&shaper->lock);
	if (failed)
		stop_failed(shaper);
}

/* Needs the lock. */
static bool awaits_closing(const struct sb_shaper *shaper)
{
	const struct sb_lane *lane;

	sb_for_each_lane(lane, &shaper->lanes)
		if (sb_lane_is_opening(lane) && lane->chunk_count)
			return true;
	return false;
}

static void check_regularly(struct sb_shaper *shaper)
{
	bool is_due = sb_now() >= shaper->check_at, is_target = false, waits;

	pthread_mutex_lock(&shaper->lock);
	for (int i = 0; i < SB_LANE_SLOTS; i++)
		is_target |= shaper->inbound[i].qp || shaper->inbound[i].wanted;
	waits = awaits_closing(shaper);
	if (waits && is_due)
		sb_control_fetch(shaper);
	pthread_mutex_unlock(&shaper->lock);
	if (!is_target && !waits)
		return;
	if (is_due) {
		shaper->check_at = sb_now() + CHECK_INTERVAL;
		sb_progress_check_state(shaper);
	}
	sb_engine_schedule(&shaper->setup, shaper->check_at);
}

/*
 * A flush does not say whether it is of a send or of a receive, which may have the
 * same wr_id. So the request goes under a random one until it is polled.
 */
static void blame_first_request(struct sb_shaper *shaper)
{
	struct sb_request *first = TAILQ_FIRST(&shaper->backlog.requests);
	struct ibv_wc flushed = { .qp_num = shaper->qp_num };
	struct ibv_wc blamed = { .status = shaper->failure };

	if (!first)
		return;
	randombytes_buf(&flushed.wr_id, sizeof(flushed.wr_id));
	blamed.wr_id = first->wr.wr_id;
	if (sb_blame_assign(&shaper->send_cq->blames, &flushed, &blamed))
		first->wr.wr_id = flushed.wr_id;
}

/* A lane cannot be closed only if the QP's own path is dead too, or its peer is. */
static bool fail_if_due(struct sb_shaper *shaper)
{
	struct ibv_qp_attr error = { .qp_state = IBV_QPS_ERR };
	bool fails;

	pthread_mutex_lock(&shaper->lock);
	if (shaper->control.failed && awaits_closing(shaper))
		shaper->failure = IBV_WC_RETRY_EXC_ERR;
	fails = shaper->failure && !shaper->pauses;
	if (fails) {
		blame_first_request(shaper);
		sb_real(shaper)->modify_qp(shaper->ibv, &error, IBV_QP_STATE);
	}
	pthread_mutex_unlock(&shaper->lock);
	return fails;
}

void sb_progress_setup(struct sb_task *task)
{
	struct sb_shaper *shaper = sb_shaper_of(task, setup);

	pthread_mutex_lock(&shaper->setup_lock);
	if (fail_if_due(shaper))
		stop_failed(shaper);
	sb_meeting_continue(shaper);
	check_regularly(shaper);
	sb_lanes_serve(shaper);
	/* Either may have given up on what a request is waiting for. */
	pthread_mutex_lock(&shaper->lock);
	sb_backlog_advance(shaper);
	pthread_mutex_unlock(&shaper->lock);
	pthread_mutex_unlock(&shaper->setup_lock);
}

/* A marker's error is that of the request behind it. */
static void observe_marker(struct sb_shaper *shaper, const struct ibv_wc *wc)
{
	struct ibv_wc behind = *wc;

	behind.wr_id = shaper->turn.marked_id;
	if (wc->status && wc->status != IBV_WC_WR_FLUSH_ERR)
		sb_blame_assign(&shaper->send_cq->blames, &behind, &behind);
	shaper->turn.marked = false;
}

void sb_progress_observe(struct sb_shaper *shaper, struct ibv_wc *wc)
{
	pthread_mutex_lock(&shaper->lock);
	if (wc->wr_id == sb_marker_id())
		observe_marker(shaper, wc);
	if (!wc->status && wc->opcode == IBV_WC_RECV_RDMA_WITH_IMM)
		sb_lengths_restore(shaper, wc);
	else if (!wc->status)
		sb_backlog_complete(shaper, wc);
	pthread_mutex_unlock(&shaper->lock);
	if (!wc->status)
		return;

	pthread_mutex_lock(&shaper->setup_lock);
	/* The completion may be from before a reset. */
	sb_progress_check_state(shaper);
	pthread_mutex_unlock(&shaper->setup_lock);
}
