// SPDX-License-Identifier: GPL-2.0
/*
 * A request stream. Each event goes to the gate, which keeps order; to recovery,
 * which watches for a dead path; and to the policy, which may only ask the gate
 * for a port or a limit.
 */
#include "requests.h"

/* With no window, ACKs are only for timing. */
#define UNWINDOWED_ASK_EVERY 16

void sb_requests_init(struct sb_requests *stream, u16 home_port)
{
	*stream = (struct sb_requests){ 0 };
	sb_steering_init(&stream->gate.steering, home_port, false);
	sb_escape_forget(&stream->recovery.escape);
}

static bool has_paused(const struct sb_requests *stream,
		       const struct sb_step *step)
{
	return !sb_order_in_flight(&stream->gate.order) &&
	       step->now - stream->answered_at >
		       (u64)SB_PAUSE_RTTS * stream->sense.rtt_ns;
}

static void start_afresh(struct sb_requests *stream, u32 message,
			 const struct sb_step *step)
{
	sb_window_start(&stream->window, message, step);
	sb_choose_arrive(&stream->chooser);
}

/* What has been measured holds for one port only. */
static void follow_port(struct sb_requests *stream, const struct sb_step *step)
{
	const struct sb_steering *steering = &stream->gate.steering;

	if (stream->sensed_port == steering->port)
		return;
	stream->sensed_port = steering->port;
	sb_sense_new_path(&stream->sense);
	if (!stream->starting)
		start_afresh(stream, 0, step);
	/* Only an escape has just timed its new path, and seen how it changes. */
	if (steering->reason != SEQBALANCE_REASON_DEAD_PATH)
		sb_escape_forget(&stream->recovery.escape);
}

/* The window is in full packets, and so has room for more short ones. */
static struct sb_limit limit_for(const struct sb_requests *stream,
				 const struct sb_request *request,
				 const struct sb_step *step)
{
	struct sb_limit limit = { ~0U,
				  sb_pacer_on(step) ? stream->pacer.due : 0 };
	u32 longest_ns = sb_gate_longest_hold_ns(&stream->gate, step);
	u32 mtu = step->mtu ?: SB_LARGEST_MTU;
	/* Only the last packet of a message may be short, and it always asks. */
	u32 bytes =
		request->asks ?
			sb_min((u64)request->bytes + request->read_bytes, mtu) :
			mtu;

	if (stream->starting)
		limit.due = sb_max(limit.due, sb_choose_due(&stream->chooser,
							    longest_ns, step));
	if (sb_requests_windowed(stream, step))
		limit.window = stream->window.size * (mtu / bytes);
	return limit;
}

static void follow_message(struct sb_requests *stream,
			   const struct sb_request *request)
{
	u32 packets = sb_min(request->write_bytes / request->bytes,
			     SB_BTH_NUMBER_MASK / 4);

	/* Left behind, the end would come to lie ahead as PSNs wrap. */
	if (packets || !stream->gate.order.started ||
	    sb_psn_diff(request->psn, stream->message_end) > 0)
		stream->message_end = sb_psn_add(request->psn, packets);
}

/* Packets that may follow the last AckReq before we want another. */
static u32 ask_interval(const struct sb_requests *stream, u32 psn,
			const struct sb_step *step)
{
	const struct sb_order *order = &stream->gate.order;
	u32 interval = sb_window_ask_every(&stream->window);

	if (sb_gate_needs_answer(&stream->gate))
		return 1;
	if (!sb_step_balancing(step))
		return SB_RXE_WINDOW;
	/* rxe ignores NAKs until a retransmission has made progress. */
	if (sb_order_is_rewind(order, psn) ||
	    sb_sense_wants_answer(&stream->sense, order))
		return 1;
	if (!sb_window_on(&stream->window))
		interval = SB_RXE_WINDOW;
	else if (!step->config->congestion_control)
		interval = sb_max(interval, UNWINDOWED_ASK_EVERY);
	return sb_pacer_on(step) ?
		       sb_min(interval,
			      sb_pacer_ask_every(&stream->pacer, step)) :
		       interval;
}

