// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "chunks.h"

#include <stdlib.h>

#include "base/say.h"
#include "control.h"
#include "lengths.h"
#include "report.h"

#define MAX_FAILED_PROBES 3
/* A chunk may bring a length with it, and need a proof. */
#define PLACES_PER_CHUNK 3

uint64_t sb_chunks_lane_rate(const struct sb_shaper *shaper)
{
	const struct sb_lane *lane;
	uint64_t sum = 0, count = 0;

	sb_for_each_lane(lane, &shaper->lanes) {
		if (lane->state == SB_LANE_LIVE) {
			sum += lane->pace.rate;
			count++;
		}
	}
	return count && !shaper->given_up ? sum / count : 0;
}

uint64_t sb_chunks_round_trip(const struct sb_shaper *shaper)
{
	uint64_t shortest = UINT64_MAX;
	const struct sb_lane *lane;

	sb_for_each_lane(lane, &shaper->lanes)
		if (lane->state == SB_LANE_LIVE)
			shortest = MIN(shortest, lane->pace.round_trip);
	return shortest;
}

/*
 * The lane with room that would finish a chunk first. A slow one gets none if the
 * others would finish all that is @left before it did. @length is cut to its size.
 */
static struct sb_lane *choose_lane(struct sb_lanes *lanes, bool cuts,
				   uint64_t left, uint32_t *length)
{
	uint64_t soonest = UINT64_MAX, chosen_finish = UINT64_MAX, rate = 1;
	struct sb_lane *lane, *chosen = NULL;
	uint32_t most = *length;
	uint64_t now = sb_now();

	sb_for_each_lane(lane, lanes)
		rate += lane->state == SB_LANE_LIVE ? lane->pace.rate : 0;
	sb_for_each_lane(lane, lanes) {
		const struct sb_pace *pace = &lane->pace;
		uint64_t finish;
		uint32_t chunk;

		if (lane->state != SB_LANE_LIVE)
			continue;
		chunk = cuts ? sb_pace_chunk(pace, left, rate) : most;
		finish = sb_pace_is_stale(pace, now) ?
				 0 :
				 sb_pace_finish(pace, chunk);
		soonest = MIN(soonest, finish);
		if (finish < chosen_finish && sb_pace_has_room(pace, chunk) &&
		    lane->chunk_count + PLACES_PER_CHUNK <= SB_LANE_DEPTH) {
			chosen = lane;
			chosen_finish = finish;
			*length = MIN(chunk, most);
		}
	}
	if (chosen_finish - soonest > (double)left * SECOND / rate)
		return NULL;
	return chosen;
}

static struct sb_chunk *chunk_at(struct sb_lane *lane, unsigned int index)
{
	return &lane->chunks[(lane->first_chunk + index) % SB_LANE_DEPTH];
}

/* What it has sent may yet land, so its requests wait until the peer has closed it. */
static void lose_lane(struct sb_shaper *shaper, struct sb_lane *lane)
{
	lane->state = SB_LANE_WANTED;
	lane->unproven = false;
	sb_shaper_wake_setup(shaper);
}

static bool post(struct sb_shaper *shaper, struct sb_lane *lane,
		 struct ibv_send_wr *wr)
{
	struct ibv_send_wr *bad;
	int error;

	wr->wr_id = (uint64_t)lane->serial << 8 | (lane - shaper->lanes.all);
	wr->send_flags = IBV_SEND_SIGNALED;
	error = sb_real(shaper)->post_send(lane->qp, wr, &bad);
	if (error) {
		sb_report_give_up(shaper, "a lane has failed: %s",
				  strerror(abs(error)));
		lose_lane(shaper, lane);
	}
	return !error;
}

/* One that cannot be posted is lost like any other. */
static bool post_chunk(struct sb_shaper *shaper, struct sb_lane *lane,
		       struct ibv_send_wr *wr, struct sb_chunk chunk)
{
	*chunk_at(lane, lane->chunk_count++) = chunk;
	chunk.request->chunks++;
	return post(shaper, lane, wr);
}

static bool send_length(struct sb_shaper *shaper, struct sb_lane *lane,
			struct sb_request *request)
{
	struct ibv_sge sge;
	struct ibv_send_wr wr = sb_lengths_request(shaper, request, &sge);

	return post_chunk(shaper, lane, &wr,
			  (struct sb_chunk){ .request = request });
}

bool sb_chunks_send(struct sb_shaper *shaper, struct sb_request *request,
		    uint64_t behind)
{
	struct ibv_sge piece = sb_request_next_piece(request);
	struct ibv_send_wr wr = {
		.sg_list = &piece,
		.num_sge = 1,
		.opcode = sb_wr_reads(&request->wr) ? IBV_WR_RDMA_READ :
						      IBV_WR_RDMA_WRITE,
		.wr.rdma = { request->wr.wr.rdma.remote_addr + request->issued,
			     request->wr.wr.rdma.rkey },
	};
	struct sb_lane *lane =
		choose_lane(&shaper->lanes,
			    request->length >= shaper->threshold,
			    request->body - request->issued + behind,
			    &piece.length);
	struct sb_chunk chunk = { request, request->issued, piece.length,
				  sb_now() };

	if (!lane)
		return false;
	if (!request->issued &&
	    request->wr.opcode == IBV_WR_RDMA_WRITE_WITH_IMM &&
	    !send_length(shaper, lane, request))
		return true;
	lane->unproven = !sb_wr_reads(&wr);
	sb_pace_sent(&lane->pace, chunk.length, chunk.sent_at);
	request->issued += chunk.length;
	post_chunk(shaper, lane, &wr, chunk);
	return true;
}

