// SPDX-License-Identifier: GPL-2.0
/*
 * What a QP's requests wait for. It is for people to see, and no decision reads it.
 *
 * The first step after a clock tick finds the QP as it was at that tick, and so
 * samples it as a profiler would. Each second halves the samples so far.
 */
#include "tx/limits.h"

/* The window takes about this long to recover from a loss. */
#define AFTER_LOSS (HZ / 4)

static bool is_losing(const struct sb_qp *qp, const struct sb_step *step)
{
	const struct sb_requests *stream = &qp->requests;
	const struct sb_sense *sense = &stream->sense;

	if (stream->gate.retrying ||
	    (qp->history.lost_at &&
	     (u32)jiffies - qp->history.lost_at < AFTER_LOSS))
		return true;
	/* It waits for rxe's timeout. */
	return sense->in_flight && sense->rtt_ns &&
	       step->now - max(sense->sent_at, stream->answered_at) >
		       max(sb_hold_patience_ns(sense->rtt_ns),
			   SB_HOLD_UNTIMED_NS);
}

static bool stands_in_queue(const struct sb_sense *sense)
{
	return sense->min_rtt_ns &&
	       sense->standing_ns >
		       sense->min_rtt_ns + sense->min_rtt_ns / SB_HEADROOM;
}

static enum seqbalance_limit limit_of(const struct sb_qp *qp,
				      const struct sb_step *step)
{
	const struct sb_requests *stream = &qp->requests;
	u32 in_flight = sb_order_in_flight(&stream->gate.order);
	bool holds = !skb_queue_empty(&qp->held_requests.packets);

	if (stream->not_ready)
		return SEQBALANCE_LIMIT_PEER;
	if (!in_flight && !holds)
		return SEQBALANCE_LIMIT_APPLICATION;
	if (is_losing(qp, step))
		return SEQBALANCE_LIMIT_LOSS;
	if (holds && !stream->gate.deadline && sb_pacer_on(step))
		return SEQBALANCE_LIMIT_CAP;
	if (step->cpu_saturated)
		return SEQBALANCE_LIMIT_HOST_CPU;
	/* On a long path, rxe's bursts draw marks from a link that is mostly idle. */
	if (!holds && in_flight >= SB_RXE_WINDOW / 2 &&
	    stream->sense.min_rtt_ns && !stands_in_queue(&stream->sense) &&
	    !step->host_queue)
		return SEQBALANCE_LIMIT_WINDOW;
	if (stream->sense.marked)
		return SEQBALANCE_LIMIT_PATH;
	/* Of a window that the link keeps full, about this much is its queue. */
	if (step->host_queue && step->host_queue >= in_flight / SB_HEADROOM)
		return SEQBALANCE_LIMIT_HOST_LINK;
	if (stream->chooser.verdict != SEQBALANCE_STATUS_CLEAR ||
	    stands_in_queue(&stream->sense))
		return SEQBALANCE_LIMIT_PATH;
	return holds || in_flight >= SB_RXE_WINDOW / 2 ?
		       SEQBALANCE_LIMIT_WINDOW :
		       SEQBALANCE_LIMIT_APPLICATION;
}

static void count(const struct sb_qp *qp, enum seqbalance_limit limit,
		  u32 ticks)
{
	const struct sb_device *device = sb_qp_peer(qp)->device;
	u64 us = (u64)ticks * jiffies_to_usecs(1);
	u32 rtt_ns = qp->requests.sense.rtt_ns;

	if (!skb_queue_empty(&qp->held_requests.packets) ||
	    !skb_queue_empty(&qp->held_responses.packets))
		sb_count_many(device, held_us, us);
	if (limit == SEQBALANCE_LIMIT_APPLICATION &&
	    !sb_order_in_flight(&qp->requests.gate.order))
		return;
	sb_count_many(device, busy_us, us);
	if (limit == SEQBALANCE_LIMIT_PATH || limit == SEQBALANCE_LIMIT_LOSS)
		sb_count_many(device, congested_us, us);
	if (!rtt_ns)
		return;
	sb_count_many(device, rtt_sum_us, rtt_ns / SB_US);
	sb_count(device, rtt_samples);
}

/* Call as a step begins, if the clock has ticked. */
void sb_limits_sample(struct sb_qp *qp, const struct sb_step *step)
{
	struct sb_qp_history *history = &qp->history;
	u32 now = jiffies, ticks = now - history->sampled_at;
	u32 seconds = now / HZ - history->sampled_at / HZ;
	enum seqbalance_limit limit = limit_of(qp, step);
	size_t i;

	for (i = 0; seconds && i < SB_LIMITS; i++)
		history->waited[i] >>= min(seconds, 16U);
	history->waited[limit] += min(ticks, 2U * HZ);
	history->sampled_at = now;
	count(qp, limit, ticks);
}

void sb_limits_note_retry(struct sb_qp *qp)
{
	qp->history.retransmissions++;
	if (!qp->requests.not_ready)
		qp->history.lost_at = jiffies;
	sb_count(sb_qp_peer(qp)->device, retransmissions);
}

enum seqbalance_limit sb_limits_main(const struct sb_qp *qp)
{
	size_t i, most = 0;

	for (i = 0; i < SB_LIMITS; i++)
		if (qp->history.waited[i] > qp->history.waited[most])
			most = i;
	return most;
}
