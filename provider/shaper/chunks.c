// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "chunks.h"

#include <stdlib.h>

#include "labels.h"
#include "report.h"
#include "say.h"
#include "trials.h"

#define MAX_FAILED_PROBES 3
/* The module may move a lane to a longer path without our knowing. */
#define STEERED_SLACK (12 * MILLISECOND)
#define REAP_BATCH 16
/* rxe's window. It takes an ACK from beyond a chunk only if it has sent all of that. */
#define MOST_PACKETS 128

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
	return count && !shaper->lanes.broken ? sum / count : 0;
}

uint64_t sb_chunks_round_trip(const struct sb_shaper *shaper)
{
	const struct sb_lane *lane;
	uint64_t longest = 0;

	sb_for_each_lane(lane, &shaper->lanes)
		if (lane->state == SB_LANE_LIVE)
			longest = MAX(longest, lane->pace.min_latency);
	return longest;
}

/*
 * The lane with room that would finish a chunk first. A slow one gets none if
 * the others would finish all that is left before it did.
 */
static struct sb_lane *choose_lane(struct sb_shaper *shaper, uint32_t share,
				   uint32_t unissued, uint64_t now)
{
	uint64_t slack = shaper->lanes.steered ? STEERED_SLACK : 0;
	uint64_t soonest = UINT64_MAX, chosen_finish = UINT64_MAX, rate = 1;
	struct sb_lane *lane, *chosen = NULL;

	sb_for_each_lane(lane, &shaper->lanes) {
		const struct sb_pace *pace = &lane->pace;
		uint64_t finish;

		if (lane->state != SB_LANE_LIVE)
			continue;
		if (sb_pace_is_stale(pace, now))
			return lane;
		finish = sb_pace_finish(pace, sb_pace_chunk(pace, share));
		soonest = MIN(soonest, finish);
		rate += pace->rate;
		if (finish < chosen_finish && sb_pace_has_room(pace, slack) &&
		    lane->chunk_count < SB_LANE_DEPTH) {
			chosen = lane;
			chosen_finish = finish;
		}
	}
	if (chosen_finish - soonest > (double)unissued * SECOND / rate)
		return NULL;
	return chosen;
}

static struct sb_chunk *chunk_at(struct sb_lane *lane, unsigned int index)
{
	return &lane->chunks[(lane->first_chunk + index) % SB_LANE_DEPTH];
}

static int post(struct sb_shaper *shaper, struct sb_lane *lane,
		struct sb_chunk *chunk)
{
	struct ibv_send_wr *bad, wr = {
		.wr_id = lane - shaper->lanes.out,
		.sg_list = &chunk->piece,
		.num_sge = !!chunk->piece.length,
		.opcode = IBV_WR_RDMA_WRITE,
		.wr.rdma = { chunk->address, chunk->rkey },
	};

	return sb_real(shaper)->post_send(lane->qp, &wr, &bad);
}

static void break_lanes(struct sb_shaper *shaper, const char *cause)
{
	shaper->lanes.broken = true;
	sb_report_give_up(shaper, "a lane has failed: %s", cause);
	sb_engine_schedule(&shaper->task, sb_now());
}

bool sb_chunks_send(struct sb_shaper *shaper, struct sb_request *request)
{
	uint32_t share = request->body / shaper->lanes.count;
	uint32_t mtu = 128U << shaper->attr.path_mtu;
	struct sb_chunk chunk = {
		.sent_at = sb_now(),
		.piece = sb_request_next_piece(request),
		.address = request->wr.wr.rdma.remote_addr + request->issued,
		.rkey = request->wr.wr.rdma.rkey,
	};
	struct sb_lane *lane =
		choose_lane(shaper, share, request->body - request->issued,
			    chunk.sent_at);
	uint32_t length;
	int error;

	if (!lane)
		return false;
	length = MIN(chunk.piece.length, sb_pace_chunk(&lane->pace, share));
	length = MIN(length, MOST_PACKETS * mtu);
	chunk.piece.length = length;
	chunk.psn = lane->psn;

	error = post(shaper, lane, &chunk);
	if (error) {
		break_lanes(shaper, strerror(abs(error)));
		return false;
	}
	*chunk_at(lane, lane->chunk_count++) = chunk;
	lane->psn += howmany(length, mtu);
	sb_pace_sent(&lane->pace, length, chunk.sent_at);
	shaper->lanes.chunk_count++;
	request->issued += length;
	return true;
}

static void retire_lane(struct sb_shaper *shaper, struct sb_lane *lane)
{
	lane->state = SB_LANE_UNUSED;
	sb_for_each_lane(lane, &shaper->lanes)
		if (lane->state != SB_LANE_UNUSED)
			return;
	sb_report_give_up(shaper, "no lane reaches the peer");
}

/* Packets that the lane has sent may yet land, on top of later data. */
static void lose_lane(struct sb_shaper *shaper, struct sb_lane *lane,
		      enum ibv_wc_status status)
{
	lane->state = SB_LANE_UNUSED;
	break_lanes(shaper, sb_verbs.ibv_wc_status_str(status));
	shaper->failure = status;
}

uint32_t sb_chunks_first_psn(struct sb_lane *lane)
{
	return lane->chunk_count ? chunk_at(lane, 0)->psn : lane->psn;
}

