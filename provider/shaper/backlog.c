// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Nothing orders one QP against another. So only the first request has a body on
 * the lanes, and only once every earlier request has completed on the
 * application's QP. Its tail, and all that follows, goes when the body has been
 * acknowledged. A WRITE for which we cannot tell that its turn has come goes
 * whole, and the QP keeps it in order.
 */
#include "backlog.h"

#include <stdlib.h>

#include "chunks.h"
#include "cq.h"
#include "report.h"
#include "say.h"

/* Protocols that poll memory watch up to a few cache lines at a message's end. */
#define TAIL_BYTES 256
/* From the first large WRITE: for a sign of the peer's shim, and then for lanes. */
#define SILENT_GRACE (20 * MILLISECOND)
#define GRACE SECOND
#define MIN_PATIENCE (10 * MILLISECOND)
#define MAX_PATIENCE (4 * SECOND)
#define MAX_SKIPS 1024
#define FULL_QUEUE_RETRY MILLISECOND
/* A lane may retry for ever. This outlasts two of the 4 s timeouts that are common. */
#define MAX_SETTLING (10 * SECOND)

static bool is_large(const struct sb_shaper *shaper,
		     const struct ibv_send_wr *wr)
{
	return wr->opcode == IBV_WR_RDMA_WRITE && shaper->threshold &&
	       sb_wr_length(wr) >= shaper->threshold && shaper->sending &&
	       sb_wr_can_wait(wr, &shaper->init.cap) &&
	       !(wr->send_flags & IBV_SEND_INLINE);
}

bool sb_backlog_needed(const struct sb_shaper *shaper,
		       const struct ibv_send_wr *wr)
{
	return shaper->backlog.count ||
	       (!shaper->given_up && is_large(shaper, wr));
}

static enum sb_fate fate_of(const struct ibv_send_wr *wr, bool large)
{
	if (large)
		return SB_FATE_NO_LANES;
	if (wr->opcode == IBV_WR_RDMA_READ)
		return SB_FATE_READ;
	return wr->opcode == IBV_WR_RDMA_WRITE ? SB_FATE_SHORT : SB_FATE_OTHER;
}

void sb_backlog_bypassed(struct sb_shaper *shaper, const struct ibv_send_wr *wr)
{
	struct sb_footprint footprint = sb_footprint_of(&shaper->history, wr);
	bool large = shaper->given_up && is_large(shaper, wr);

	sb_history_add(&shaper->history, footprint);
	shaper->bytes[fate_of(wr, large)] += footprint.length;
	if (large)
		sb_report_unsplit(shaper);
}

/* Posted requests count only if polling can make them go away. */
uint32_t sb_backlog_room(const struct sb_shaper *shaper)
{
	const struct sb_history *history = &shaper->history;
	uint32_t used = shaper->backlog.count;

	if (history->signalled)
		used += sb_history_count(history);
	return history->depth - MIN(used, history->depth);
}

void sb_backlog_add(struct sb_shaper *shaper, struct sb_request *request)
{
	struct sb_backlog *backlog = &shaper->backlog;

	request->large = is_large(shaper, &request->wr);
	request->fate = fate_of(&request->wr, request->large);
	request->body = request->large ? request->length - TAIL_BYTES : 0;
	TAILQ_INSERT_TAIL(&backlog->requests, request, link);
	backlog->count++;
}

/* What has not been issued joins the tail. */
static void cut_body(struct sb_backlog *backlog, struct sb_request *request)
{
	request->body = request->issued;
	backlog->patient_until = 0;
}

static bool wait_until(struct sb_shaper *shaper, uint64_t deadline)
{
	if (sb_now() >= deadline)
		return false;
	sb_engine_schedule(&shaper->task, deadline);
	return true;
}

/* The first WRITE never waits. Others may, while they would be behind it anyway. */
static bool waits_for_lanes(struct sb_shaper *shaper)
{
	struct sb_backlog *backlog = &shaper->backlog;

	if (!backlog->first_miss) {
		backlog->first_miss = sb_now();
		return false;
	}
	return !shaper->given_up && shaper->history.signalled &&
	       wait_until(shaper,
			  backlog->first_miss +
				  (shaper->peer_heard ? GRACE : SILENT_GRACE));
}

/*
 * A few times what the earlier requests should take, and what this one would take
 * whole. With a completion channel, an application that is not polling is likely
 * asleep.
 */
static uint64_t patience(const struct sb_shaper *shaper, uint64_t rate)
{
	uint64_t bytes = sb_history_bytes(&shaper->history) +
			 TAILQ_FIRST(&shaper->backlog.requests)->length;
	double expected =
		(double)bytes * SECOND / rate + sb_chunks_round_trip(shaper);

	return MIN(MIN_PATIENCE +
			   expected * (shaper->ibv->send_cq->channel ? 8 : 2),
		   MAX_PATIENCE);
}

