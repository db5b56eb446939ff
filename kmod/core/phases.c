// SPDX-License-Identifier: GPL-2.0
/*
 * How a request stream gets from one port to the next.
 *
 *   STEADY --a better port--> DRAINING --proof--> LOOKING --echo--> STEADY
 *   STEADY --idle, with a long message--> RACING --first echo--> STEADY
 *   STEADY --a slow lap--> DRAINING --proof--> RACING
 *
 * Each of these moves first waits in TRYING, if its trial is still under way.
 */
#include "phases.h"

#include "hold.h"
#include "outlook.h"
#include "race.h"

static void enter(struct sb_requests *stream, enum sb_phase phase)
{
	stream->steering.phase = phase;
	stream->deadline = 0;
	sb_requests_stir(stream);
}

void sb_phases_abort(struct sb_requests *stream, struct sb_step *step)
{
	sb_steering_abort(&stream->steering, step);
	enter(stream, SB_PHASE_STEADY);
}

/* Let everything go on the old port, until the stream makes progress again. */
void sb_phases_open(struct sb_requests *stream, struct sb_step *step)
{
	sb_phases_abort(stream, step);
	stream->open = true;
	stream->held_since = 0;
}

void sb_phases_move(struct sb_requests *stream, enum seqbalance_event_type how,
		    struct sb_step *step)
{
	u32 min_rtt_ns = stream->sense.min_rtt_ns;

	sb_steering_move(&stream->steering, how, step);
	enter(stream, SB_PHASE_STEADY);
	stream->marked = false;
	sb_sense_new_path(&stream->sense);
	/* No probe has been this way. */
	if (how != SEQBALANCE_EVENT_TYPE_MOVED_FORCED &&
	    !sb_steering_by_choice(&stream->steering))
		sb_escape_forget(&stream->escape);
	/* Its paths seem to be of one length, and may all end in the same queue. */
	if (stream->races && how == SEQBALANCE_EVENT_TYPE_MOVED_DRAINED &&
	    sb_steering_by_choice(&stream->steering))
		sb_sense_inherit(&stream->sense, min_rtt_ns);
	sb_lap_arrive(&stream->lap, stream->order.acked, step->now);
}

static void move_drained(struct sb_requests *stream, struct sb_step *step)
{
	sb_phases_move(stream,
		       stream->was_busy ? SEQBALANCE_EVENT_TYPE_MOVED_DRAINED :
					  SEQBALANCE_EVENT_TYPE_MOVED_IDLE,
		       step);
}

/* The stream is drained, and its target is settled. */
static void move_if_it_fits(struct sb_requests *stream, struct sb_step *step)
{
	struct sb_steering *steering = &stream->steering;

	if (sb_steering_target_fits(steering, step)) {
		move_drained(stream, step);
	} else if (stream->open || stream->nudge ||
		   sb_steering_refused(steering, step)) {
		sb_phases_abort(stream, step);
	} else {
		enter(stream, SB_PHASE_TRYING);
		sb_hold_set_deadline(stream, step);
		/* With no echo to wait for, give ICMP a round trip. */
		if (!sb_paths_peer_echoes(step->paths))
			stream->deadline =
				step->now + sb_clamp(stream->sense.rtt_ns, 1,
						     stream->patience_ns);
	}
}

/* A hold has reached its deadline. Returns true if that was all it waited for. */
bool sb_phases_finish_wait(struct sb_requests *stream, struct sb_step *step)
{
	struct sb_steering *steering = &stream->steering;

	if (steering->phase != SB_PHASE_TRYING || !sb_step_balancing(step) ||
	    sb_paths_peer_echoes(step->paths) ||
	    sb_steering_refused(steering, step))
		return false;
	move_drained(stream, step);
	return true;
}

/* The steering has been aimed. */
void sb_phases_start_move(struct sb_requests *stream, struct sb_step *step)
{
	stream->was_busy = !stream->order.drained;
	if (stream->was_busy && (stream->open || !stream->order.started))
		return;

	sb_steering_try(&stream->steering, step);
	if (stream->was_busy)
		enter(stream, SB_PHASE_DRAINING);
	else
		move_if_it_fits(stream, step);
}

static void await_winner(struct sb_requests *stream, bool was_busy,
			 struct sb_step *step)
{
	stream->steering.target_port = 0;
	stream->raced = true;
	stream->was_busy = was_busy;
	enter(stream, SB_PHASE_RACING);
	sb_hold_set_deadline(stream, step);
}

static u32 ahead_bytes(const struct sb_requests *stream)
{
	return sb_outlook_bytes(&stream->order, stream->message_end,
				stream->offered);
}

static void race_again(struct sb_requests *stream, struct sb_step *step)
{
	if (sb_race_again(stream->steering.port, ahead_bytes(stream), step))
		await_winner(stream, true, step);
	else
		enter(stream, SB_PHASE_STEADY);
}