/*
 * The chunks of a lane that has timed out go again with the same PSNs. To the peer
 * that is a retransmission, so a straggler from the old path is only a duplicate.
 * Any other lane tries its path with an empty WRITE, whose loss does no harm.
 */
void sb_chunks_connected(struct sb_shaper *shaper, struct sb_lane *lane,
			 int error)
{
	struct seqbalancedv_lane_stats *stats = sb_lane_stats(shaper, lane);

	stats->qp_num = lane->qp->qp_num;
	stats->sport = lane->label ? sb_label_port(lane->label) : 0;
	if (lane->chunk_count) {
		lane->state = SB_LANE_LIVE;
		for (unsigned int i = 0; !error && i < lane->chunk_count; i++)
			error = post(shaper, lane, chunk_at(lane, i));
		if (error)
			lose_lane(shaper, lane, IBV_WC_RETRY_EXC_ERR);
		return;
	}
	lane->state = SB_LANE_PROBING;
	lane->probed_at = sb_now();
	if (error || post(shaper, lane, &(struct sb_chunk){}))
		retire_lane(shaper, lane);
}

static void end_probe(struct sb_shaper *shaper, struct sb_lane *lane,
		      bool passed, uint64_t now)
{
	uint64_t latency = now - lane->probed_at;

	if (passed) {
		lane->psn++;
		lane->failed_probes = 0;
		if (sb_trials_draw_again(shaper, lane, latency))
			return;
		sb_pace_start(&lane->pace, latency,
			      sb_chunks_lane_rate(shaper));
		lane->state = SB_LANE_LIVE;
	} else if (++lane->failed_probes < MAX_FAILED_PROBES) {
		sb_trials_replace_dead(shaper, lane);
	} else {
		retire_lane(shaper, lane);
	}
}

/* Only its first error tells what has happened. */
static void fail_lane(struct sb_shaper *shaper, struct sb_lane *lane,
		      enum ibv_wc_status status)
{
	if (lane->state == SB_LANE_UNUSED)
		return;
	if (status != IBV_WC_REM_ACCESS_ERR &&
	    status != IBV_WC_REM_INV_REQ_ERR && status != IBV_WC_REM_OP_ERR &&
	    status != IBV_WC_LOC_PROT_ERR)
		return lose_lane(shaper, lane, status);
	lane->state = SB_LANE_UNUSED;
	break_lanes(shaper, sb_verbs.ibv_wc_status_str(status));
}

/*
 * If the path of the application's QP is dead too, the QP would have failed anyway.
 * Trials end, since a dead path that passes their probes would look the best.
 */
static void fall_back(struct sb_shaper *shaper, struct sb_lane *lane)
{
	if (lane->state != SB_LANE_FLUSHING) {
		sb_say_once("QP %u: a lane has timed out, and falls back",
			    shaper->qp_num);
		lane->state = SB_LANE_FLUSHING;
		lane->flushed = 0;
		shaper->lanes.keep_labels = true;
	}
	if (++lane->flushed < lane->chunk_count)
		return;
	lane->label = shaper->attr.ah_attr.grh.flow_label ?:
			      sb_label_of_qps(shaper->qp_num,
					      shaper->attr.dest_qp_num);
	lane->at_home = true;
	lane->state = SB_LANE_DETACHED;
}

static void end_chunk(struct sb_shaper *shaper, struct sb_lane *lane,
		      enum ibv_wc_status status, uint64_t now)
{
	struct seqbalancedv_lane_stats *stats = sb_lane_stats(shaper, lane);
	const struct sb_chunk *chunk = chunk_at(lane, 0);

	if (lane->state == SB_LANE_FLUSHING ||
	    (status == IBV_WC_RETRY_EXC_ERR && !lane->at_home))
		return fall_back(shaper, lane);

	lane->first_chunk++;
	lane->chunk_count--;
	shaper->lanes.chunk_count--;
	if (status != IBV_WC_SUCCESS)
		return fail_lane(shaper, lane, status);

	sb_pace_done(&lane->pace, chunk->piece.length, chunk->sent_at, now);
	stats->bytes += chunk->piece.length;
	stats->rate_kbit = lane->pace.rate / (1000 / 8);
	if (lane->state == SB_LANE_DRAINING && !lane->chunk_count)
		lane->state = SB_LANE_DETACHED;
}

void sb_chunks_reap(struct sb_shaper *shaper)
{
	struct sb_lanes *lanes = &shaper->lanes;
	struct ibv_wc done[REAP_BATCH];
	uint64_t now;
	int count;

	do {
		count = sb_real(shaper)->poll_cq(shaper->lane_cq, REAP_BATCH,
						 done);
		now = sb_now();
		for (int i = 0; i < count; i++) {
			struct sb_lane *lane = &lanes->out[done[i].wr_id];

			if (lane->state == SB_LANE_PROBING)
				end_probe(shaper, lane, !done[i].status, now);
			else if (lane->chunk_count)
				end_chunk(shaper, lane, done[i].status, now);
		}
	} while (count == REAP_BATCH);
	if (lanes->count > 1 && !lanes->keep_labels && !lanes->broken)
		sb_trials_step(shaper, now);
}
