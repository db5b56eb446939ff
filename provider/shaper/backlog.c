// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A tail, and all that follows it, goes to the application's QP only when the body has
 * landed. So completions, SENDs and immediates keep their order, whatever bodies do.
 */
#include "backlog.h"

#include <stdlib.h>

#include "bodies.h"
#include "control.h"
#include "report.h"
#include "waiver.h"

#define FULL_QUEUE_RETRY MILLISECOND
/* A lane may retry for hours. This outlasts two of the 4 s timeouts that are common. */
#define MAX_SETTLING (10 * SECOND)

/* A marker has taken a place in the send queue that the application may count on. */
bool sb_backlog_needed(const struct sb_shaper *shaper,
		       const struct ibv_send_wr *wr)
{
	return shaper->backlog.count || shaper->turn.marked ||
	       (!shaper->given_up && sb_bodies_is_large(shaper, wr));
}

/* What every request gets, however it goes. Returns its fate if it stays whole. */
static enum sb_fate admit(struct sb_shaper *shaper,
			  const struct ibv_send_wr *wr, uint32_t length,
			  bool large)
{
	if (!sb_wr_is_rdma(wr))
		return SB_FATE_OTHER;
	shaper->immediates.posted += wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
	if (length >= SB_MIN_CHUNK)
		sb_waiver_inquire(shaper, wr);
	return large ? SB_FATE_NO_LANES : SB_FATE_SHORT;
}

static bool is_signalled(const struct sb_shaper *shaper,
			 const struct ibv_send_wr *wr)
{
	return shaper->init.sq_sig_all || wr->send_flags & IBV_SEND_SIGNALED;
}

void sb_backlog_bypassed(struct sb_shaper *shaper, const struct ibv_send_wr *wr)
{
	bool large = shaper->given_up && sb_bodies_is_large(shaper, wr);
	struct sb_footprint footprint = {
		.bytes = sb_wr_length(wr),
		.passing = sb_waiver_passing(shaper, wr),
		.signalled = is_signalled(shaper, wr),
	};

	sb_history_add(&shaper->history, footprint);
	shaper->bytes[admit(shaper, wr, footprint.bytes, large)] +=
		footprint.bytes;
	if (large)
		sb_report_unsplit(shaper);
}

/* Posted requests count only if polling can make them go away. */
uint32_t sb_backlog_room(const struct sb_shaper *shaper)
{
	const struct sb_history *history = &shaper->history;
	uint32_t used = shaper->backlog.count, marker = shaper->turn.marked;

	if (shaper->guards_queue ||
	    history->expected - history->polled > marker)
		used += MIN(history->next - history->oldest - marker,
			    history->depth);
	return history->depth - MIN(used, history->depth);
}

void sb_backlog_add(struct sb_shaper *shaper, struct sb_request *request)
{
	struct sb_backlog *backlog = &shaper->backlog;
	const struct ibv_send_wr *wr = &request->wr;

	request->number = backlog->accepted++;
	request->immediate = shaper->immediates.posted;
	request->large = sb_bodies_is_large(shaper, wr);
	request->fate = admit(shaper, wr, request->length, request->large);
	request->stage =
		request->large ? SB_REQUEST_UNDECIDED : SB_REQUEST_ISSUED;
	TAILQ_INSERT_TAIL(&backlog->requests, request, link);
	backlog->count++;
	if (request->large && !shaper->policy.relaxed_ordering &&
	    sb_waiver_covers(shaper, wr))
		sb_control_fetch(shaper);
}

/* The fence: neither a tail nor anything after it may pass the body. */
static bool body_has_landed(const struct sb_request *request)
{
	return request->stage == SB_REQUEST_ISSUED && !request->chunks;
}

static void account(struct sb_shaper *shaper, const struct sb_request *request,
		    struct sb_footprint footprint)
{
	if (footprint.timed && !shaper->history.timed_bytes)
		sb_meter_start(&shaper->gain.whole, sb_now());
	if (request->fate == SB_FATE_SPLIT) {
		sb_meter_done(&shaper->gain.split, request->length, sb_now());
		shaper->stats.split_writes++;
	} else if (request->large && shaper->sending) {
		sb_report_unsplit(shaper);
	}
	shaper->bytes[request->fate] += request->length;
	sb_history_add(&shaper->history, footprint);
}