static void send(struct sb_requests *stream, struct sb_request *request,
		 struct sb_step *step)
{
	struct sb_sense *sense = &stream->sense;
	struct sb_gate *gate = &stream->gate;
	u32 interval;

	sb_requests_leave_fast_path(stream);
	follow_message(stream, request);
	if (sb_pacer_on(step))
		sb_pacer_sent(&stream->pacer, request,
			      sb_gate_longest_hold_ns(gate, step), step);
	interval = ask_interval(stream, request->psn, step);
	if (sb_step_balancing(step) || gate->steering.draining)
		request->asks |= stream->unasked + 1U >= interval;
	sb_gate_sent(gate, request, step);

	if (request->asks) {
		/* With no packet being timed, a queue may have grown unseen. */
		if (!sense->in_flight && gate->order.tail_unique)
			sb_escape_gap(&stream->recovery.escape,
				      sb_elapsed(step->now,
						 sense->sent_at +
							 sense->rtt_ns));
		sb_recovery_watch(&stream->recovery, gate, step);
		sb_sense_sent(sense, &gate->order, request, step);
		stream->unasked = 0;
		return;
	}
	stream->unasked = sb_min(stream->unasked + 1, SB_RXE_WINDOW);
	if (gate->order.tail_unique && !sb_pacer_on(step))
		stream->quick = sb_excess(interval, stream->unasked + 1);
	stream->unasked += stream->quick;
}

/*
 * May the oldest waiting packet leave? If so it counts as sent from its port,
 * and request->asks says whether it must carry AckReq. If not, ask again after
 * the next event, and at sb_requests_due().
 */
bool sb_requests_admit(struct sb_requests *stream, struct sb_request *request,
		       struct sb_step *step)
{
	bool rewind = sb_order_is_rewind(&stream->gate.order, request->psn);

	u32 packets = request->write_bytes / request->bytes + 1;

	if (!stream->starting && has_paused(stream, step)) {
		stream->starting = true;
		start_afresh(stream, packets, step);
		sb_choose_before(&stream->chooser, packets,
				 &stream->gate.steering, step);
	}
	if (!sb_gate_admit(&stream->gate, request,
			   limit_for(stream, request, step), step))
		return false;

	if (rewind) {
		sb_sense_cancel(&stream->sense);
		if (!stream->not_ready)
			sb_sense_lost(&stream->sense, step);
		sb_window_lost(&stream->window);
		sb_recovery_retry(&stream->recovery, &stream->gate, request,
				  step);
	}
	follow_port(stream, step);
	stream->starting = false;
	send(stream, request, step);
	if (rewind)
		step->outcomes |= SB_KEEP_COPY;
	return true;
}

static void move_by_choice(struct sb_requests *stream, u16 port,
			   struct sb_step *step)
{
	if (sb_steering_aim(&stream->gate.steering, port,
			    stream->chooser.reason))
		sb_gate_move(&stream->gate, step);
}

static void finish_round(struct sb_requests *stream, struct sb_round *round,
			 struct sb_step *step)
{
	const struct sb_sense *sense = &stream->sense;
	struct sb_gate *gate = &stream->gate;
	s32 ahead = sb_psn_diff(stream->message_end, gate->order.next);

	/* A train that a rival has slowed is no measure of the path. */
	round->content &= !sb_window_has_rival(&stream->window);
	step->round =
		sb_round_congested(round) ? SB_ROUND_CONGESTED : SB_ROUND_CALM;
	sb_escape_round(&stream->recovery.escape, sense->rtt_ns, step);
	sb_window_update(&stream->window, round, step);
	/* The first packet of a burst is answered long before the last. */
	if (sense->packet_ns || !sense->is_full)
		gate->rtt_ns =
			sb_clamp((u64)sense->packet_ns * stream->window.size,
				 sense->rtt_ns, SB_LONGEST_NS);

	/* READ data comes by a path that is the peer's to choose. */
	if (sense->is_read)
		return;
	round->ahead = ahead > 0 ? ahead : 0;
	move_by_choice(stream,
		       sb_choose_round(&stream->chooser, round, &gate->steering,
				       step),
		       step);
}

