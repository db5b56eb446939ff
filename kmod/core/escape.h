/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_ESCAPE_H
#define SB_CORE_ESCAPE_H

#include "step.h"

/**
 * struct sb_escape - watching a request stream for a dead path
 * @quiet_since: since when an answer has been due, or 0 if none is
 * @check_at: when to check next, or 0 to stop
 * @verdict_at: when the findings become a verdict, or 0 if there are none
 * @findings_since: echoes to earlier checks no longer count
 * @doubt_ns: how long a live path could plausibly keep us waiting
 * @token: from the peer, to be quoted when we ask it to act
 * @good_port: a port other than ours that reaches the peer, or 0
 * @good_echo_port: a port other than its responses' that reaches us, or 0
 * @checks: checks since the last answer
 * @forward_alive: our own port reaches the peer
 * @return_alive: the port of its responses reaches us
 * @large: small checks are not enough
 * @sluggish: one of the last checks has met a long queue
 */
struct sb_escape {
	u64 quiet_since;
	u64 check_at;
	u64 verdict_at;
	u64 findings_since;
	u32 doubt_ns;
	u32 token;
	u16 good_port;
	u16 good_echo_port;
	u8 checks;
	bool forward_alive;
	bool return_alive;
	bool large : 1;
	bool sluggish : 1;
};

/**
 * struct sb_verdict - what to do about a silence
 * @port: the forward path is dead, so go here; or 0
 * @echo_port: the return path is dead, and the peer should go here; or 0
 * @blind: the peer echoes nothing, so @port is a guess
 * @alive: both paths work
 */
struct sb_verdict {
	u16 port;
	u16 echo_port;
	bool blind;
	bool alive;
};

static inline void sb_escape_disarm(struct sb_escape *escape)
{
	*escape = (struct sb_escape){ .token = escape->token };
}

/* When sb_escape_tick() next has something to do, or 0. */
static inline u64 sb_escape_due(const struct sb_escape *escape)
{
	return escape->verdict_at ?: escape->check_at;
}

void sb_escape_arm(struct sb_escape *escape, u32 rtt_ns, u32 unobserved_ns,
		   u32 timeout_ns, const struct sb_step *step);
void sb_escape_postpone(struct sb_escape *escape, u64 until);
void sb_escape_echo(struct sb_escape *escape, const struct sb_echo *echo,
		    u16 own_port, bool after_loss, const struct sb_step *step);
struct sb_verdict sb_escape_tick(struct sb_escape *escape, u16 own_port,
				 bool after_loss, struct sb_step *step);

#endif
