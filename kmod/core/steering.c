// SPDX-License-Identifier: GPL-2.0
/* The bookkeeping of a move. Proving that it is safe is the stream's job. */
#include "steering.h"

void sb_steering_init(struct sb_steering *steering, u16 home_port,
		      bool responses)
{
	*steering = (struct sb_steering){
		.port = home_port,
		.home_port = home_port,
		.responses = responses,
		.policy.own.port = home_port,
	};
}

/* Only for a stream that has never sent a packet. */
void sb_steering_start_on(struct sb_steering *steering, u16 port)
{
	steering->port = port;
	steering->ordered_port = 0;
	steering->policy.own.port = port;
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

/* A move begins. */
void sb_steering_try(const struct sb_steering *steering, struct sb_step *step)
{
	if (sb_steering_target_fits(steering, step))
		return;
	sb_trials_note(&step->paths->trials, steering->target_port, 0);
	sb_step_send(step,
		     (struct sb_probe_order){ .port = steering->target_port,
					      .size = SB_SIZE_TRIAL });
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

void sb_steering_move(struct sb_steering *steering,
		      enum seqbalance_event_type how, struct sb_step *step)
{
	if (how == SEQBALANCE_EVENT_TYPE_MOVED_FORCED) {
		if (sb_trials_mtu(&step->paths->trials, steering->port) ==
		    SB_TRIAL_TOO_BIG)
			steering->reason = SEQBALANCE_REASON_MTU;
		sb_paths_bury(step->paths, steering->port, step->now);
	}
	report(steering, how, step);
	steering->port = steering->target_port;
	steering->phase = SB_PHASE_STEADY;
	if (steering->port == steering->ordered_port)
		steering->ordered_port = 0;
	sb_policy_moved(&steering->policy, steering->port, step);
}

void sb_steering_abort(struct sb_steering *steering, struct sb_step *step)
{
	/* A race has no target, and so is no move yet. */
	if (steering->phase == SB_PHASE_STEADY || !steering->target_port)
		return;

	if (sb_steering_refused(steering, step))
		steering->reason = SEQBALANCE_REASON_MTU;
	report(steering, SEQBALANCE_EVENT_TYPE_MOVE_ABORTED, step);
	steering->phase = SB_PHASE_STEADY;
	sb_policy_back_off(&steering->policy, SEQBALANCE_STATUS_RECOVERING,
			   step);
}

/* The old port has been probed after the drain. Returns true to move on. */
bool sb_steering_second_look(struct sb_steering *steering, struct sb_step *step)
{
	if (sb_step_balancing(step) &&
	    sb_policy_still_congested(&steering->policy))
		return true;

	steering->phase = SB_PHASE_STEADY;
	step->outcomes |= SB_MOVE_SUPPRESSED;
	sb_policy_back_off(&steering->policy, SEQBALANCE_STATUS_OWN_QUEUE,
			   step);
	return false;
}

/* Is a CNP from `port` about the path that the stream is on? */
bool sb_steering_cnp(struct sb_steering *steering, u16 port, bool just_moved,
		     const struct sb_step *step)
{
	/* Our own CNPs name the port. Hardware's do not, so go by the time. */
	if (step->config->mode == SEQBALANCE_MODE_OFF ||
	    (port != steering->port &&
	     (sb_paths_peer_echoes(step->paths) || just_moved)))
		return false;

	steering->policy.own.marks++;
	return true;
}

enum seqbalance_status sb_steering_status(const struct sb_steering *steering,
					  const struct sb_step *step)
{
	if (steering->phase != SB_PHASE_STEADY && !steering->target_port)
		return SEQBALANCE_STATUS_SURVEYING;
	if (steering->phase != SB_PHASE_STEADY)
		return SEQBALANCE_STATUS_DRAINING;
	if (step->config->mode == SEQBALANCE_MODE_OFF)
		return SEQBALANCE_STATUS_OFF;
	if (step->config->mode == SEQBALANCE_MODE_OBSERVE)
		return SEQBALANCE_STATUS_OBSERVING;
	if (steering->pinned_port)
		return SEQBALANCE_STATUS_PINNED;
	if (sb_step_stays(step))
		return SEQBALANCE_STATUS_STAYING;
	return sb_policy_status(&steering->policy, step);
}