/* Returns false if the request has to stay. */
static bool post_tail(struct sb_shaper *shaper, struct sb_request *request)
{
	struct sb_footprint footprint = {
		.bytes = request->length - request->body,
		.passing = sb_bodies_passing(shaper, request),
		.signalled = is_signalled(shaper, &request->wr),
		.timed = request->large && !request->body,
	};
	struct ibv_send_wr *bad, tail = request->wr;
	struct ibv_sge list[MAX(tail.num_sge, 1)];
	int error;

	sb_request_tail(request, &tail, list);
	error = sb_shaper_places(shaper) ?
			sb_real(shaper)->post_send(shaper->ibv, &tail, &bad) :
			ENOMEM;
	/* Some drivers give it a sign. */
	if (abs(error) == ENOMEM) {
		sb_engine_schedule(&shaper->traffic,
				   sb_now() + FULL_QUEUE_RETRY);
		return false;
	}
	if (error && shaper->sending) {
		/* It has been accepted, so only a completion can refuse it now. */
		request->wr =
			(struct ibv_send_wr){ .wr_id = request->wr.wr_id,
					      .opcode = IBV_WR_RDMA_WRITE };
		shaper->failure = IBV_WC_LOC_QP_OP_ERR;
		sb_shaper_wake_setup(shaper);
		return false;
	}
	request->completion = shaper->history.expected;
	account(shaper, request, footprint);
	return true;
}

static bool release_first(struct sb_shaper *shaper)
{
	struct sb_backlog *backlog = &shaper->backlog;
	struct sb_request *first = TAILQ_FIRST(&backlog->requests);

	if (!first || !body_has_landed(first) || !post_tail(shaper, first))
		return false;
	TAILQ_REMOVE(&backlog->requests, first, link);
	if (first->body && is_signalled(shaper, &first->wr))
		TAILQ_INSERT_TAIL(&backlog->cut, first, link);
	else
		free(first);
	if (!--backlog->count)
		pthread_cond_broadcast(&backlog->emptied);
	return true;
}

void sb_backlog_advance(struct sb_shaper *shaper)
{
	while (shaper->backlog.count && !shaper->pauses && !shaper->failure) {
		sb_bodies_issue(shaper);
		if (!release_first(shaper))
			return;
		while (release_first(shaper))
			;
	}
}

void sb_backlog_complete(struct sb_shaper *shaper, struct ibv_wc *wc)
{
	struct sb_request *cut = TAILQ_FIRST(&shaper->backlog.cut);
	struct sb_history *history = &shaper->history;
	uint64_t timed_bytes = history->timed_bytes;

	if (cut && cut->completion == history->polled) {
		/* A provider that gives a length has seen only the tail. */
		if (wc->byte_len == cut->length - cut->body)
			wc->byte_len = cut->length;
		TAILQ_REMOVE(&shaper->backlog.cut, cut, link);
		free(cut);
	}
	sb_history_retire(history);
	if (history->timed_bytes < timed_bytes)
		sb_meter_done(&shaper->gain.whole,
			      timed_bytes - history->timed_bytes, sb_now());
	sb_backlog_advance(shaper);
}

int sb_backlog_settle(struct sb_shaper *shaper)
{
	struct sb_backlog *backlog = &shaper->backlog;
	uint64_t due = sb_now() + MAX_SETTLING;
	struct timespec deadline = { due / SECOND, due % SECOND };
	struct sb_request *request;

	TAILQ_FOREACH(request, &backlog->requests, link)
		sb_bodies_cut(shaper, request);
	sb_backlog_advance(shaper);
	while (backlog->count && sb_now() < due)
		pthread_cond_clockwait(&backlog->emptied, &shaper->lock,
				       CLOCK_MONOTONIC, &deadline);
	return backlog->count ? EAGAIN : 0;
}

void sb_backlog_unsplit(struct sb_shaper *shaper)
{
	struct sb_request *request;

	TAILQ_FOREACH(request, &shaper->backlog.requests, link) {
		request->stage = SB_REQUEST_ISSUED;
		request->fate =
			request->large ? SB_FATE_NO_LANES : request->fate;
		request->body = 0;
		request->issued = 0;
		request->chunks = 0;
	}
}

void sb_backlog_discard(struct sb_shaper *shaper)
{
	struct sb_backlog *backlog = &shaper->backlog;

	sb_requests_free(&backlog->requests);
	sb_requests_free(&backlog->cut);
	backlog->count = 0;
	pthread_cond_broadcast(&backlog->emptied);
}
