// SPDX-License-Identifier: GPL-2.0
/* Taking a request stream off a dead path, once escape.c has found one. */
#include "recovery.h"

/* The longest wait that an RNR NAK can ask for is 655 ms. */
#define RNR_WAIT_NS (700ULL * SB_MS)

static bool may_escape(const struct sb_gate *gate, const struct sb_step *step)
{
	return sb_step_balancing(step) && !gate->steering.pinned_port;
}

static void arm(struct sb_recovery *recovery, const struct sb_gate *gate,
		u64 from, const struct sb_step *step)
{
	if (may_escape(gate, step))
		sb_escape_arm(&recovery->escape, from, gate->rtt_ns, step);
	else
		sb_escape_disarm(&recovery->escape);
}

/* A packet that asks for an answer is leaving. */
void sb_recovery_watch(struct sb_recovery *recovery, const struct sb_gate *gate,
		       const struct sb_step *step)
{
	if (!recovery->escape.check_at)
		arm(recovery, gate, step->now, step);
}

/* Packets are lost, and rxe may not notice before its timeout. */
static void note_loss(struct sb_recovery *recovery, struct sb_gate *gate,
		      struct sb_step *step)
{
	sb_gate_open(gate, step);

	recovery->recovering = true;
	recovery->lost_psn = sb_psn_add(gate->order.unused, -1);
}

/* May rxe see this response? */
bool sb_recovery_admit(struct sb_recovery *recovery, struct sb_gate *gate,
		       enum sb_answer answer, u32 psn, u16 from_port,
		       struct sb_step *step)
{
	/* With no checks, we would not learn that the responses have moved on. */
	if (!may_escape(gate, step))
		sb_stragglers_forget(&recovery->stragglers);
	if (sb_is_straggler(&recovery->stragglers, psn, from_port)) {
		if (sb_psn_diff(psn, gate->order.acked) >= 0)
			note_loss(recovery, gate, step);
		return false;
	}
	/* Checks that left before now may yet be echoed from the old port. */
	if (recovery->stragglers.waiting)
		arm(recovery, gate, step->now, step);
	sb_stragglers_follow(&recovery->stragglers, &gate->order);
	return !sb_step_balancing(step) ||
	       !sb_reads_would_break(&recovery->reads, &gate->order, answer,
				     psn);
}

/* The first packet of a READ's data proves a drain, and more is to come. */
static bool awaits_answer(const struct sb_recovery *recovery,
			  const struct sb_gate *gate)
{
	return sb_order_in_flight(&gate->order) &&
	       (!gate->order.drained ||
		recovery->reads.state == SB_READING_WITHIN);
}

/* A response has been taken. An RNR NAK may have announced a longer silence. */
static void take_progress(struct sb_recovery *recovery,
			  const struct sb_gate *gate,
			  const struct sb_step *step)
{
	if (!awaits_answer(recovery, gate))
		sb_escape_disarm(&recovery->escape);
	else if (recovery->escape.quiet_since <= step->now)
		arm(recovery, gate, step->now, step);
}

/* A NAK, or a response from behind a gap in READ data: rxe is still stuck. */
static void take_nak(struct sb_recovery *recovery, const struct sb_gate *gate,
		     enum sb_answer answer, const struct sb_step *step)
{
	if (answer == SB_ANSWER_RNR)
		arm(recovery, gate, step->now + RNR_WAIT_NS, step);
	/* Only a full packet clears the path. */
	else if (answer == SB_ANSWER_READ_FIRST ||
		 answer == SB_ANSWER_READ_MIDDLE)
		take_progress(recovery, gate, step);
	else
		sb_escape_nak(&recovery->escape, step->now);
}

/* Gives the gate a response that rxe sees. Returns the PSNs newly answered. */
u32 sb_recovery_answer(struct sb_recovery *recovery, struct sb_gate *gate,
		       enum sb_answer answer, u32 psn, struct sb_step *step)
{
	u32 delivered;

	if (sb_answer_is_nak(answer)) {
		sb_gate_nak(gate, psn, step);
		take_nak(recovery, gate, answer, step);
		return 0;
	}
	if (sb_reads_gap(&recovery->reads, &gate->order, answer, psn)) {
		note_loss(recovery, gate, step);
		take_nak(recovery, gate, answer, step);
		return 0;
	}

	sb_escape_heard(&recovery->escape, step->now);
	delivered = sb_gate_answered(gate, psn, step);
	if (delivered) {
		sb_reads_follow(&recovery->reads, answer, psn);
		step->outcomes |= SB_DROP_COPY;
		if (sb_psn_diff(gate->order.acked, recovery->lost_psn) > 0)
			recovery->recovering = false;
	}
	take_progress(recovery, gate, step);
	return delivered;
}

