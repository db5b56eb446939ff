// SPDX-License-Identifier: GPL-2.0
/*
 * Reading queues from ACK timing.
 *
 * By Little's law, a stream with n packets under way and a round trip of rtt
 * has n * (rtt - min_rtt) / rtt of them standing in queues. Those that the
 * host's own transmit queue does not account for are in the fabric, and only
 * they can be cured by another path.
 *
 * Even that queue may be the stream's own, and would move with it. Two packets
 * sent back to back tell: their ACKs are as far apart as the slowest link needs
 * for one packet. A stream that gets about as much has nothing to gain.
 */
#include "sense.h"

/* rxe runs from work queues, so this much delay can be mere scheduling. */
#define JITTER_NS (1 * SB_MS)
/* And this much can be the time that it takes to work off one full window. */
#define BATCH_NS (3 * SB_MS)
/* About the least that a CPU which does nothing else gets through. */
#define CPU_BOUND_PACKETS_PER_S 28000
#define CPU_GAP_NS (3 * (1000 * SB_MS / CPU_BOUND_PACKETS_PER_S))
/* One packet in a queue is just the one being served. */
#define QUEUED_PACKETS 2
#define STANDING_PACKETS 3
#define SHORTEST_TRAIN 8
#define NEAR_PACKETS 8
#define CROWD 3
#define BURST_HEAD 4
#define MARK_MEMORY_NS (100 * SB_MS)
#define QUEUE_MEMORY_NS (1000 * SB_MS)

static void pair_sent(struct sb_sense *sense, const struct sb_order *order,
		      const struct sb_request *request, u64 now)
{
	bool twin = sb_order_can_drain(order) &&
		    order->tail == sense->pair_psn &&
		    request->bytes > order->mtu &&
		    now - sense->pair_at < sense->packet_ns / 4;

	sense->pair = twin ? SB_PAIR_SENT : SB_PAIR_NONE;
}

void sb_sense_sent(struct sb_sense *sense, const struct sb_order *order,
		   const struct sb_request *request, const struct sb_step *step)
{
	if (sb_sense_awaits_twin(sense))
		pair_sent(sense, order, request, step->now);
	if (sense->in_flight || !sb_order_can_drain(order))
		return;

	sense->sent_at = step->now;
	sense->psn = order->tail;
	sense->in_flight = sb_psn_diff(order->tail, order->acked) + 1;
	sense->host_queue = sb_min(step->host_queue, 0xffff);
	sense->is_read = request->read_bytes;
	if (sense->wants_pair && sense->pair == SB_PAIR_NONE &&
	    !sense->is_read && sb_step_balancing(step)) {
		sense->pair = SB_PAIR_HALF_SENT;
		sense->pair_psn = order->next;
		sense->pair_at = step->now;
	}
}

/* ACKs that have met in a queue are as far apart as the CPU makes them. */
static bool is_bunched(u32 gap_ns, u32 packet_ns)
{
	return gap_ns <= packet_ns / (gap_ns < CPU_GAP_NS ? 3 : 32);
}

static void measure_link(struct sb_sense *sense, u32 gap_ns,
			 struct sb_paths *paths)
{
	u32 link_ns;

	/* The same queue has distorted the gaps before this one too. */
	if (is_bunched(gap_ns, sense->packet_ns)) {
		sense->gaps_ns[0] = 0;
		sense->gaps_ns[1] = 0;
		return;
	}
	link_ns = sb_link_sample(&paths->link_ns, sense->gaps_ns, gap_ns);
	if (link_ns && !sense->link_ns)
		paths->links_measured = sb_min(paths->links_measured + 1, 255);
	sense->link_ns = link_ns ?: sense->link_ns;
}

static void pair_answered(struct sb_sense *sense, const struct sb_order *order,
			  const struct sb_step *step)
{
	s32 past = sb_psn_diff(order->acked, sense->pair_psn);
	u32 gap_ns = sb_elapsed(step->now, sense->pair_at);

	if (sense->pair == SB_PAIR_NONE || past < 0)
		return;
	if (sense->pair == SB_PAIR_SENT && !past) {
		sense->pair = SB_PAIR_HALF_ANSWERED;
		sense->pair_at = step->now;
		return;
	}

	if (sense->pair == SB_PAIR_HALF_ANSWERED && past == 1)
		measure_link(sense, gap_ns, step->paths);
	sense->pair = SB_PAIR_NONE;
}

/*
 * When the CPU is the limit, packets wait for it and not for a link, and an
 * extra ACK costs as much as a packet. The cube keeps this term out of the
 * way until the packet rate comes near to what a CPU can do.
 */
static u32 batch_size(const struct sb_step *step, const struct sb_round *round)
{
	u32 rate = step->paths->packets_per_s;
	u32 batch = SB_RXE_WINDOW;
	u32 i;

	if (step->cpu_saturated)
		return batch;
	/* The meter is slow to rise, and a short train says nothing of rates. */
	if (round->in_flight >= SHORTEST_TRAIN)
		rate = sb_max(rate,
			      sb_scale(1000 * SB_MS, 1, round->packet_ns));
	rate = sb_min(rate, CPU_BOUND_PACKETS_PER_S);
	for (i = 0; i < 3; i++)
		batch = sb_scale(batch, rate, CPU_BOUND_PACKETS_PER_S);
	return batch;
}

