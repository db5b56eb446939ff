// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Nothing orders one QP against another. So a body starts only once every earlier
 * request has completed on the application's QP, unless order has been waived. If we
 * cannot tell that its turn has come, the request goes whole, and the QP keeps it in
 * order.
 */
#include "bodies.h"

#include "chunks.h"
#include "lengths.h"
#include "turn.h"
#include "waiver.h"

/* Protocols that poll memory watch up to a few cache lines at a message's end. */
#define TAIL_BYTES 256
/* No more can be in flight, so looking further would only cost time. */
#define MOST_AHEAD (SB_LANE_SLOTS * SB_LANE_DEPTH)

/* Where order is waived, lanes also take requests that are too short to cut. */
bool sb_bodies_is_large(const struct sb_shaper *shaper,
			const struct ibv_send_wr *wr)
{
	uint64_t length;

	if (!sb_wr_is_rdma(wr) || !shaper->threshold || !shaper->sending)
		return false;
	length = sb_wr_length(wr);
	if (length < shaper->threshold &&
	    (length < SB_MIN_CHUNK || shaper->policy.split_min_bytes ||
	     !sb_waiver_covers(shaper, wr)))
		return false;
	return !(wr->send_flags & IBV_SEND_INLINE) &&
	       sb_wr_can_wait(wr, &shaper->init.cap);
}

/* Nothing passes a large one that goes whole, so that it is timed alone. */
unsigned int sb_bodies_passing(const struct sb_shaper *shaper,
			       const struct sb_request *request)
{
	if (request->large && !request->body)
		return 0;
	return sb_waiver_passing(shaper, &request->wr);
}

void sb_bodies_cut(struct sb_shaper *shaper, struct sb_request *request)
{
	if (request->stage == SB_REQUEST_STARTED)
		sb_chunks_prove(shaper, request);
	else if (request == TAILQ_FIRST(&shaper->backlog.requests))
		sb_turn_end(&shaper->turn, false);
	request->body = request->issued;
	request->stage = SB_REQUEST_ISSUED;
}

static bool peer_allows(struct sb_shaper *shaper, struct sb_request *request)
{
	uint8_t rights = shaper->control.peer_rights;

	if (!(rights &
	      (sb_wr_reads(&request->wr) ? SB_RIGHT_READ : SB_RIGHT_WRITE)))
		return false;
	request->fate = SB_FATE_IMMEDIATE;
	return request->wr.opcode != IBV_WR_RDMA_WRITE_WITH_IMM ||
	       (rights & SB_RIGHT_IMMEDIATE &&
		sb_lengths_can_send(shaper, request));
}

static bool is_worth_splitting(struct sb_shaper *shaper,
			       struct sb_request *request)
{
	struct sb_prospect prospect = {
		.length = request->length,
		.lanes = shaper->policy.split,
		.round_trip = sb_chunks_round_trip(shaper),
		.overlap = 1,
	};

	if (sb_waiver_covers(shaper, &request->wr))
		prospect.overlap = shaper->backlog.count +
				   sb_history_count(&shaper->history);
	request->fate = SB_FATE_NO_GAIN;
	/* A user who names a size has decided. */
	return shaper->policy.split_min_bytes ||
	       sb_gain_splits(&shaper->gain, &prospect);
}

static void decide(struct sb_shaper *shaper, struct sb_request *request)
{
	sb_waiver_inquire(shaper, &request->wr);
	if (!peer_allows(shaper, request) ||
	    !is_worth_splitting(shaper, request))
		return sb_bodies_cut(shaper, request);
	request->body = request->length - TAIL_BYTES;
	request->stage = SB_REQUEST_WAITING;
}

/* @passing is what may overtake the backlog's earlier requests. */
static void start_in_turn(struct sb_shaper *shaper, struct sb_request *request,
			  bool is_first, unsigned int passing)
{
	unsigned int kind =
		sb_wr_reads(&request->wr) ? SB_PASS_READS : SB_PASS_WRITES;
	bool is_alone = is_first && sb_history_is_empty(&shaper->history);

	if (!is_alone &&
	    !(passing & kind & sb_history_passing(&shaper->history) &&
	      sb_waiver_holds(shaper, request))) {
		if (is_first && !sb_turn_waits(shaper, request))
			sb_bodies_cut(shaper, request);
		return;
	}
	request->fate = SB_FATE_NO_LANES;
	if (is_alone && sb_shaper_has_failed(shaper))
		return sb_bodies_cut(shaper, request);
	if (is_first) {
		sb_turn_end(&shaper->turn, true);
		sb_meter_start(&shaper->gain.split, sb_now());
	}
	request->fate = SB_FATE_SPLIT;
	request->stage = SB_REQUEST_STARTED;
}

static void do_without_lanes(struct sb_shaper *shaper,
			     struct sb_request *request)
{
	if (!shaper->lanes.wanted)
		sb_shaper_wake_setup(shaper);
	shaper->lanes.wanted = true;
	if (request->stage == SB_REQUEST_UNDECIDED &&
	    sb_turn_waits_for_lanes(shaper))
		return;
	request->fate = SB_FATE_NO_LANES;
	sb_bodies_cut(shaper, request);
}

/* @ahead is the number of requests before it in the backlog. */
static void issue(struct sb_shaper *shaper, struct sb_request *request,
		  unsigned int ahead, unsigned int passing)
{
	uint64_t behind = 0;

	if (!sb_chunks_lane_rate(shaper)) {
		if (!ahead)
			do_without_lanes(shaper, request);
		return;
	}
	if (request->stage == SB_REQUEST_UNDECIDED)
		decide(shaper, request);
	if (request->stage == SB_REQUEST_WAITING)
		start_in_turn(shaper, request, !ahead, passing);
	if (request->stage != SB_REQUEST_STARTED)
		return;

	/* A guess, which spares the lanes a common finish for each request. */
	if (sb_waiver_holds(shaper, request))
		behind = (uint64_t)(shaper->backlog.count - ahead - 1) *
			 request->length;
	while (request->issued < request->body && !shaper->given_up)
		if (!sb_chunks_send(shaper, request, behind))
			return;
	sb_bodies_cut(shaper, request);
}

void sb_bodies_issue(struct sb_shaper *shaper)
{
	unsigned int passing = SB_PASS_ALL, ahead = 0;
	struct sb_request *request;

	TAILQ_FOREACH(request, &shaper->backlog.requests, link) {
		if (request->stage != SB_REQUEST_ISSUED)
			issue(shaper, request, ahead, passing);
		passing &= sb_bodies_passing(shaper, request);
		if (request->stage != SB_REQUEST_ISSUED || !passing ||
		    ++ahead == MOST_AHEAD)
			return;
	}
}
