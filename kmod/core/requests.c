// SPDX-License-Identifier: GPL-2.0
/*
 * A request stream: which packet may leave, and what answers tell. phases.c
 * decides from which port, and recovery.c sees to dead paths.
 *
 * Two rules hold throughout. The port changes only while order.drained is set,
 * unless its path is dead. And a packet is held only while an answer is due
 * that will release it, with a deadline in case that answer never comes: a held
 * packet pins its QP, and enough of them stop rxe from retransmitting. Only the
 * rate cap holds packets for the clock alone, and never for longer.
 */
#include "requests.h"

#include "hold.h"
#include "outlook.h"
#include "phases.h"
#include "recovery.h"

/* Far below the 50 s after which rxe frees a QP that packets still pin. */
#define HOLD_AGE_NS (4000ULL * SB_MS)
#define PAUSE_RTTS 4

/* With no window, ACKs are only for timing. */
#define UNWINDOWED_ASK_EVERY 16

void sb_requests_init(struct sb_requests *stream, u16 home_port)
{
	*stream = (struct sb_requests){ 0 };
	sb_steering_init(&stream->steering, home_port, false);
	sb_window_init(&stream->window);
	sb_escape_forget(&stream->escape);
}

/*
 * The answer is late. If it or its request was lost, one more packet draws
 * another; if it is stuck in a queue, a burst would only make that longer.
 */
static void expire(struct sb_requests *stream, struct sb_step *step)
{
	step->outcomes |= SB_HOLD_EXPIRED;
	if (sb_steering_awaits_echo(&stream->steering))
		sb_paths_unanswered(step->paths);
	stream->silent_ns += stream->patience_ns;
	if (stream->silent_ns >= sb_hold_longest_ns(stream, step)) {
		sb_phases_open(stream, step);
		return;
	}
	sb_phases_abort(stream, step);
	stream->nudge = true;
}

static void steer(struct sb_requests *stream, const struct sb_request *request,
		  struct sb_step *step)
{
	if (stream->order.drained &&
	    step->now - stream->answered_at >
		    (u64)PAUSE_RTTS * stream->sense.rtt_ns)
		sb_window_restart(&stream->window);
	sb_phases_steer(stream, request, step);
}

static bool must_wait(struct sb_requests *stream, const struct sb_step *step)
{
	if (stream->open || stream->nudge)
		return false;
	if (sb_steering_awaits_echo(&stream->steering))
		return true;
	if (stream->steering.phase == SB_PHASE_DRAINING)
		return sb_order_can_drain(&stream->order);
	if (!sb_requests_windowed(stream, step) || !stream->order.tail_asks ||
	    sb_sense_awaits_twin(&stream->sense) ||
	    sb_order_in_flight(&stream->order) < stream->window.size)
		return false;

	stream->window.limited = true;
	return true;
}

static bool is_over_cap(const struct sb_requests *stream,
			const struct sb_step *step)
{
	return sb_pacer_on(step) && !stream->open &&
	       step->now < stream->pacer.due;
}

/* Packets that may follow the last AckReq before we want another. */
static u32 ask_interval(const struct sb_requests *stream,
			const struct sb_step *step)
{
	if (stream->steering.phase == SB_PHASE_DRAINING || stream->nudge ||
	    sb_sense_awaits_twin(&stream->sense))
		return 1;
	if (!sb_step_balancing(step))
		return SB_RXE_WINDOW;
	/* The first ACK pairs the QP, and times a path free of our own queue. */
	if (!stream->order.started ||
	    (!stream->sense.min_rtt_ns && !stream->sense.in_flight &&
	     stream->order.drained))
		return 1;
	if (!sb_window_on(&stream->window))
		return SB_RXE_WINDOW;
	if (!step->config->congestion_control)
		return sb_max(stream->window.ask_every, UNWINDOWED_ASK_EVERY);
	return sb_window_ask_interval(&stream->window,
				      sb_order_in_flight(&stream->order),
				      stream->unasked,
				      sb_psn_diff(stream->message_end,
						  stream->order.next));
}

static void follow_message(struct sb_requests *stream,
			   const struct sb_request *request)
{
	if (request->opens_long) {
		stream->message_end = sb_outlook_message_end(request);
		sb_window_expect(&stream->window,
				 request->write_bytes / request->bytes);
	} else if (!stream->order.started ||
		   sb_psn_diff(request->psn, stream->message_end) > 0) {
		/* Left behind, it would come to lie ahead as PSNs wrap. */
		stream->message_end = sb_psn_add(request->psn, -1);
	}
}

static void send(struct sb_requests *stream, struct sb_request *request,
		 struct sb_step *step)
{
	u32 interval;

	sb_requests_stir(stream);
	follow_message(stream, request);
	interval = ask_interval(stream, step);
	/* rxe ignores NAKs until a retransmission has made progress. */
	if (sb_order_is_rewind(&stream->order, request->psn)) {
		interval = 1;
		sb_sense_cancel(&stream->sense);
	}

