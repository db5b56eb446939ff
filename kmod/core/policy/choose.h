/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_CHOOSE_H
#define SB_CORE_CHOOSE_H

#include "../order/steering.h"
#include "model.h"

enum sb_stage {
	SB_STAGE_WAITING,
	SB_STAGE_RACING,
	SB_STAGE_TRYING,
};

/**
 * struct sb_chooser - when and where one stream moves
 * @raced_at: when the newest race began
 * @first_ns: the round trip of the first other port to echo in it
 * @own_ns: that of the stream's own port if it has won, else 0
 * @credit: packets delivered that have not yet paid for an attempt
 * @port: that first port, or the one on trial; or 0
 * @far_port: one of those that came long after the stream's own, or 0
 * @strikes: congested rounds since the last attempt
 * @far_count: how many came that late
 * @luck: the draw for the next attempt, as a share of 256
 * @stage: enum sb_stage
 * @age: rounds spent in that stage
 * @calm: rounds in a row with no cause to move
 * @tenure: such rounds since the stream came to its port, up to SB_TENURE
 * @attempts: recent ones; calm rounds take them back
 * @reason: enum seqbalance_reason of the newest
 * @verdict: enum seqbalance_status, what the last round or race concluded
 * @idle: that attempt began with nothing under way
 */
struct sb_chooser {
	u64 raced_at;
	u32 first_ns;
	u32 own_ns;
	s32 credit;
	u16 port;
	u16 far_port;
	u16 strikes;
	u8 far_count;
	u8 luck;
	u8 stage;
	u8 age;
	u8 calm;
	u8 tenure;
	u8 attempts;
	u8 reason;
	u8 verdict;
	bool idle;
};

/* The stream has moved, or begins again after a pause. */
static inline void sb_choose_arrive(struct sb_chooser *chooser)
{
	chooser->tenure = 0;
	chooser->strikes = 0;
}

void sb_choose_before(struct sb_chooser *chooser, u32 packets,
		      const struct sb_steering *steering, struct sb_step *step);
u64 sb_choose_due(const struct sb_chooser *chooser, u32 longest_ns,
		  const struct sb_step *step);
/* These two return a port that the stream should move to, or 0. */
u16 sb_choose_round(struct sb_chooser *chooser, const struct sb_round *round,
		    const struct sb_steering *steering, struct sb_step *step);
u16 sb_choose_echo(struct sb_chooser *chooser, const struct sb_echo *echo,
		   const struct sb_steering *steering, struct sb_step *step);
enum seqbalance_status sb_choose_status(const struct sb_chooser *chooser,
					const struct sb_steering *steering,
					const struct sb_step *step);

#endif