static struct ibv_send_wr scratch_request(struct sb_shaper *shaper,
					  enum ibv_wr_opcode opcode,
					  struct ibv_sge *sge, uint32_t length)
{
	*sge = sb_mailbox_part(shaper, shaper->mailbox->scratch, length);
	return sb_mailbox_request(shaper, opcode, sge,
				  offsetof(struct sb_mailbox, scratch));
}

/* A device may acknowledge a WRITE that is not in memory yet. A READ waits for it. */
void sb_chunks_prove(struct sb_shaper *shaper, struct sb_request *request)
{
	struct ibv_send_wr wr;
	struct sb_lane *lane;
	struct ibv_sge sge;

	sb_for_each_lane(lane, &shaper->lanes) {
		if (!lane->unproven)
			continue;
		lane->unproven = false;
		wr = scratch_request(shaper, IBV_WR_RDMA_READ, &sge, 1);
		post_chunk(shaper, lane, &wr,
			   (struct sb_chunk){ .request = request });
	}
}

/* A full packet each way, so that no data goes to a path that would drop it. */
void sb_chunks_probe(struct sb_shaper *shaper, struct sb_lane *lane)
{
	bool writes = shaper->control.peer_rights & SB_RIGHT_WRITE;
	uint32_t mtu = MIN(sb_shaper_mtu(shaper), SB_LARGEST_MTU);
	struct ibv_send_wr wr;
	struct ibv_sge sge;

	lane->state = SB_LANE_PROBING;
	lane->probed_at = sb_now();
	lane->probes = 1 + writes;
	wr = scratch_request(shaper, IBV_WR_RDMA_WRITE, &sge, mtu);
	if (writes && !post(shaper, lane, &wr))
		return;
	wr.opcode = IBV_WR_RDMA_READ;
	post(shaper, lane, &wr);
}

void sb_chunks_retire_lane(struct sb_shaper *shaper, struct sb_lane *lane)
{
	lane->state = SB_LANE_IDLE;
	sb_for_each_lane(lane, &shaper->lanes)
		if (lane->state != SB_LANE_IDLE)
			return;
	sb_report_give_up(shaper, "no lane reaches the peer");
}

static void end_probe(struct sb_shaper *shaper, struct sb_lane *lane,
		      bool passed, uint64_t now)
{
	if (!passed && ++lane->failed_probes < MAX_FAILED_PROBES)
		return lose_lane(shaper, lane);
	if (!passed)
		return sb_chunks_retire_lane(shaper, lane);
	if (--lane->probes)
		return;
	lane->failed_probes = 0;
	sb_pace_start(&lane->pace, now - lane->probed_at,
		      sb_chunks_lane_rate(shaper));
	lane->state = SB_LANE_LIVE;
}

static struct sb_chunk take_chunk(struct sb_lane *lane)
{
	struct sb_chunk chunk = *chunk_at(lane, 0);

	lane->first_chunk++;
	lane->chunk_count--;
	chunk.request->chunks--;
	return chunk;
}

/* A lost length or proof has offset 0, and so takes the whole body with it. */
void sb_chunks_write_off(struct sb_lane *lane)
{
	while (lane->chunk_count) {
		struct sb_chunk chunk = take_chunk(lane);
		struct sb_request *request = chunk.request;

		request->body = MIN(request->body, chunk.offset);
		request->issued = request->body;
		request->fate = SB_FATE_LOST;
	}
}

/*
 * The peer may have refused a lane what it allows the QP, as with a memory window of
 * type 2. If not, the QP is going to get the error by itself.
 */
static void fail_chunk(struct sb_shaper *shaper, struct sb_lane *lane,
		       enum ibv_wc_status status)
{
	if (status == IBV_WC_RETRY_EXC_ERR)
		sb_say_once("QP %u: a lane has timed out, and is replaced",
			    shaper->qp_num);
	else
		sb_report_give_up(shaper, "a lane has failed: %s",
				  sb_verbs.ibv_wc_status_str(status));
	lose_lane(shaper, lane);
}

void sb_chunks_reap(struct sb_shaper *shaper, const struct ibv_wc *wc,
		    uint64_t now)
{
	struct sb_lanes *lanes = &shaper->lanes;
	struct sb_lane *lane = &lanes->all[wc->wr_id & 0xff];
	struct sb_chunk chunk;

	if (!lanes->count || wc->wr_id >> 8 != lane->serial ||
	    sb_lane_is_opening(lane))
		return;
	if (lane->state == SB_LANE_PROBING)
		return end_probe(shaper, lane, !wc->status, now);
	if (!lane->chunk_count)
		return;
	if (wc->status)
		return fail_chunk(shaper, lane, wc->status);

	chunk = take_chunk(lane);
	if (!chunk.length)
		return;
	sb_pace_done(&lane->pace, chunk.length, chunk.sent_at, now);
	lanes->trial_bytes += chunk.length;
	lane->stats->bytes += chunk.length;
	lane->stats->rate_kbit = MIN(lane->pace.rate / (1000 / 8), UINT32_MAX);
}