	if (sb_pacer_on(step)) {
		sb_pacer_sent(&stream->pacer, request,
			      sb_hold_longest_ns(stream, step), step);
		interval = sb_min(interval,
				  sb_pacer_ask_every(&stream->pacer, step));
	}
	if (sb_step_balancing(step) ||
	    stream->steering.phase == SB_PHASE_DRAINING)
		request->asks |= stream->unasked + 1U >= interval;

	if (stream->order.started && request->psn != stream->order.next)
		step->outcomes |= SB_PSN_JUMPED | SB_DROP_COPY;
	sb_order_sent(&stream->order, request);
	if (request->asks)
		sb_recovery_watch(stream, step);
	sb_sense_sent(&stream->sense, &stream->order, request, step);
	stream->deadline = 0;
	stream->nudge = false;
	stream->raced = false;
	if (sb_psn_diff(request->psn, stream->held_psn) >= 0)
		stream->held_since = 0;

	if (request->asks) {
		/* Only full packets go without asking. */
		sb_paths_earn(step->paths, stream->unasked * stream->order.mtu +
						   request->bytes);
		stream->unasked = 0;
		return;
	}
	stream->unasked = sb_min(stream->unasked + 1, SB_RXE_WINDOW);
	if (stream->order.tail_unique && !sb_pacer_on(step))
		stream->quick = sb_excess(interval, stream->unasked + 1);
	stream->unasked += stream->quick;
}

/* A retransmission may also begin in the middle of the newest READ. */
static bool is_retry(const struct sb_requests *stream,
		     const struct sb_request *request)
{
	s32 ahead = sb_psn_diff(request->psn, stream->offered);
	u32 whole = stream->offered_read_bytes;
	u32 mtu;

	if (ahead < (s32)sb_order_span(&stream->order, whole))
		return true;
	if (stream->order.mtu || !request->read_bytes)
		return false;

	/* Until we know the MTU: is it the rest of that READ at any MTU? */
	for (mtu = SB_SMALLEST_MTU; mtu <= SB_LARGEST_MTU; mtu *= 2)
		if ((u64)ahead * mtu + request->read_bytes == whole)
			return true;
	return false;
}

/* rxe hands over a packet, with `held` others waiting ahead of it. */
void sb_requests_offer(struct sb_requests *stream,
		       const struct sb_request *request, u32 held,
		       struct sb_step *step)
{
	if (held >= SB_REQUESTS_MAX_HELD) {
		step->outcomes |= SB_HOLD_OVERFLOWED;
		sb_phases_open(stream, step);
	} else if (stream->order.started && is_retry(stream, request)) {
		/* What we hold must not keep a retransmission waiting. */
		sb_phases_open(stream, step);
	}
	if (!held && (stream->order.drained || !stream->order.started)) {
		stream->races = false;
		stream->lap.futile = 0;
		sb_lap_arrive(&stream->lap, request->psn, step->now);
	}
	stream->offered = request->psn;
	stream->offered_read_bytes = request->read_bytes;
}

/*
 * May the oldest waiting packet leave? If so it counts as sent from
 * its port, and request->asks says whether it must carry AckReq. If not,
 * ask again after the next event, and at sb_requests_due().
 */
bool sb_requests_admit(struct sb_requests *stream, struct sb_request *request,
		       struct sb_step *step)
{
	bool rewind = sb_order_is_rewind(&stream->order, request->psn);
	bool awaits_answer;

	if (stream->deadline && step->now >= stream->deadline &&
	    !sb_phases_finish_wait(stream, step))
		expire(stream, step);
	if (rewind || (stream->held_since &&
		       step->now - stream->held_since > HOLD_AGE_NS))
		sb_phases_open(stream, step);
	else if (stream->steering.phase == SB_PHASE_STEADY)
		steer(stream, request, step);

	awaits_answer = must_wait(stream, step);
	if (awaits_answer || is_over_cap(stream, step)) {
		if (!stream->held_since) {
			stream->held_since = step->now;
			stream->held_psn = stream->offered;
		}
		if (!awaits_answer)
			stream->deadline = 0;
		else if (!stream->deadline)
			sb_hold_set_deadline(stream, step);
		return false;
	}

	if (rewind)
		sb_recovery_retry(stream, step);
	send(stream, request, step);
	/* A retransmission starts afresh, unless nothing is being answered. */
	if (rewind) {
		stream->open =
			stream->silent_ns >= sb_hold_longest_ns(stream, step);
		if (request->read_bytes)
			sb_reads_expect(&stream->reads, request->psn);
		else
			stream->reads.state = SB_READING_BETWEEN;
		step->outcomes |= SB_KEEP_COPY;
	}
	return true;
}

static void finish_round(struct sb_requests *stream, struct sb_round *round,
			 struct sb_step *step)
{
	stream->marked = false;
	sb_escape_round(&stream->escape);
	step->round = round->marked || round->delayed ? SB_ROUND_CONGESTED :
							SB_ROUND_CALM;
	sb_nearest_sample(&step->paths->nearest, stream->steering.port,
			  round->rtt_ns, step->now);
	sb_window_update(&stream->window, round);
	if (sb_steering_free(&stream->steering) &&
	    step->config->mode != SEQBALANCE_MODE_OFF)
		sb_phases_round(stream, round, step);
}

