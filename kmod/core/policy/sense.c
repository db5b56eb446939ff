// SPDX-License-Identifier: GPL-2.0
/* Reading a path from the timing of answers; see model.h. */
#include "sense.h"

/* Call for each packet that asks for an answer, once it counts as sent. */
void sb_sense_sent(struct sb_sense *sense, const struct sb_order *order,
		   const struct sb_request *request, const struct sb_step *step)
{
	if (sense->in_flight || !order->tail_unique)
		return;

	sense->sent_at = step->now;
	sense->psn = order->tail;
	sense->in_flight = sb_psn_diff(order->tail, order->acked) + 1;
	sense->host_queue = step->host_queue;
	sense->is_read = request->read_bytes;
	sense->is_full = (u64)request->bytes + request->read_bytes >
			 (order->mtu ?: SB_SMALLEST_MTU) / 2U;
}

/* The least of a peer's samples. It creeps up, or one freak would stand for ever. */
static u32 least_lately(u32 least_ns, u32 sample_ns)
{
	return least_ns ?
		       sb_min(sample_ns,
			      least_ns + least_ns / (SB_NOISE * SB_NOISE) + 1) :
		       sample_ns;
}

static void take_round_trip(struct sb_sense *sense, const struct sb_step *step)
{
	struct sb_paths *paths = step->paths;

	sense->rtt_ns = sb_max(sb_elapsed(step->now, sense->sent_at), 1);
	/* It falls at once and rises slowly, unless a mark vouches for the queue. */
	if (sense->min_rtt_ns && !sense->marked &&
	    sense->rtt_ns > sense->standing_ns)
		sense->standing_ns += (sense->rtt_ns - sense->standing_ns) /
				      SB_STANDING_ROUNDS;
	else
		sense->standing_ns = sense->rtt_ns;
	if (sense->min_rtt_ns && sense->rtt_ns >= sense->min_rtt_ns)
		return;
	sense->min_rtt_ns = sense->rtt_ns;
	sense->base_rtt_ns =
		sb_min(sense->rtt_ns, sense->base_rtt_ns ?: SB_LONGEST_NS);
	WRITE_ONCE(paths->rtt_ns,
		   least_lately(READ_ONCE(paths->rtt_ns), sense->rtt_ns));
}

static void take_train(struct sb_sense *sense, u32 packet_ns,
		       struct sb_paths *paths)
{
	sense->packet_ns = packet_ns;
	sense->measured = true;
	WRITE_ONCE(paths->packet_ns,
		   least_lately(READ_ONCE(paths->packet_ns), packet_ns));
	WRITE_ONCE(paths->pipe, sense->base_rtt_ns / packet_ns);
	/* Streams that start together may all have spoilt one another's. */
	if (sense->moved)
		WRITE_ONCE(paths->trains, sb_min(READ_ONCE(paths->trains) + 1,
						 SB_TRAINS_TO_TRUST));
}

static bool is_content(u32 packet_ns, const struct sb_paths *paths)
{
	return READ_ONCE(paths->trains) == SB_TRAINS_TO_TRUST &&
	       sb_scale(packet_ns, SB_CONTENT_PERCENT, 100) <=
		       READ_ONCE(paths->packet_ns);
}

/*
 * The first lap on a path is its train, which ends early if the stream runs dry.
 * Later ones give the stream's rate, pauses included.
 */
static void time_lap(struct sb_sense *sense, u32 delivered, bool idle,
		     const struct sb_step *step)
{
	u32 enough = sense->packet_ns ? sb_max(SB_TRAIN, sense->in_flight) :
					SB_TRAIN;
	bool cut_short = idle && !sense->packet_ns;
	u32 packet_ns;

	sense->lap_packets += delivered;
	if (sense->lap_at && !cut_short && sense->lap_packets < enough)
		return;
	if (sense->lap_at && sense->is_full) {
		packet_ns = sb_max(sb_elapsed(step->now, sense->lap_at) /
					   sense->lap_packets,
				   1);
		if (sense->packet_ns)
			sense->content = is_content(packet_ns, step->paths);
		else
			take_train(sense, packet_ns, step->paths);
	}
	sense->lap_at = cut_short ? 0 : step->now;
	sense->lap_packets = 0;
}

