// SPDX-License-Identifier: GPL-2.0
/*
 * The state machine of a response stream: ACKs, READ data and atomic results.
 *
 * Nothing acknowledges a response, so the proof of drain is a fence: a probe
 * that follows the stream's packets through the same queues. Its echo says that
 * they have all left the fabric. The rules are those of a request stream: no new
 * port without the proof, and no hold without a deadline. There is no second
 * look, because the requester sends no CNP for a stream's own queue.
 */
#include "responses.h"

#include "pick.h"

#define DEFAULT_RTT_NS (2 * SB_MS)
/* Marks come by chance, so one round without says little. */
#define RTTS_PER_CALM_ROUND 2

void sb_responses_init(struct sb_responses *stream, u16 home_port)
{
	*stream = (struct sb_responses){ 0 };
	sb_steering_init(&stream->steering, home_port, true);
}

static u32 rtt_ns(const struct sb_responses *stream)
{
	return sb_max(stream->rtt_ns, DEFAULT_RTT_NS);
}

static void fence(struct sb_responses *stream, struct sb_step *step)
{
	sb_steering_try(&stream->steering, step);
	sb_step_send(step,
		     (struct sb_probe_order){ .port = stream->steering.port,
					      .flags = SB_PROBE_FENCE });
	stream->steering.phase = SB_PHASE_DRAINING;
	stream->since = step->now;
	stream->patience_ns =
		sb_min(sb_max((u64)SB_HOLD_RTTS * rtt_ns(stream),
			      SB_HOLD_MIN_NS),
		       sb_step_longest_hold_ns(step, stream->rtt_ns));
}

static void abort_move(struct sb_responses *stream, struct sb_step *step)
{
	stream->aimed = false;
	sb_steering_abort(&stream->steering, step);
}

static void move(struct sb_responses *stream, enum seqbalance_event_type how,
		 struct sb_step *step)
{
	stream->aimed = false;
	stream->round_at = step->now;
	stream->moves++;
	sb_steering_move(&stream->steering, how, step);
}

static void expire(struct sb_responses *stream, struct sb_step *step)
{
	u64 deadline = sb_responses_deadline(stream);

	if (!deadline || step->now < deadline)
		return;
	step->outcomes |= SB_HOLD_EXPIRED;
	/* The fence may be standing behind more data than we allowed for. */
	stream->rtt_ns = sb_max(stream->rtt_ns, stream->patience_ns / 4);
	abort_move(stream, step);
}

/* The steering has been aimed, and every packet so far has been sent. */
static void start_move(struct sb_responses *stream, struct sb_step *step)
{
	struct sb_steering *steering = &stream->steering;

	/* The last fence went unanswered, and not long ago. */
	if (step->now < steering->policy.not_before && !stream->aimed &&
	    steering->policy.verdict == SEQBALANCE_STATUS_RECOVERING)
		return;

	if (step->paths->echoed_at) {
		fence(stream, step);
	} else {
		/* Hold nothing for a peer that may never echo. */
		stream->aimed = false;
		sb_step_probe(step, steering->port);
		sb_policy_back_off(&steering->policy,
				   SEQBALANCE_STATUS_RECOVERING, step);
	}
}

static void finish_round(struct sb_responses *stream, bool marked,
			 struct sb_step *step)
{
	struct sb_steering *steering = &stream->steering;
	/* A mark says that there is a queue, and the probes how long it is. */
	struct sb_round round = {
		.rtt_ns = rtt_ns(stream),
		.queue_ns = rtt_ns(stream) / 2,
		.packet_ns = rtt_ns(stream) / 16,
		.ahead_bytes = SB_ENDLESS,
		.marked = marked,
	};

	stream->round_at = step->now;
	if (!sb_steering_free(steering) || stream->aimed)
		return;

	sb_pick_claim(step, &steering->policy.own, steering->policy.margin_ns);
	stream->aimed = sb_steering_aim(steering,
					sb_policy_round(&steering->policy,
							&round, step),
					SEQBALANCE_REASON_CNP);
}

static void steer(struct sb_responses *stream, struct sb_step *step)
{
	struct sb_steering *steering = &stream->steering;

	if (!sb_step_balancing(step) || !sb_steering_free(steering))
		stream->aimed = false;
	if (sb_steering_aim_as_told(steering, step) || stream->aimed)
		start_move(stream, step);
	else if (!steering->policy.strikes)
		stream->restless = false;
	else if (sb_elapsed(step->now, stream->round_at) >
		 (u64)RTTS_PER_CALM_ROUND * rtt_ns(stream))
		finish_round(stream, false, step);
}