static void take_answer(struct sb_requests *stream, enum sb_answer answer,
			u32 psn, u16 from_port, struct sb_step *step)
{
	struct sb_round round = {
		.marked = stream->marked,
		.content_rounds = stream->steering.policy.content,
		.urgent = sb_step_urgent(step),
		/* A pinned stream never learns that a queue is its own. */
		.modest = step->config->class == SEQBALANCE_CLASS_BULK ||
			  stream->steering.pinned_port
	};
	u32 delivered;

	delivered = sb_order_answered(&stream->order, psn);
	if (!delivered)
		return;

	sb_reads_follow(&stream->reads, answer, psn);
	stream->open = false;
	stream->nudge = false;
	stream->silent_ns = 0;
	if (!sb_steering_awaits_echo(&stream->steering))
		stream->deadline = 0;
	sb_paths_delivered(step->paths, delivered, step->now);
	if (stream->answer_port && from_port != stream->answer_port) {
		sb_sense_new_path(&stream->sense);
		sb_reads_new_path(&stream->reads);
	} else if (answer != SB_ANSWER_ACK) {
		/* A wait that began before the READ left was the application's. */
		sb_reads_arrived(&stream->reads,
				 answer == SB_ANSWER_READ_FIRST ? 1 : delivered,
				 sb_elapsed(step->now,
					    sb_max(stream->answered_at,
						   stream->escape.quiet_since)),
				 answer != SB_ANSWER_READ_FIRST,
				 stream->sense.rtt_ns, step->paths);
	}
	stream->answer_port = from_port;

	if (sb_sense_answered(&stream->sense, &stream->order, step, &round))
		finish_round(stream, &round, step);
	step->outcomes |= SB_DROP_COPY;
	if (sb_psn_diff(stream->order.acked, stream->lost_psn) > 0)
		stream->recovering = false;
	stream->answered_at = step->now;
	if (stream->steering.phase == SB_PHASE_DRAINING &&
	    stream->order.drained)
		sb_phases_finish_drain(stream, step);
}

/* A response has arrived from `from_port`. Returns false to keep it from rxe. */
bool sb_requests_answer(struct sb_requests *stream, enum sb_answer answer,
			u32 psn, u16 from_port, struct sb_step *step)
{
	if (!sb_recovery_admit(stream, answer, psn, from_port, step))
		return false;

	if (sb_answer_is_nak(answer)) {
		stream->silent_ns = 0;
		sb_sense_cancel(&stream->sense);
		sb_phases_open(stream, step);
		sb_recovery_nak(stream, answer, step);
	} else if (sb_reads_gap(&stream->reads, &stream->order, answer, psn)) {
		sb_recovery_note_loss(stream, step);
		sb_recovery_nak(stream, answer, step);
	} else {
		sb_escape_heard(&stream->escape, step->now);
		take_answer(stream, answer, psn, from_port, step);
		sb_recovery_heard(stream, step);
	}
	return true;
}

/* Returns false if the CNP, which came from `port`, is about another path. */
bool sb_requests_cnp(struct sb_requests *stream, u16 port,
		     const struct sb_step *step)
{
	if (!stream->order.started ||
	    !sb_steering_cnp(&stream->steering, port, !stream->sense.min_rtt_ns,
			     step))
		return false;
	stream->marked = true;
	if (sb_window_alarm(&stream->window))
		sb_requests_stir(stream);
	return true;
}

void sb_requests_echo(struct sb_requests *stream, const struct sb_echo *echo,
		      struct sb_step *step)
{
	struct sb_steering *steering = &stream->steering;

	if (echo->flags & SB_PROBE_CHECK) {
		sb_recovery_echo(stream, echo, step);
		return;
	}
	if (echo->port == steering->port && sb_echo_is_timed(echo))
		sb_path_sample(&steering->policy.own, echo);
	sb_phases_echo(stream, echo, step);
}

/* Move to `port` as soon as that is safe, however many drains it takes. */
void sb_requests_order_move(struct sb_requests *stream, u16 port, bool pin,
			    struct sb_step *step)
{
	sb_phases_abort(stream, step);
	sb_steering_order(&stream->steering, port, pin);
	if (sb_steering_aim_as_told(&stream->steering, step))
		sb_phases_start_move(stream, step);
}

enum seqbalance_status sb_requests_status(const struct sb_requests *stream,
					  bool paired,
					  const struct sb_step *step)
{
	if (sb_step_balancing(step) && sb_steering_free(&stream->steering)) {
		if (!stream->order.started)
			return SEQBALANCE_STATUS_RESPONDER;
		if (!paired)
			return SEQBALANCE_STATUS_UNPAIRED;
		if (stream->open)
			return SEQBALANCE_STATUS_RECOVERING;
	}
	return sb_steering_status(&stream->steering, step);
}

/* Could rxe carry on without us, and keep its packets in order? */
bool sb_requests_at_home(const struct sb_requests *stream)
{
	const struct sb_steering *steering = &stream->steering;

	return stream->order.drained ||
	       (steering->port == steering->home_port &&
		steering->phase == SB_PHASE_STEADY);
}