/* Have the peer send a NAK, after moving its responses if it has yet to. */
static void restart(const struct sb_recovery *recovery,
		    const struct sb_gate *gate, struct sb_step *step)
{
	struct sb_probe_order probe = { .port = gate->steering.port,
					.flags = SB_PROBE_RESTART };

	if (recovery->stragglers.waiting) {
		probe.echo_port = recovery->stragglers.port;
		probe.flags |= SB_PROBE_MOVE;
	}
	sb_step_send(step, probe);
}

static void escape(struct sb_recovery *recovery, struct sb_gate *gate,
		   const struct sb_verdict *verdict, struct sb_step *step)
{
	note_loss(recovery, gate, step);

	if (sb_steering_aim(&gate->steering, verdict->port,
			    SEQBALANCE_REASON_DEAD_PATH))
		sb_gate_move(gate, step);
	/* No response on the new path proves anything about the old. */
	gate->order.tail_unique = false;
	if (verdict->echo_port)
		sb_stragglers_expect(&recovery->stragglers, verdict->echo_port);
}

/* The echo to a check. */
void sb_recovery_echo(struct sb_recovery *recovery, struct sb_gate *gate,
		      const struct sb_echo *echo, struct sb_step *step)
{
	struct sb_stragglers *stragglers = &recovery->stragglers;
	struct sb_verdict verdict;

	if (!may_escape(gate, step) ||
	    !sb_escape_awaits(&recovery->escape, echo))
		return;

	if (!echo->movable)
		sb_stragglers_forget(stragglers);
	if (stragglers->port && echo->flags & SB_PROBE_AS_RESPONSE) {
		/* The peer has not moved them, and needs a new verdict. */
		if (stragglers->waiting && echo->echo_port != stragglers->port)
			return;
		/* It may have moved them on by choice. */
		stragglers->port = echo->echo_port;
	}

	verdict = sb_escape_echo(&recovery->escape, echo, gate->steering.port,
				 step);
	if (verdict.lost)
		note_loss(recovery, gate, step);
	if (verdict.port || verdict.echo_port) {
		escape(recovery, gate, &verdict, step);
		arm(recovery, gate, step->now, step);
	} else if (!verdict.alive || !recovery->recovering) {
		return;
	}
	/*
	 * rxe would wait for its timeout, often seconds, before it sent again
	 * what is lost. A NAK cuts that short. But rxe ignores NAKs from the
	 * start of a retransmission until it makes progress, hence the copy.
	 */
	restart(recovery, gate, step);
	sb_steering_abort(&gate->steering, step);
	sb_order_copy_sent(&gate->order);
	step->outcomes |= SB_SEND_COPY;
}

/* A retransmission is about to begin, and takes the new port if there is one. */
void sb_recovery_retry(struct sb_recovery *recovery, struct sb_gate *gate,
		       const struct sb_request *request, struct sb_step *step)
{
	struct sb_verdict verdict = { 0 };
	bool large = recovery->escape.passed || recovery->escape.large;

	if (request->read_bytes)
		sb_reads_expect(&recovery->reads, request->psn);
	else
		recovery->reads.state = SB_READING_BETWEEN;
	if (may_escape(gate, step))
		verdict = sb_escape_retry(&recovery->escape,
					  gate->steering.port, step);
	if (verdict.port || verdict.echo_port)
		escape(recovery, gate, &verdict, step);
	if (verdict.echo_port)
		restart(recovery, gate, step);
	if (verdict.timed_out && !recovery->escape.echoed) {
		sb_paths_unanswered(step->paths);
		sb_escape_forget(&recovery->escape);
		sb_stragglers_forget(&recovery->stragglers);
	}
	/* Unless it was announced, the silence goes on: we may not know the timeout. */
	if (!verdict.timed_out && recovery->escape.quiet_since <= step->now)
		return;
	arm(recovery, gate, step->now, step);
	/* A short timeout has no room for small checks and then large ones. */
	recovery->escape.large = large;
}

/* Call at recovery->escape.check_at. */
void sb_recovery_tick(struct sb_recovery *recovery, const struct sb_gate *gate,
		      struct sb_step *step)
{
	if (may_escape(gate, step))
		sb_escape_tick(&recovery->escape, gate->steering.port, step);
	else
		sb_escape_disarm(&recovery->escape);
}