/*
 * The least queue that counts as one. One of the stream's own packets in it is
 * just the one being served, but a starved stream has too few to count by.
 */
static u64 least_queue_ns(const struct sb_sense *sense)
{
	u64 sure_ns = sense->packet_ns ? (SB_QUEUED + 1ULL) * sense->packet_ns :
					 sense->min_rtt_ns;
	u64 each_ns = sense->rtt_ns / sense->in_flight;

	if (!sense->is_full)
		return sb_max(sure_ns, sense->min_rtt_ns);
	return sb_max(sb_min(each_ns + each_ns / 2, sure_ns),
		      sense->min_rtt_ns / SB_NOISE);
}

/*
 * A stream that came to a standing queue has taken it for distance. Marks give
 * that away, unless the path is longer than such a queue could make it.
 */
static u32 empty_rtt_ns(const struct sb_sense *sense, u32 shortest_ns,
			const struct sb_paths *paths)
{
	bool suspect = sense->marked && !sense->content &&
		       sense->min_rtt_ns - shortest_ns <
			       (u64)SB_RIVAL * READ_ONCE(paths->packet_ns);

	return suspect ? shortest_ns : sense->min_rtt_ns;
}

static struct sb_round judge_round(const struct sb_sense *sense,
				   const struct sb_step *step)
{
	u32 min_rtt_ns = sense->min_rtt_ns, packet_ns = sense->packet_ns;
	u32 shortest_ns = sb_min(READ_ONCE(step->paths->rtt_ns), min_rtt_ns);
	/* QPs take turns, so packets that came after the timed one may have left before it. */
	u32 host_queue = sb_max(sense->host_queue, step->host_queue);
	u64 host_ns = sb_scale(sense->rtt_ns, host_queue, sense->in_flight);
	u32 fabric_ns = sb_excess(sense->rtt_ns - min_rtt_ns,
				  host_ns + host_ns / SB_NOISE);
	struct sb_round round = {
		.in_flight = sense->in_flight,
		.pipe = sb_scale(sense->in_flight,
				 empty_rtt_ns(sense, shortest_ns, step->paths),
				 sense->standing_ns),
		.capacity = sb_sense_capacity(sense),
		.length = SB_RXE_WINDOW,
		.delivered = sense->delivered,
		.marked = sense->marked,
		.lost = sense->lost,
		/* A READ times the peer's own queue too, and a busy CPU is one. */
		.delayed = fabric_ns > least_queue_ns(sense) &&
			   !sense->is_read && !step->cpu_saturated,
		.far = !host_queue &&
		       min_rtt_ns / 2 > shortest_ns + 2ULL * packet_ns,
		.content = sense->content,
		.measured = sense->measured,
	};

	if (packet_ns) {
		round.length = sense->rtt_ns / packet_ns;
		round.backlog = (min_rtt_ns - sense->base_rtt_ns + fabric_ns) /
				packet_ns;
	}
	return round;
}

/* Takes an answer that has made progress. Returns true if it ends a round. */
bool sb_sense_answered(struct sb_sense *sense, const struct sb_order *order,
		       u32 delivered, const struct sb_step *step,
		       struct sb_round *round)
{
	bool timed =
		sense->in_flight && sb_psn_diff(order->acked, sense->psn) > 0;

	if (timed)
		take_round_trip(sense, step);
	sense->delivered += delivered;
	time_lap(sense, delivered, !sb_order_in_flight(order), step);
	if (!timed)
		return false;

	*round = judge_round(sense, step);
	sense->in_flight = 0;
	sense->delivered = 0;
	sense->marked = false;
	sense->lost = false;
	sense->measured = false;
	return true;
}
