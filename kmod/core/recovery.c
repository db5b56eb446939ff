// SPDX-License-Identifier: GPL-2.0
/* Taking a request stream off a dead path, once escape.c has found one. */
#include "recovery.h"

#include "phases.h"

/* The longest wait that an RNR NAK can ask for is 655 ms. */
#define RNR_WAIT_NS (700ULL * SB_MS)

static bool may_escape(const struct sb_requests *stream,
		       const struct sb_step *step)
{
	return sb_step_balancing(step) && !stream->steering.pinned_port;
}

static void arm(struct sb_requests *stream, u64 from,
		const struct sb_step *step)
{
	if (may_escape(stream, step))
		sb_escape_arm(&stream->escape, from, stream->sense.rtt_ns,
			      step);
	else
		sb_escape_disarm(&stream->escape);
}

/*
 * A packet that asks for an answer is leaving. With none being timed, as in a
 * pause or while READ data comes in, a queue may have grown unseen.
 */
void sb_recovery_watch(struct sb_requests *stream, const struct sb_step *step)
{
	const struct sb_sense *sense = &stream->sense;

	if (!sense->in_flight && stream->order.tail_unique)
		sb_escape_gap(&stream->escape,
			      sb_elapsed(step->now,
					 sense->sent_at + sense->rtt_ns));
	if (!stream->escape.check_at)
		arm(stream, step->now, step);
}

/* Packets are lost, and rxe may not notice before its timeout. */
void sb_recovery_note_loss(struct sb_requests *stream, struct sb_step *step)
{
	sb_phases_open(stream, step);
	sb_sense_cancel(&stream->sense);
	stream->recovering = true;
	stream->lost_psn = sb_psn_add(stream->order.unused, -1);
}

/* May rxe see this response? */
bool sb_recovery_admit(struct sb_requests *stream, enum sb_answer answer,
		       u32 psn, u16 from_port, struct sb_step *step)
{
	/* With no checks, we would not learn that the responses have moved on. */
	if (!may_escape(stream, step))
		sb_stragglers_forget(&stream->stragglers);
	if (sb_is_straggler(&stream->stragglers, psn, from_port)) {
		if (sb_psn_diff(psn, stream->order.acked) >= 0)
			sb_recovery_note_loss(stream, step);
		return false;
	}
	/* Checks that left before now may yet be echoed from the old port. */
	if (stream->stragglers.waiting)
		arm(stream, step->now, step);
	sb_stragglers_follow(&stream->stragglers, &stream->order);
	return !sb_step_balancing(step) ||
	       !sb_reads_would_break(&stream->reads, &stream->order, answer,
				     psn);
}

/* The first packet of a READ's data proves a drain, and more is to come. */
static bool awaits_answer(const struct sb_requests *stream)
{
	return sb_order_in_flight(&stream->order) &&
	       (!stream->order.drained ||
		stream->reads.state == SB_READING_WITHIN);
}

/* A response has been taken. An RNR NAK may have announced a longer silence. */
void sb_recovery_heard(struct sb_requests *stream, const struct sb_step *step)
{
	if (!awaits_answer(stream))
		sb_escape_disarm(&stream->escape);
	else if (stream->escape.quiet_since <= step->now)
		arm(stream, step->now, step);
}

/* A NAK, or a response from behind a gap in READ data: rxe is still stuck. */
void sb_recovery_nak(struct sb_requests *stream, enum sb_answer answer,
		     const struct sb_step *step)
{
	if (answer == SB_ANSWER_RNR)
		arm(stream, step->now + RNR_WAIT_NS, step);
	/* Only a full packet clears the path. */
	else if (answer == SB_ANSWER_READ_FIRST ||
		 answer == SB_ANSWER_READ_MIDDLE)
		sb_recovery_heard(stream, step);
	else
		sb_escape_nak(&stream->escape, step->now);
}

/* Have the peer send a NAK, after moving its responses if it has yet to. */
static void restart(const struct sb_requests *stream, struct sb_step *step)
{
	struct sb_probe_order probe = { .port = stream->steering.port,
					.flags = SB_PROBE_RESTART };

	if (stream->stragglers.waiting) {
		probe.echo_port = stream->stragglers.port;
		probe.flags |= SB_PROBE_MOVE;
	}
	sb_step_send(step, probe);
}

static void escape(struct sb_requests *stream, const struct sb_verdict *verdict,
		   struct sb_step *step)
{
	sb_recovery_note_loss(stream, step);
	/* Retransmissions are not timed, so they keep this window. */
	sb_window_restart(&stream->window);
	if (sb_steering_aim(&stream->steering, verdict->port,
			    SEQBALANCE_REASON_DEAD_PATH))
		sb_phases_move(stream, SEQBALANCE_EVENT_TYPE_MOVED_FORCED,
			       step);
	/* No response on the new path proves anything about the old. */
	stream->order.tail_unique = false;
	if (verdict->echo_port)
		sb_stragglers_expect(&stream->stragglers, verdict->echo_port);
}

/* The echo to a check. */
void sb_recovery_echo(struct sb_requests *stream, const struct sb_echo *echo,
		      struct sb_step *step)
{
	struct sb_stragglers *stragglers = &stream->stragglers;
	struct sb_verdict verdict;

	if (!may_escape(stream, step) ||
	    !sb_escape_awaits(&stream->escape, echo))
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

	verdict = sb_escape_echo(&stream->escape, echo, stream->steering.port,
				 step);
	if (verdict.lost)
		sb_recovery_note_loss(stream, step);
	if (verdict.port || verdict.echo_port) {
		escape(stream, &verdict, step);
		arm(stream, step->now, step);
	} else if (!verdict.alive || !stream->recovering) {
		return;
	}
	/*
	 * rxe would wait for its timeout, often seconds, before it sent again
	 * what is lost. A NAK cuts that short. But rxe ignores NAKs from the
	 * start of a retransmission until it makes progress, hence the copy.
	 */
	restart(stream, step);
	step->outcomes |= SB_SEND_COPY;
}

/* A retransmission is about to begin, and takes the new port if there is one. */
void sb_recovery_retry(struct sb_requests *stream, struct sb_step *step)
{
	struct sb_verdict verdict = { 0 };
	bool large = stream->escape.large;

	if (may_escape(stream, step))
		verdict = sb_escape_retry(&stream->escape,
					  stream->steering.port, step);
	if (verdict.port || verdict.echo_port)
		escape(stream, &verdict, step);
	if (verdict.echo_port)
		restart(stream, step);
	if (verdict.timed_out && !stream->escape.echoed) {
		sb_paths_unanswered(step->paths);
		sb_escape_forget(&stream->escape);
		sb_stragglers_forget(&stream->stragglers);
	}
	/* Unless it was announced, the silence goes on: we may not know the timeout. */
	if (!verdict.timed_out && stream->escape.quiet_since <= step->now)
		return;
	arm(stream, step->now, step);
	/* A short timeout has no room for small checks and then large ones. */
	stream->escape.large = large;
}

/* Call at stream->escape.check_at. */
void sb_recovery_tick(struct sb_requests *stream, struct sb_step *step)
{
	if (may_escape(stream, step))
		sb_escape_tick(&stream->escape, stream->steering.port, step);
	else
		sb_escape_disarm(&stream->escape);
}
