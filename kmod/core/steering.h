/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_STEERING_H
#define SB_CORE_STEERING_H

#include "policy.h"

enum sb_phase {
	SB_PHASE_STEADY,
	SB_PHASE_DRAINING,
	SB_PHASE_LOOKING,
	SB_PHASE_RACING,
	SB_PHASE_TRYING,
};

/**
 * struct sb_steering - where a stream is, and where it is going
 * @port: source port in use
 * @home_port: source port that rxe chose
 * @target_port: where the move under way leads, or 0 if a race is to say
 * @ordered_port: where the stream has been told to go once, or 0
 * @pinned_port: where it has been told to stay, or 0
 * @phase: enum sb_phase
 * @reason: enum seqbalance_reason of the move under way
 * @responses: it is a response stream
 * @policy: its own choice of port
 */
struct sb_steering {
	u16 port;
	u16 home_port;
	u16 target_port;
	u16 ordered_port;
	u16 pinned_port;
	u8 phase;
	u8 reason;
	bool responses;
	struct sb_policy policy;
};

/* Where the stream has been told to go and has not yet got to, or 0. */
static inline u16 sb_steering_pending(const struct sb_steering *steering)
{
	u16 port = steering->pinned_port ?: steering->ordered_port;

	return port == steering->port ? 0 : port;
}

/* May the policy choose, or has somebody else? */
static inline bool sb_steering_free(const struct sb_steering *steering)
{
	return steering->phase == SB_PHASE_STEADY && !steering->pinned_port &&
	       !steering->ordered_port;
}

static inline bool sb_steering_awaits_echo(const struct sb_steering *steering)
{
	return steering->phase == SB_PHASE_LOOKING ||
	       steering->phase == SB_PHASE_RACING ||
	       steering->phase == SB_PHASE_TRYING;
}

static inline bool sb_steering_by_choice(const struct sb_steering *steering)
{
	return steering->reason == SEQBALANCE_REASON_CNP ||
	       steering->reason == SEQBALANCE_REASON_DELAY;
}

/* Has the target had its trial, if it needs one? */
static inline bool sb_steering_target_fits(const struct sb_steering *steering,
					   const struct sb_step *step)
{
	return !sb_steering_by_choice(steering) ||
	       sb_trials_mtu(&step->paths->trials, steering->target_port) >=
		       step->mtu;
}

/* Has that trial drawn ICMP? */
static inline bool sb_steering_refused(const struct sb_steering *steering,
				       const struct sb_step *step)
{
	return sb_steering_by_choice(steering) &&
	       sb_trials_mtu(&step->paths->trials, steering->target_port) ==
		       SB_TRIAL_TOO_BIG;
}

static inline void sb_steering_unpin(struct sb_steering *steering)
{
	steering->pinned_port = 0;
}

void sb_steering_init(struct sb_steering *steering, u16 home_port,
		      bool responses);
void sb_steering_start_on(struct sb_steering *steering, u16 port);
void sb_steering_order(struct sb_steering *steering, u16 port, bool pin);
bool sb_steering_aim(struct sb_steering *steering, u16 port,
		     enum seqbalance_reason reason);
bool sb_steering_aim_as_told(struct sb_steering *steering,
			     const struct sb_step *step);
void sb_steering_try(const struct sb_steering *steering, struct sb_step *step);
void sb_steering_move(struct sb_steering *steering,
		      enum seqbalance_event_type how, struct sb_step *step);
void sb_steering_abort(struct sb_steering *steering, struct sb_step *step);
bool sb_steering_second_look(struct sb_steering *steering,
			     struct sb_step *step);
bool sb_steering_cnp(struct sb_steering *steering, u16 port, bool just_moved,
		     const struct sb_step *step);
enum seqbalance_status sb_steering_status(const struct sb_steering *steering,
					  const struct sb_step *step);

#endif