/* It need not poll at all, so the wait has an end, and grows rare if it fails. */
static bool waits_for_turn(struct sb_shaper *shaper, uint64_t rate)
{
	struct sb_backlog *backlog = &shaper->backlog;

	if (!sb_history_ends_signalled(&shaper->history)) {
		sb_say_once("WRITEs behind unsignalled requests go unsplit");
		return false;
	}
	if (!backlog->patient_until && backlog->skips) {
		backlog->skips--;
		return false;
	}
	if (!backlog->patient_until ||
	    (sb_now() >= backlog->patient_until &&
	     sb_cq_drained_since(shaper->send_cq, backlog->patience_mark))) {
		backlog->patient_until = sb_now() + patience(shaper, rate);
		backlog->patience_mark = sb_cq_mark(shaper->send_cq);
	}
	if (wait_until(shaper, backlog->patient_until))
		return true;
	backlog->skips = backlog->next_skips;
	backlog->next_skips = MIN(2 * backlog->next_skips + 1, MAX_SKIPS);
	return false;
}

/* Issues the body, or cuts it short, as far as it need not wait. */
static void issue(struct sb_shaper *shaper, struct sb_request *request)
{
	struct sb_backlog *backlog = &shaper->backlog;
	uint64_t rate;

	if (request->issued == request->body)
		return;
	rate = sb_chunks_lane_rate(shaper);
	if (!rate || !sb_history_is_empty(&shaper->history)) {
		if (rate ? waits_for_turn(shaper, rate) :
			   waits_for_lanes(shaper))
			return;
		if (rate)
			request->fate =
				sb_history_ends_signalled(&shaper->history) ?
					SB_FATE_NOT_POLLED :
					SB_FATE_UNSIGNALLED;
		cut_body(backlog, request);
		return;
	}
	if (backlog->patient_until)
		backlog->next_skips /= 2;
	backlog->patient_until = 0;

	if (!request->issued && sb_shaper_has_failed(shaper))
		cut_body(backlog, request);
	while (request->issued < request->body &&
	       sb_chunks_send(shaper, request))
		;
}

/* The fence: neither a tail nor anything after it may pass the body. */
static bool body_has_landed(const struct sb_shaper *shaper,
			    const struct sb_request *request)
{
	return request->issued == request->body && !shaper->lanes.chunk_count;
}

static void count_write(struct sb_shaper *shaper, struct sb_request *request)
{
	if (request->large && request->body) {
		shaper->stats.split_writes++;
		request->fate = SB_FATE_SPLIT;
	} else if (request->large && shaper->sending) {
		sb_report_unsplit(shaper);
	}
	request->large = false;
}

/* Returns false if the request has to stay. */
static bool post_tail(struct sb_shaper *shaper, struct sb_request *request)
{
	struct sb_footprint footprint;
	struct ibv_send_wr *bad;
	int error;

	count_write(shaper, request);
	sb_request_drop_body(request);
	error = sb_real(shaper)->post_send(shaper->ibv, &request->wr, &bad);
	/* Some drivers give it a sign. */
	if (abs(error) == ENOMEM) {
		sb_engine_schedule(&shaper->task, sb_now() + FULL_QUEUE_RETRY);
		return false;
	}
	if (error && shaper->sending) {
		/* It has been accepted, so only a completion can refuse it now. */
		request->wr =
			(struct ibv_send_wr){ .wr_id = request->wr.wr_id,
					      .opcode = IBV_WR_RDMA_WRITE };
		shaper->failure = IBV_WC_LOC_QP_OP_ERR;
		sb_engine_schedule(&shaper->task, sb_now());
		return false;
	}
	footprint = sb_footprint_of(&shaper->history, &request->wr);
	footprint.length = request->length;
	shaper->bytes[request->fate] += request->length;
	sb_history_add(&shaper->history, footprint);
	return true;
}

/* A failed chunk leaves a hole in a body, until the engine has dealt with that. */
static bool is_held(const struct sb_shaper *shaper)
{
	return shaper->pauses || shaper->failure || shaper->lanes.broken;
}

void sb_backlog_advance(struct sb_shaper *shaper)
{
	struct sb_backlog *backlog = &shaper->backlog;

	while (backlog->count && !is_held(shaper)) {
		struct sb_request *first = TAILQ_FIRST(&backlog->requests);

		issue(shaper, first);
		if (is_held(shaper) || !body_has_landed(shaper, first) ||
		    !post_tail(shaper, first))
			return;
		TAILQ_REMOVE(&backlog->requests, first, link);
		free(first);
		if (!--backlog->count)
			pthread_cond_broadcast(&backlog->emptied);
	}
}

int sb_backlog_settle(struct sb_shaper *shaper)
{
	struct sb_backlog *backlog = &shaper->backlog;
	uint64_t due = sb_now() + MAX_SETTLING;
	struct timespec deadline = { due / SECOND, due % SECOND };
	struct sb_request *request;

	TAILQ_FOREACH(request, &backlog->requests, link)
		cut_body(backlog, request);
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
		request->body = 0;
		request->issued = 0;
	}
	shaper->backlog.patient_until = 0;
}

void sb_backlog_discard(struct sb_shaper *shaper)
{
	struct sb_backlog *backlog = &shaper->backlog;

	sb_backlog_unsplit(shaper);
	sb_requests_free(&backlog->requests);
	backlog->count = 0;
	backlog->first_miss = 0;
	pthread_cond_broadcast(&backlog->emptied);
}