void sb_phases_finish_drain(struct sb_requests *stream, struct sb_step *step)
{
	struct sb_steering *steering = &stream->steering;
	bool by_choice = sb_steering_by_choice(steering);

	if (!sb_step_balancing(step) &&
	    steering->target_port != steering->home_port) {
		sb_phases_abort(stream, step);
	} else if (!steering->target_port) {
		race_again(stream, step);
	} else if (by_choice &&
		   sb_policy_wants_second_look(&steering->policy, step)) {
		enter(stream, SB_PHASE_LOOKING);
		sb_hold_set_deadline(stream, step);
		sb_step_probe(step, steering->port);
	} else {
		move_if_it_fits(stream, step);
	}
}

static bool aim_by_choice(struct sb_steering *steering, u16 port)
{
	return sb_steering_aim(steering, port, steering->policy.evidence);
}

static void start_race(struct sb_requests *stream,
		       const struct sb_request *request, struct sb_step *step)
{
	if (!stream->order.drained || stream->raced || stream->open ||
	    stream->nudge || !sb_step_balancing(step) ||
	    !sb_steering_free(&stream->steering))
		return;

	stream->raced = true;
	if (sb_race_start(request, stream->steering.port,
			  stream->sense.min_rtt_ns, step))
		await_winner(stream, false, step);
}

static void finish_race(struct sb_requests *stream, const struct sb_echo *echo,
			struct sb_step *step)
{
	struct sb_steering *steering = &stream->steering;

	enter(stream, SB_PHASE_STEADY);
	if (sb_step_balancing(step) && sb_steering_free(steering) &&
	    sb_paths_in_range(step, echo->port) &&
	    sb_steering_aim(steering, echo->port, SEQBALANCE_REASON_DELAY)) {
		/* Laps space races out, so surveys need not pause for them. */
		steering->policy.backoff = 0;
		sb_steering_try(steering, step);
		move_if_it_fits(stream, step);
	}
	if (echo->port == steering->port)
		sb_sense_echoed(&stream->sense,
				sb_elapsed(step->now, echo->sent_at),
				step->paths);
}

/* Moves that begin when a packet is about to leave. */
void sb_phases_steer(struct sb_requests *stream,
		     const struct sb_request *request, struct sb_step *step)
{
	struct sb_steering *steering = &stream->steering;

	if (sb_steering_aim_as_told(steering, step) ||
	    (stream->order.drained && !stream->races &&
	     sb_step_balancing(step) && sb_steering_free(steering) &&
	     aim_by_choice(steering,
			   sb_policy_idle(&steering->policy,
					  sb_outlook_is_short(request, step),
					  stream->sense.min_rtt_ns, step))))
		sb_phases_start_move(stream, step);
	else
		start_race(stream, request, step);
}

static bool wants_race(struct sb_requests *stream, struct sb_round *round,
		       struct sb_step *step)
{
	/* A READ's rate is the way back's, and a cap's is no path's. */
	round->races = sb_requests_windowed(stream, step) &&
		       !stream->sense.is_read && !sb_pacer_on(step) &&
		       sb_race_suits(round, step);
	stream->races = round->races;
	return round->races &&
	       sb_lap_calls_for_race(&stream->lap, stream->order.acked, step) &&
	       sb_race_pays(round->ahead_bytes, step);
}

/* A stream that is free to move has timed a round. */
void sb_phases_round(struct sb_requests *stream, struct sb_round *round,
		     struct sb_step *step)
{
	u16 port;

	round->ahead_bytes = ahead_bytes(stream);
	if (wants_race(stream, round, step)) {
		stream->steering.target_port = 0;
		enter(stream, SB_PHASE_DRAINING);
		return;
	}

	/* A stream with a class has said that its path is worth the probes. */
	if (step->config->class != SEQBALANCE_CLASS_AUTO)
		round->ahead_bytes = SB_ENDLESS;
	port = sb_policy_round(&stream->steering.policy, round, step);
	/* An idle stream chooses when it knows what it has to send. */
	if (stream->order.drained)
		sb_race_prepare(stream->steering.port, step);
	else if (aim_by_choice(&stream->steering, port))
		sb_phases_start_move(stream, step);
}

void sb_phases_echo(struct sb_requests *stream, const struct sb_echo *echo,
		    struct sb_step *step)
{
	struct sb_steering *steering = &stream->steering;

	if (sb_steering_awaits_echo(steering) &&
	    sb_steering_refused(steering, step)) {
		sb_phases_abort(stream, step);
		return;
	}
	if (steering->phase == SB_PHASE_TRYING) {
		if (!sb_step_balancing(step))
			sb_phases_abort(stream, step);
		else if (sb_steering_target_fits(steering, step))
			move_drained(stream, step);
		return;
	}
	/* The wait began when its deadline was set. */
	if (!sb_steering_awaits_echo(steering) || !sb_echo_is_timed(echo) ||
	    echo->sent_at < stream->deadline - stream->patience_ns)
		return;

	if (steering->phase == SB_PHASE_RACING) {
		finish_race(stream, echo, step);
		return;
	}
	if (echo->port != steering->port)
		return;

	if (stream->order.drained && sb_steering_second_look(steering, step))
		move_if_it_fits(stream, step);
	else
		enter(stream, SB_PHASE_STEADY);
}