/* Recent marks show that it is not the CPU that holds packets up. */
static bool link_is_the_limit(const struct sb_sense *sense, u64 now)
{
	return sb_elapsed(now, sense->marked_at) < MARK_MEMORY_NS;
}

/*
 * Our own queue is read once, and a long one is only roughly that long. And the
 * head of a burst has arrived, but has not asked for an ACK.
 */
static u32 explained_by_host(const struct sb_sense *sense)
{
	return sense->host_queue + sense->host_queue / 8 +
	       sb_min(sense->host_queue / 2, BURST_HEAD);
}

/* A starved stream has too few packets under way to count a queue by. */
static u32 telling_delay_ns(u32 link_ns, const struct sb_round *round)
{
	if (!sb_link_starves(link_ns, round->packet_ns))
		return BATCH_NS;
	return sb_clamp((u64)STANDING_PACKETS * link_ns, JITTER_NS, BATCH_NS);
}

static bool queue_is_in_fabric(const struct sb_sense *sense,
			       const struct sb_order *order,
			       const struct sb_step *step,
			       const struct sb_round *round)
{
	bool proven = link_is_the_limit(sense, step->now);

	/* A READ mostly times the way back, which is the peer's to choose. */
	if (sense->is_read || (!proven && round->queue_ns < JITTER_NS) ||
	    round->batch >= SB_RXE_WINDOW)
		return false;
	if (round->queued >=
	    explained_by_host(sense) + QUEUED_PACKETS + round->batch / 2)
		return true;
	if (round->queue_ns < telling_delay_ns(step->paths->link_ns, round) ||
	    step->host_queue)
		return false;
	/* A trickle that nothing here delayed, or a burst that has long left. */
	return !sense->host_queue ||
	       sb_scale(sb_order_in_flight(order), round->queue_ns,
			round->rtt_ns) >= SB_RXE_WINDOW / 8;
}

static bool is_quiet(const struct sb_sense *sense, const struct sb_step *step,
		     const struct sb_round *round)
{
	return !sense->is_read &&
	       round->queued < explained_by_host(sense) + QUEUED_PACKETS &&
	       sb_elapsed(step->now, step->paths->queued_at) >= QUEUE_MEMORY_NS;
}

static bool is_near(const struct sb_sense *sense, const struct sb_paths *paths)
{
	return !paths->uneven &&
	       sense->min_rtt_ns < (paths->link_ns ?
					    (u64)NEAR_PACKETS * paths->link_ns :
					    BATCH_NS);
}

/* The path is faster than the fastest that we knew of. */
static bool outruns_link(const struct sb_round *round)
{
	return round->queued >= QUEUED_PACKETS &&
	       round->packet_ns < round->link_ns - round->link_ns / 4;
}

/* An inherited minimum stands for good once this path has come close to it. */
static void follow_minimum(struct sb_sense *sense, u32 rtt_ns,
			   const struct sb_paths *paths)
{
	if (sb_excess(rtt_ns, sense->min_rtt_ns) <= paths->link_ns)
		sense->inherited = false;
	if (sense->inherited && paths->uneven) {
		sense->inherited = false;
		sense->min_rtt_ns = 0;
	}
	if (!sense->min_rtt_ns || rtt_ns < sense->min_rtt_ns)
		sense->min_rtt_ns = rtt_ns;
}

/* Returns true, and fills `round`, once the timed packet has been answered. */
bool sb_sense_answered(struct sb_sense *sense, const struct sb_order *order,
		       const struct sb_step *step, struct sb_round *round)
{
	u32 rtt_ns = sb_max(sb_elapsed(step->now, sense->sent_at), 1);

	pair_answered(sense, order, step);
	if (!sense->in_flight || sb_psn_diff(order->acked, sense->psn) <= 0)
		return false;

	follow_minimum(sense, rtt_ns, step->paths);
	sense->rtt_ns = sense->rtt_ns ? sense->rtt_ns / 2 + rtt_ns / 2 : rtt_ns;

	sb_paths_round_trip(step->paths, rtt_ns);

	round->rtt_ns = rtt_ns;
	round->queue_ns = rtt_ns - sense->min_rtt_ns;
	round->in_flight = sense->in_flight;
	round->packet_ns = rtt_ns / sense->in_flight;
	round->queued = sense->in_flight -
			sb_scale(sense->in_flight, sense->min_rtt_ns, rtt_ns);
	if (round->marked)
		sense->marked_at = step->now;
	round->batch = link_is_the_limit(sense, step->now) ?
			       0 :
			       batch_size(step, round);
	round->delayed = queue_is_in_fabric(sense, order, step, round);
	if (round->delayed || round->marked)
		step->paths->queued_at = step->now;
	round->near = is_near(sense, step->paths);
	round->crowded = sense->host_queue >= CROWD * round->in_flight;
	round->quiet = is_quiet(sense, step, round);
	round->link_ns = step->paths->link_ns;
	round->own_link_ns = sense->link_ns;
	sense->wants_pair =
		round->delayed || round->marked || outruns_link(round);
	sense->packet_ns = round->packet_ns;
	sense->in_flight = 0;
	return true;
}
