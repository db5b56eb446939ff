// SPDX-License-Identifier: GPL-2.0
/* A stream's source port. Once it has sent, only sb_steering_move() changes that. */
#include "steering.h"

void sb_steering_init(struct sb_steering *steering, u16 home_port,
		      bool responses)
{
	*steering = (struct sb_steering){
		.port = home_port,
		.home_port = home_port,
		.responses = responses,
	};
}

/* Only for a stream that has never sent a packet. */
void sb_steering_start_on(struct sb_steering *steering, u16 port)
{
	steering->port = port;
	steering->ordered_port = 0;
}

void sb_steering_order(struct sb_steering *steering, u16 port, bool pin)
{
	steering->pinned_port = pin ? port : 0;
	steering->ordered_port = pin || port == steering->port ? 0 : port;
}

/* Returns false if there is nowhere to go. */
bool sb_steering_aim(struct sb_steering *steering, u16 port,
		     enum seqbalance_reason reason)
{
	if (!port || port == steering->port)
		return false;

	steering->target_port = port;
	steering->reason = reason;
	return true;
}

/* Aim where the mode or the administrator wants the stream to be. */
bool sb_steering_aim_as_told(struct sb_steering *steering,
			     const struct sb_step *step)
{
	if (!sb_step_balancing(step))
		return sb_steering_aim(steering, steering->home_port,
				       SEQBALANCE_REASON_RESTORE);
	return sb_steering_aim(steering, sb_steering_pending(steering),
			       SEQBALANCE_REASON_MANUAL);
}

static void report(const struct sb_steering *steering,
		   enum seqbalance_event_type type, struct sb_step *step)
{
	sb_step_event(step,
		      (struct sb_event){ .old_port = steering->port,
					 .port = steering->target_port,
					 .type = type,
					 .reason = steering->reason,
					 .responses = steering->responses });
}

/* The peer may have begun to echo since the choice, or ICMP may have come. */
static bool fails_trial(const struct sb_steering *steering,
			const struct sb_step *step)
{
	u16 mtu = sb_paths_mtu(step->paths, steering->target_port);

	return mtu == SB_TRIAL_TOO_BIG ||
	       (mtu < step->mtu && sb_paths_peer_echoes(step->paths));
}

static bool is_by_choice(const struct sb_steering *steering)
{
	return steering->reason == SEQBALANCE_REASON_CNP ||
	       steering->reason == SEQBALANCE_REASON_DELAY;
}

/* A drain takes time, and settings may change meanwhile. */
static bool is_allowed(const struct sb_steering *steering,
		       const struct sb_step *step)
{
	if (!is_by_choice(steering))
		return sb_step_balancing(step) ||
		       steering->target_port == steering->home_port;
	return sb_step_balancing(step) && !steering->pinned_port &&
	       !sb_step_stays(step) &&
	       sb_paths_in_range(step, steering->target_port);
}

/* Aborts the move if it may no longer be made. */
static bool refuse(struct sb_steering *steering, struct sb_step *step)
{
	if (is_allowed(steering, step)) {
		if (!is_by_choice(steering) || !fails_trial(steering, step))
			return false;
		/* Else the trial has only been forgotten. */
		if (sb_paths_mtu(step->paths, steering->target_port))
			steering->reason = SEQBALANCE_REASON_MTU;
	}
	sb_steering_abort(steering, step);
	return true;
}

/*
 * Takes the port aimed at, if the stream is proved to be `drained` or its path
 * is dead. Returns false if it has not moved.
 */
bool sb_steering_move(struct sb_steering *steering, bool drained,
		      struct sb_step *step)
{
	if (steering->reason == SEQBALANCE_REASON_DEAD_PATH) {
		if (sb_paths_mtu(step->paths, steering->port) ==
		    SB_TRIAL_TOO_BIG)
			steering->reason = SEQBALANCE_REASON_MTU;
		sb_paths_forget_trials(step->paths);
		report(steering, SEQBALANCE_EVENT_TYPE_MOVED_FORCED, step);
	} else {
		if (!drained || refuse(steering, step))
			return false;
		report(steering,
		       steering->draining ?
			       SEQBALANCE_EVENT_TYPE_MOVED_DRAINED :
			       SEQBALANCE_EVENT_TYPE_MOVED_IDLE,
		       step);
	}
	steering->port = steering->target_port;
	steering->draining = false;
	if (steering->port == steering->ordered_port)
		steering->ordered_port = 0;
	return true;
}

void sb_steering_abort(struct sb_steering *steering, struct sb_step *step)
{
	if (steering->draining)
		report(steering, SEQBALANCE_EVENT_TYPE_MOVE_ABORTED, step);
	steering->draining = false;
}
