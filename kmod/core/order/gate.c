// SPDX-License-Identifier: GPL-2.0
/*
 * Holding requests back, for a drain or for the policy's limit.
 *
 * A held packet pins its QP, and enough of them stop rxe from retransmitting.
 * So a packet is held only while an answer is due that will release it, with a
 * deadline in case that answer never comes. The policy may also hold them for
 * the clock, and never for longer.
 */
#include "gate.h"

/* Far below the 50 s after which rxe frees a QP that packets still pin. */
#define HOLD_AGE_NS (4000ULL * SB_MS)
/* Until we know the QP's timeout: half of the 67 ms that most programs use. */
#define UNPAIRED_HOLD_NS (32 * SB_MS)

u32 sb_gate_longest_hold_ns(const struct sb_gate *gate,
			    const struct sb_step *step)
{
	return gate->order.mtu ? sb_step_longest_hold_ns(step, gate->rtt_ns) :
				 UNPAIRED_HOLD_NS;
}

void sb_gate_abort(struct sb_gate *gate, struct sb_step *step)
{
	sb_steering_abort(&gate->steering, step);
	gate->deadline = 0;
}

/* Let everything go on the old port, until the stream makes progress again. */
void sb_gate_open(struct sb_gate *gate, struct sb_step *step)
{
	sb_gate_abort(gate, step);
	gate->open = true;
	gate->held_since = 0;
}

/* The steering has been aimed. Move at once if that is safe, or else drain. */
void sb_gate_move(struct sb_gate *gate, struct sb_step *step)
{
	if (sb_steering_move(&gate->steering, gate->order.drained, step) ||
	    gate->order.drained || gate->open || !gate->order.started)
		return;
	gate->steering.draining = true;
	gate->deadline = 0;
}

/* A retransmission may also begin in the middle of the newest READ. */
static bool may_be_retry(const struct sb_gate *gate,
			 const struct sb_request *request)
{
	s32 ahead = sb_psn_diff(request->psn, gate->offered);
	u32 whole = gate->offered_read_bytes;
	u32 mtu;

	if (ahead < (s32)sb_order_span(&gate->order, whole))
		return true;
	if (gate->order.mtu || !request->read_bytes)
		return false;

	/* Until we know the MTU: is it the rest of that READ at any MTU? */
	for (mtu = SB_SMALLEST_MTU; mtu <= SB_LARGEST_MTU; mtu *= 2)
		if ((u64)ahead * mtu + request->read_bytes == whole)
			return true;
	return false;
}

/*
 * Sent now, the held packets would only crowd out their own retransmission. That
 * must be certain to come: the loss of a stream's last packets costs a timeout.
 */
static void discard(struct sb_gate *gate, struct sb_step *step)
{
	sb_gate_open(gate, step);
	step->outcomes |= SB_DISCARD_HELD;
}

/* rxe hands over a packet, with `held` others waiting ahead of it. */
void sb_gate_offer(struct sb_gate *gate, const struct sb_request *request,
		   u32 held, struct sb_step *step)
{
	if (held >= SB_REQUESTS_MAX_HELD) {
		step->outcomes |= SB_HOLD_OVERFLOWED;
		sb_gate_open(gate, step);
	}
	if (gate->order.started && may_be_retry(gate, request)) {
		gate->retrying = true;
		gate->retry_psn = request->psn;
		if (sb_psn_diff(request->psn, gate->offered) <= 0)
			discard(gate, step);
		else
			sb_gate_open(gate, step);
	}
	gate->offered = request->psn;
	gate->offered_read_bytes = request->read_bytes;
}

/* Each wait is as long as the silence so far, so that few packets are drawn. */
static void set_deadline(struct sb_gate *gate, const struct sb_step *step)
{
	u64 patience =
		sb_max(sb_hold_patience_ns(gate->rtt_ns), gate->silent_ns);

	gate->patience_ns =
		sb_clamp(sb_excess(sb_gate_longest_hold_ns(gate, step),
				   gate->silent_ns),
			 1, patience);
	gate->deadline = step->now + gate->patience_ns;
}

/*
 * The answer is late. If it or its request was lost, one more packet draws
 * another; if it is stuck in a queue, a burst would only make that longer.
 */
