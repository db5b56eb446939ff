/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_STEERING_H
#define SB_CORE_STEERING_H

#include "../step.h"

/**
 * struct sb_steering - where a stream is, and where it is going
 * @port: source port in use
 * @home_port: source port that rxe chose
 * @target_port: where the move under way leads
 * @ordered_port: where the stream has been told to go once, or 0
 * @pinned_port: where it has been told to stay, or 0
 * @reason: enum seqbalance_reason of the move under way, or of the last
 * @draining: a move is under way, and waits for its proof
 * @responses: it is a response stream
 */
struct sb_steering {
	u16 port;
	u16 home_port;
	u16 target_port;
	u16 ordered_port;
	u16 pinned_port;
	u8 reason;
	bool draining;
	bool responses;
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
	return !steering->draining && !steering->pinned_port &&
	       !steering->ordered_port;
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
bool sb_steering_move(struct sb_steering *steering, bool drained,
		      struct sb_step *step);
void sb_steering_abort(struct sb_steering *steering, struct sb_step *step);

#endif
