/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_ESCAPE_H
#define SB_CORE_ESCAPE_H

#include "../step.h"

/* No path is taken for dead in less, unless the QP's own timeout is shorter. */
#define SB_DEAD_PATH_NS (250 * SB_MS)

/**
 * struct sb_escape - watching a request stream for a dead path
 * @quiet_since: since when an answer has been due, or 0 if none is
 * @check_at: when to check next, or 0 to stop
 * @findings_since: echoes to earlier checks do not count
 * @patience_ns: the longest silence that a queue could explain
 * @nak_ns: how far into the silence a NAK or the like last came
 * @gaps_ms: the longest time with no news of the path, in this round and in the last
 * @token: from the peer, to be quoted when we ask it to act
 * @passed_at: the low bits of when the newest check to be echoed left
 * @lead_ns: for how long other ports have been getting through
 * @good_port: a port other than ours that reaches the peer, or 0
 * @good_echo_port: a port other than its responses' that reaches us, or 0
 * @rounds: of checks in this silence
 * @echoed: the peer has echoed one of them
 * @passed: checks have passed both ways
 * @large: they are now as large as the stream's data
 * @movable: it would move the responses if we asked
 * @asked: a check has left since @findings_since
 * @answered: an echo has come since the last round, so the good ports still are
 * @forward_alive: our own port reaches the peer
 * @return_alive: the port of its responses reaches us
 */
struct sb_escape {
	u64 quiet_since;
	u64 check_at;
	u64 findings_since;
	u32 patience_ns;
	u32 nak_ns;
	u16 gaps_ms[2];
	u32 token;
	u32 passed_at;
	u32 lead_ns;
	u16 good_port;
	u16 good_echo_port;
	u8 rounds;
	bool echoed : 1;
	bool passed : 1;
	bool large : 1;
	bool movable : 1;
	bool asked : 1;
	bool answered : 1;
	bool forward_alive : 1;
	bool return_alive : 1;
};

/**
 * struct sb_verdict - what to do about a silence
 * @port: the forward path is dead, so go here; or 0
 * @echo_port: the return path is dead, and the peer should go here; or 0
 * @timed_out: the QP's timeout has run out; with no echo, @port is a guess
 * @alive: both paths work, and have done twice
 * @lost: they do again, after an outage
 */
struct sb_verdict {
	u16 port;
	u16 echo_port;
	bool timed_out;
	bool alive;
	bool lost;
};

static inline void sb_escape_disarm(struct sb_escape *escape)
{
	escape->quiet_since = 0;
	escape->check_at = 0;
}

/* Nothing is known of the stream's path until it has timed two rounds. */
static inline void sb_escape_forget(struct sb_escape *escape)
{
	escape->gaps_ms[0] = SB_LONGEST_NS / SB_MS;
}

/* The path has gone unobserved for this long, or an answer has taken as long. */
static inline void sb_escape_gap(struct sb_escape *escape, u32 gap_ns)
{
	escape->gaps_ms[0] = sb_max(escape->gaps_ms[0], gap_ns / SB_MS);
}

/* A response has ended a silence. */
static inline void sb_escape_heard(struct sb_escape *escape, u64 now)
{
	if (escape->quiet_since)
		sb_escape_gap(escape, sb_elapsed(now, escape->quiet_since));
}

/* A response that brings no progress ends no silence, but restarts rxe's timer. */
static inline void sb_escape_nak(struct sb_escape *escape, u64 now)
{
	escape->nak_ns =
		sb_min(sb_excess(now, escape->quiet_since), SB_LONGEST_NS);
}

/* Is this the echo to a check of the present silence? */
static inline bool sb_escape_awaits(const struct sb_escape *escape,
				    const struct sb_echo *echo)
{
	return escape->quiet_since && echo->sent_at >= escape->findings_since;
}

void sb_escape_round(struct sb_escape *escape, u32 rtt_ns,
		     const struct sb_step *step);
void sb_escape_arm(struct sb_escape *escape, u64 from, u32 rtt_ns,
		   const struct sb_step *step);
void sb_escape_tick(struct sb_escape *escape, u16 own_port,
		    struct sb_step *step);
struct sb_verdict sb_escape_echo(struct sb_escape *escape,
				 const struct sb_echo *echo, u16 own_port,
				 const struct sb_step *step);
struct sb_verdict sb_escape_retry(struct sb_escape *escape, u16 own_port,
				  struct sb_step *step);

#endif