static void expire(struct sb_gate *gate, struct sb_step *step)
{
	step->outcomes |= SB_HOLD_EXPIRED;
	gate->silent_ns += gate->patience_ns;
	if (gate->silent_ns >= sb_gate_longest_hold_ns(gate, step)) {
		sb_gate_open(gate, step);
		return;
	}
	sb_gate_abort(gate, step);
	gate->late = true;
}

/*
 * A retransmission that is still unanswered half a timeout on has met full
 * buffers too. A burst behind it would only destroy others' packets, but rxe
 * cannot try again while we hold these.
 */
void sb_gate_drop_unanswered(struct sb_gate *gate, struct sb_step *step)
{
	if (!gate->retrying || !gate->deadline || step->now < gate->deadline ||
	    gate->rtt_ns >= step->timeout_ns / 2 ||
	    (u64)gate->silent_ns + gate->patience_ns < step->timeout_ns / 2)
		return;
	sb_gate_abort(gate, step);
	gate->silent_ns = 0;
	gate->held_since = 0;
	gate->dropped = true;
	step->outcomes |= SB_HOLD_EXPIRED | SB_DISCARD_HELD;
}

static bool awaits_answer(const struct sb_gate *gate, u32 window)
{
	if (gate->open || gate->late)
		return false;
	if (gate->steering.draining)
		return sb_order_can_drain(&gate->order);
	return gate->order.tail_asks &&
	       sb_order_in_flight(&gate->order) >= window;
}

/*
 * May the oldest waiting packet leave? If so, call sb_gate_sent(). If not, ask
 * again after the next event, and at sb_gate_due().
 */
bool sb_gate_admit(struct sb_gate *gate, const struct sb_request *request,
		   struct sb_limit limit, struct sb_step *step)
{
	if (gate->deadline && step->now >= gate->deadline)
		expire(gate, step);
	if (sb_order_is_rewind(&gate->order, request->psn) ||
	    (gate->held_since && step->now - gate->held_since > HOLD_AGE_NS))
		sb_gate_open(gate, step);
	else if (!gate->steering.draining &&
		 sb_steering_aim_as_told(&gate->steering, step))
		sb_gate_move(gate, step);

	if (!awaits_answer(gate, limit.window)) {
		gate->deadline = 0;
		if (gate->open || step->now >= limit.due)
			return true;
	} else if (!gate->deadline) {
		set_deadline(gate, step);
	}
	gate->due = limit.due;
	if (!gate->held_since) {
		gate->held_since = step->now;
		gate->held_psn = gate->offered;
	}
	return false;
}

void sb_gate_sent(struct sb_gate *gate, const struct sb_request *request,
		  struct sb_step *step)
{
	gate->dropped &= !sb_order_is_rewind(&gate->order, request->psn);
	/* A retransmission starts afresh, unless nothing is being answered. */
	if (sb_order_is_rewind(&gate->order, request->psn))
		gate->open =
			gate->silent_ns >= sb_gate_longest_hold_ns(gate, step);
	if (gate->order.started && request->psn != gate->order.next)
		step->outcomes |= SB_PSN_JUMPED | SB_DROP_COPY;
	sb_order_sent(&gate->order, request);
	gate->late = false;
	if (sb_psn_diff(request->psn, gate->held_psn) >= 0)
		gate->held_since = 0;
}

/* Takes a response that is no NAK. Returns how many PSNs it newly answers. */
u32 sb_gate_answered(struct sb_gate *gate, u32 psn, struct sb_step *step)
{
	u32 delivered = sb_order_answered(&gate->order, psn);

	if (!delivered)
		return 0;
	/* The path was only slow, and every later drop would make a gap too. */
	if (gate->dropped)
		gate->rtt_ns = sb_max(gate->rtt_ns, step->timeout_ns / 2);
	gate->dropped = false;
	gate->open = false;
	gate->late = false;
	gate->retrying &= sb_psn_diff(psn, gate->retry_psn) < 0;
	gate->silent_ns = 0;
	gate->deadline = 0;
	if (gate->steering.draining)
		sb_steering_move(&gate->steering, gate->order.drained, step);
	return delivered;
}

/* A NAK proves nothing, and rxe must be free to act on it. */
void sb_gate_nak(struct sb_gate *gate, u32 psn, struct sb_step *step)
{
	gate->silent_ns = 0;
	if (!gate->retrying && sb_psn_diff(psn, gate->order.acked) >= 0 &&
	    sb_psn_diff(psn, gate->order.next) < 0)
		discard(gate, step);
	else
		sb_gate_open(gate, step);
}
