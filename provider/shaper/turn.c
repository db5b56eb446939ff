// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The application need not poll at all, so every wait has an end. The times here allow
 * for its scheduler and for the peer's, and so do not depend on the links.
 */
#include "turn.h"

#include "chunks.h"

/* From the first large request: for a sign of the peer's shim, and then for lanes. */
#define SILENT_GRACE (20 * MILLISECOND)
#define GRACE SECOND
#define MIN_PATIENCE (10 * MILLISECOND)
#define MAX_PATIENCE (4 * SECOND)
#define MAX_SKIPS 1024

/* An address of ours with the top bit set, which no program counts up to or owns. */
uint64_t sb_marker_id(void)
{
	return (uintptr_t)sb_marker_id ^ UINT64_C(0xd3a9) << 48;
}

static bool wait_until(struct sb_shaper *shaper, uint64_t deadline)
{
	if (sb_now() >= deadline)
		return false;
	sb_engine_schedule(&shaper->traffic, deadline);
	return true;
}

/* The first request never waits. Others may, while they would be behind it anyway. */
bool sb_turn_waits_for_lanes(struct sb_shaper *shaper)
{
	struct sb_turn *turn = &shaper->turn;

	if (!turn->first_miss) {
		turn->first_miss = sb_now();
		return false;
	}
	return !shaper->given_up && sb_history_awaits(&shaper->history) &&
	       wait_until(shaper,
			  turn->first_miss +
				  (shaper->peer_heard ? GRACE : SILENT_GRACE));
}

/*
 * Brings a completion behind unsignalled requests. It is the start of @request, so
 * the peer allows it: no byte of a WRITE, or one of a READ, as old rxe needs.
 */
static bool post_marker(struct sb_shaper *shaper,
			const struct sb_request *request)
{
	struct ibv_sge first = sb_request_next_piece(request);
	bool reads = sb_wr_reads(&request->wr);
	struct ibv_send_wr *bad, wr = {
		.wr_id = sb_marker_id(),
		.sg_list = &first,
		.num_sge = reads,
		.opcode = reads ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_SIGNALED |
			      (request->wr.send_flags & IBV_SEND_FENCE),
		.wr = request->wr.wr,
	};

	if (shaper->turn.marked || !sb_shaper_places(shaper) ||
	    !sb_cq_borrow_entry(shaper->send_cq))
		return false;
	first.length = 1;
	if (sb_real(shaper)->post_send(shaper->ibv, &wr, &bad)) {
		shaper->send_cq->spare++;
		return false;
	}
	shaper->turn.marked = true;
	shaper->turn.marked_id = request->wr.wr_id;
	sb_history_add(&shaper->history,
		       (struct sb_footprint){ .passing = SB_PASS_ALL,
					      .signalled = true });
	return true;
}

/*
 * A few times what the earlier requests should take, and what this one would take
 * whole. With a completion channel, an application that is not polling is likely
 * asleep.
 */
static uint64_t patience(const struct sb_shaper *shaper,
			 const struct sb_request *request)
{
	double bytes = shaper->history.bytes + request->length;
	double expected = bytes * SECOND / sb_chunks_lane_rate(shaper) +
			  sb_chunks_round_trip(shaper);

	return MIN(MIN_PATIENCE +
			   expected * (shaper->ibv->send_cq->channel ? 8 : 2),
		   MAX_PATIENCE);
}

/* Waits grow rare if they fail. */
bool sb_turn_waits(struct sb_shaper *shaper, struct sb_request *request)
{
	struct sb_turn *turn = &shaper->turn;

	request->fate = SB_FATE_NOT_POLLED;
	if (!turn->patient_until && turn->skips) {
		turn->skips--;
		return false;
	}
	if (!sb_history_ends_signalled(&shaper->history) &&
	    !post_marker(shaper, request)) {
		request->fate = SB_FATE_UNSIGNALLED;
		return false;
	}
	if (!turn->patient_until ||
	    (sb_now() >= turn->patient_until &&
	     sb_cq_drained_since(shaper->send_cq, turn->patience_mark))) {
		turn->patient_until = sb_now() + patience(shaper, request);
		turn->patience_mark = sb_cq_mark(shaper->send_cq);
	}
	if (wait_until(shaper, turn->patient_until))
		return true;
	turn->skips = turn->next_skips;
	turn->next_skips = MIN(2 * turn->next_skips + 1, MAX_SKIPS);
	return false;
}

void sb_turn_end(struct sb_turn *turn, bool has_come)
{
	if (has_come && turn->patient_until)
		turn->next_skips /= 2;
	turn->patient_until = 0;
}
