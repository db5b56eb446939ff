// SPDX-License-Identifier: GPL-2.0
/*
 * A response stream: ACKs, READ data and atomic results. It cannot time its
 * packets, so its rounds are made of what the requester tells: a CNP, or a
 * READ that it has to ask for again.
 */
#include "responses.h"

void sb_responses_init(struct sb_responses *stream, u16 home_port)
{
	*stream = (struct sb_responses){ 0 };
	sb_steering_init(&stream->fence.steering, home_port, true);
}

static void finish_round(struct sb_responses *stream, struct sb_round round,
			 struct sb_step *step)
{
	u32 elapsed_ns = sb_elapsed(step->now, stream->round_at);

	round.delivered = stream->sent;
	round.pipe = sb_min(sb_scale(stream->sent, stream->rtt_ns, elapsed_ns),
			    SB_RXE_WINDOW);
	stream->round_at = step->now;
	stream->sent = 0;
	stream->attentive = true;
	if (!stream->chosen_port)
		stream->chosen_port =
			sb_choose_round(&stream->chooser, &round,
					&stream->fence.steering, step);
}

/* After a pause, the queue that a choice was made for is gone. Losses remain. */
static bool is_choice_fresh(const struct sb_responses *stream,
			    const struct sb_step *step)
{
	u64 pause_ns = (u64)SB_PAUSE_RTTS * stream->rtt_ns +
		       (u64)step->config->cnp_interval_us * SB_US;

	if (!sb_step_balancing(step) ||
	    !sb_steering_free(&stream->fence.steering))
		return false;
	return stream->chooser.reason != SEQBALANCE_REASON_CNP ||
	       step->now - stream->round_at < pause_ns;
}

/* Every packet so far has been sent, and the next opens a message. */
static void steer(struct sb_responses *stream, struct sb_step *step)
{
	struct sb_steering *steering = &stream->fence.steering;
	u16 port = is_choice_fresh(stream, step) ? stream->chosen_port : 0;

	stream->chosen_port = 0;
	if (sb_steering_aim_as_told(steering, step) ||
	    sb_steering_aim(steering, port, stream->chooser.reason)) {
		sb_fence_move(&stream->fence, step);
		sb_choose_arrive(&stream->chooser);
	} else if (!stream->chooser.attempts && !stream->chooser.strikes) {
		stream->attentive = false;
	} else if (stream->sent >= SB_RXE_WINDOW) {
		/* That is a round trip at least, and it has drawn no CNP. */
		finish_round(stream, (struct sb_round){}, step);
	}
}

/* More is waiting than may be held. */
void sb_responses_overflow(struct sb_responses *stream, struct sb_step *step)
{
	if (stream->fence.steering.draining)
		step->outcomes |= SB_HOLD_OVERFLOWED;
	sb_fence_give_up(&stream->fence, step);
}

/*
 * May the oldest waiting packet leave? All before it must have. If not, ask
 * again after the next event, and at sb_fence_deadline().
 */
bool sb_responses_admit(struct sb_responses *stream,
			struct sb_response response, struct sb_step *step)
{
	sb_fence_expire(&stream->fence, step);
	/* In the middle of a READ, rxe would pour the rest into our hold. */
	if (!stream->fence.steering.draining && response.at_boundary)
		steer(stream, step);
	if (stream->fence.steering.draining)
		return false;

	if (sb_responses_repeat(stream, response))
		finish_round(stream, (struct sb_round){ .lost = true }, step);
	sb_responses_sent(stream, response);
	return true;
}

/* For a stream with nothing to send, whose every packet has left. */
void sb_responses_go_home(struct sb_responses *stream, struct sb_step *step)
{
	sb_fence_expire(&stream->fence, step);
	if (!stream->fence.steering.draining &&
	    sb_steering_aim_as_told(&stream->fence.steering, step))
		sb_fence_move(&stream->fence, step);
}

/* Returns false if the CNP, which came from `port`, is about another path. */
bool sb_responses_cnp(struct sb_responses *stream, u16 port,
		      struct sb_step *step)
{
	/* ACKs draw no CNP. Our own CNPs name the port, and hardware's do not. */
	if (!stream->carries_data ||
	    step->config->mode == SEQBALANCE_MODE_OFF ||
	    (port != stream->fence.steering.port &&
	     sb_paths_peer_echoes(step->paths)))
		return false;

	if (sb_elapsed(step->now, stream->round_at) >= stream->rtt_ns)
		finish_round(stream, (struct sb_round){ .marked = true }, step);
	return true;
}

void sb_responses_echo(struct sb_responses *stream, const struct sb_echo *echo,
		       struct sb_step *step)
{
	struct sb_steering *steering = &stream->fence.steering;

	if (echo->port == steering->port && sb_echo_is_timed(echo))
		stream->rtt_ns = sb_elapsed(step->now, echo->sent_at);
	sb_fence_echo(&stream->fence, echo, step);
	if (!stream->chosen_port)
		stream->chosen_port =
			sb_choose_echo(&stream->chooser, echo, steering, step);
}

/* The move begins with the next message, when all before it have left. */
void sb_responses_order_move(struct sb_responses *stream, u16 port, bool pin,
			     struct sb_step *step)
{
	sb_steering_abort(&stream->fence.steering, step);
	sb_steering_order(&stream->fence.steering, port, pin);
	stream->chosen_port = 0;
	stream->attentive = true;
}

/* The port to echo a check from. Any but our own is one that we would move to. */
u16 sb_responses_check_port(const struct sb_responses *stream, u16 wanted,
			    u8 flags, const struct sb_step *step)
{
	const struct sb_config *config = step->config;

	if (flags & SB_PROBE_AS_RESPONSE)
		return stream->fence.steering.port;
	if (sb_paths_in_range(step, wanted))
		return wanted;
	return config->port_min +
	       wanted % (config->port_max - config->port_min + 1);
}

/* The requester has found this stream's path dead, and `port` alive. */
void sb_responses_escape(struct sb_responses *stream, u16 port,
			 struct sb_step *step)
{
	if (!sb_responses_movable(stream, step) ||
	    !sb_paths_in_range(step, port) ||
	    port == stream->fence.steering.port)
		return;
	stream->chosen_port = 0;
	sb_fence_escape(&stream->fence, port, step);
}

bool sb_responses_at_home(const struct sb_responses *stream)
{
	const struct sb_steering *steering = &stream->fence.steering;

	return steering->port == steering->home_port && !steering->draining;
}