/* A response has arrived from `from_port`. Returns false to keep it from rxe. */
bool sb_requests_answer(struct sb_requests *stream, enum sb_answer answer,
			u32 psn, u16 from_port, struct sb_step *step)
{
	struct sb_gate *gate = &stream->gate;
	struct sb_round round;
	u32 delivered;

	sb_requests_leave_fast_path(stream);
	if (!sb_recovery_admit(&stream->recovery, gate, answer, psn, from_port,
			       step))
		return false;
	stream->not_ready |= answer == SB_ANSWER_RNR;
	delivered =
		sb_recovery_answer(&stream->recovery, gate, answer, psn, step);
	if (gate->open)
		sb_sense_cancel(&stream->sense);
	if (!delivered)
		return true;

	stream->answered_at = step->now;
	stream->not_ready = false;
	if (stream->answer_port && from_port != stream->answer_port)
		sb_sense_new_path(&stream->sense);
	stream->answer_port = from_port;
	if (stream->sensed_port == gate->steering.port &&
	    sb_sense_answered(&stream->sense, &gate->order, delivered, step,
			      &round))
		finish_round(stream, &round, step);
	if (stream->sense.measured)
		sb_window_measured(&stream->window,
				   sb_sense_capacity(&stream->sense));
	follow_port(stream, step);
	return true;
}

/* Returns false if the CNP, which came from `port`, is about another path. */
bool sb_requests_cnp(struct sb_requests *stream, u16 port,
		     const struct sb_step *step)
{
	/* Our own CNPs name the port. Hardware's do not, so go by the time. */
	if (!stream->gate.order.started ||
	    step->config->mode == SEQBALANCE_MODE_OFF ||
	    (port != stream->gate.steering.port &&
	     (sb_paths_peer_echoes(step->paths) || !stream->sense.min_rtt_ns)))
		return false;
	stream->sense.marked = true;
	return true;
}

/*
 * READ data has come with an ECN mark. Returns false if a CNP would only move a
 * stream away from its own queue. A peer that never echoes may need it to slow.
 */
bool sb_requests_data_marked(struct sb_requests *stream,
			     const struct sb_step *step)
{
	stream->sense.marked = true;
	return !stream->sense.content || !READ_ONCE(step->paths->probed_us);
}

void sb_requests_echo(struct sb_requests *stream, const struct sb_echo *echo,
		      struct sb_step *step)
{
	sb_requests_leave_fast_path(stream);
	if (echo->flags & SB_PROBE_CHECK)
		sb_recovery_echo(&stream->recovery, &stream->gate, echo, step);
	else
		move_by_choice(stream,
			       sb_choose_echo(&stream->chooser, echo,
					      &stream->gate.steering, step),
			       step);
}

/* Move to `port` as soon as that is safe, however many drains it takes. */
void sb_requests_order_move(struct sb_requests *stream, u16 port, bool pin,
			    struct sb_step *step)
{
	sb_requests_leave_fast_path(stream);
	sb_gate_abort(&stream->gate, step);
	sb_steering_order(&stream->gate.steering, port, pin);
	if (sb_steering_aim_as_told(&stream->gate.steering, step))
		sb_gate_move(&stream->gate, step);
}

enum seqbalance_status sb_requests_status(const struct sb_requests *stream,
					  bool paired,
					  const struct sb_step *step)
{
	const struct sb_gate *gate = &stream->gate;

	if (sb_step_balancing(step) && sb_steering_free(&gate->steering)) {
		if (!gate->order.started)
			return SEQBALANCE_STATUS_RESPONDER;
		if (!paired)
			return SEQBALANCE_STATUS_UNPAIRED;
		if (gate->open)
			return SEQBALANCE_STATUS_RECOVERING;
		if (has_paused(stream, step) && !sb_step_stays(step))
			return SEQBALANCE_STATUS_CLEAR;
	}
	return sb_choose_status(&stream->chooser, &gate->steering, step);
}

/* Could rxe carry on without us, and keep its packets in order? */
bool sb_requests_at_home(const struct sb_requests *stream)
{
	const struct sb_steering *steering = &stream->gate.steering;

	return stream->gate.order.drained ||
	       (steering->port == steering->home_port && !steering->draining);
}