/* More is waiting than may be held. */
void sb_responses_overflow(struct sb_responses *stream, struct sb_step *step)
{
	if (stream->steering.phase != SB_PHASE_STEADY)
		step->outcomes |= SB_HOLD_OVERFLOWED;
	abort_move(stream, step);
}

/*
 * May the oldest waiting packet leave? All before it must have. If not, ask
 * again after the next event, and at sb_responses_deadline().
 */
bool sb_responses_admit(struct sb_responses *stream,
			struct sb_response response, struct sb_step *step)
{
	expire(stream, step);
	/* In the middle of a READ, rxe would pour the rest into our hold. */
	if (stream->steering.phase == SB_PHASE_STEADY && response.at_boundary)
		steer(stream, step);
	if (stream->steering.phase != SB_PHASE_STEADY)
		return false;

	if (response.is_data) {
		sb_paths_delivered(step->paths, 1, step->now);
		sb_paths_earn(step->paths, response.bytes);
	}
	stream->carries_data |= response.is_data;
	return true;
}

/* For a stream with nothing to send, whose every packet has left. */
void sb_responses_go_home(struct sb_responses *stream, struct sb_step *step)
{
	expire(stream, step);
	if (stream->steering.phase == SB_PHASE_STEADY &&
	    sb_steering_aim_as_told(&stream->steering, step))
		start_move(stream, step);
}

bool sb_responses_cnp(struct sb_responses *stream, u16 port,
		      struct sb_step *step)
{
	/* ACKs draw no CNP. */
	if (!stream->carries_data ||
	    !sb_steering_cnp(&stream->steering, port, false, step))
		return false;

	sb_responses_stir(stream);
	if (sb_elapsed(step->now, stream->round_at) >= rtt_ns(stream))
		finish_round(stream, true, step);
	return true;
}

void sb_responses_echo(struct sb_responses *stream, const struct sb_echo *echo,
		       struct sb_step *step)
{
	struct sb_steering *steering = &stream->steering;

	if (echo->port == steering->port && sb_echo_is_timed(echo)) {
		stream->rtt_ns = sb_elapsed(step->now, echo->sent_at);
		sb_path_sample(&steering->policy.own, echo);
	}
	/* An echo that is too late for its fence says how long the next needs. */
	if (step->config->unloading && echo->flags & SB_PROBE_FENCE)
		stream->rtt_ns = sb_max(stream->rtt_ns,
					sb_elapsed(step->now, echo->sent_at));
	if (steering->phase == SB_PHASE_DRAINING &&
	    echo->port == steering->port && echo->flags & SB_PROBE_FENCE &&
	    echo->sent_at >= stream->since)
		steering->phase = SB_PHASE_TRYING;
	if (steering->phase != SB_PHASE_TRYING)
		return;

	if (sb_steering_refused(steering, step) ||
	    (!sb_step_balancing(step) &&
	     steering->target_port != steering->home_port))
		abort_move(stream, step);
	else if (sb_steering_target_fits(steering, step))
		move(stream, SEQBALANCE_EVENT_TYPE_MOVED_DRAINED, step);
}

/* The move begins with the next message, when all before it have left. */
void sb_responses_order_move(struct sb_responses *stream, u16 port, bool pin,
			     struct sb_step *step)
{
	abort_move(stream, step);
	sb_steering_order(&stream->steering, port, pin);
	sb_responses_stir(stream);
}

/* The port to echo a check from. Any but our own is one that we would move to. */
u16 sb_responses_check_port(const struct sb_responses *stream, u16 wanted,
			    u8 flags, const struct sb_step *step)
{
	const struct sb_config *config = step->config;

	if (flags & SB_PROBE_AS_RESPONSE)
		return stream->steering.port;
	if (sb_paths_in_range(step, wanted))
		return wanted;
	return config->port_min +
	       wanted % (config->port_max - config->port_min + 1);
}

/* The requester has found this stream's path dead, and `port` alive. */
void sb_responses_escape(struct sb_responses *stream, u16 port,
			 struct sb_step *step)
{
	struct sb_steering *steering = &stream->steering;

	if (!sb_responses_movable(stream, step) ||
	    !sb_paths_in_range(step, port) || port == steering->port)
		return;

	abort_move(stream, step);
	sb_steering_aim(steering, port, SEQBALANCE_REASON_DEAD_PATH);
	move(stream, SEQBALANCE_EVENT_TYPE_MOVED_FORCED, step);
}

bool sb_responses_at_home(const struct sb_responses *stream)
{
	return stream->steering.port == stream->steering.home_port &&
	       stream->steering.phase == SB_PHASE_STEADY;
}
