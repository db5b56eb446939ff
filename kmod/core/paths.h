/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_PATHS_H
#define SB_CORE_PATHS_H

#include <seqbalance/wire.h>
#include <uapi/linux/seqbalance.h>

#include "base.h"

#define SB_TRIALS 32
/* In place of an MTU: a router has sent ICMP for a packet from this port. */
#define SB_TRIAL_TOO_BIG 1

/**
 * struct sb_echo - an authentic answer to one of our probes
 * @sent_at: when the probe left
 * @token: of a check, what the peer wants quoted back
 * @port: the port probed
 * @echo_port: the port that the echo came from
 * @mtu: of a trial, the path MTU that it was sized for; else 0
 * @flags: SB_PROBE_*
 * @movable: of a check, the peer would move this QP's responses
 */
struct sb_echo {
	u64 sent_at;
	u32 token;
	u16 port;
	u16 echo_port;
	u16 mtu;
	u8 flags;
	bool movable;
};

/**
 * struct sb_paths - what the QPs of one address pair tell one another
 * @trials: ports that a full packet has tried, as port << 16 | MTU
 * @echoed_at: when the peer last answered a probe, or 0
 * @cnp_at: when it last sent a CNP, or 0
 * @stray_at: when it last sent a NAK to a QP that was not paired, or 0
 * @check_clock: the time up to which checks have been paid for
 * @slow_rtt_at: when @slow_rtt_ns was timed
 * @slow_rtt_ns: about the longest round trip of any stream of late
 * @packet_ns: time per full packet on the fastest path measured, or 0
 * @pipe: packets that the path last measured holds
 * @rtt_ns: the round trip of the shortest path measured, or 0
 * @seed: gives the candidate ports
 * @random: generator state
 * @trains: how many have fed @packet_ns, up to SB_TRAINS_TO_TRUST
 * @idle_races: how many more may end in nothing; congestion renews them
 * @next_trial: the slot of @trials to be used next
 * @unanswered: races and the like since the last echo
 * @probed_us: the peer has sent us a probe, so it runs the module
 *
 * No lock guards this, so that an ACK takes only its QP's. Each field stands
 * alone and goes through READ_ONCE() and WRITE_ONCE(). An update that is lost
 * costs a probe or a worse guess, and order never depends on one.
 */
struct sb_paths {
	u32 trials[SB_TRIALS];
	u64 echoed_at;
	u64 cnp_at;
	u64 stray_at;
	u64 check_clock;
	u64 slow_rtt_at;
	u32 slow_rtt_ns;
	u32 packet_ns;
	u32 pipe;
	u32 rtt_ns;
	u32 seed;
	u32 random;
	u8 trains;
	u8 idle_races;
	u8 next_trial;
	u8 unanswered;
	bool probed_us;
};

struct sb_step;

/* Fences and checks wait in our own queue too, and trials are long. */
static inline bool sb_echo_is_timed(const struct sb_echo *echo)
{
	return !echo->mtu && !(echo->flags & (SB_PROBE_FENCE | SB_PROBE_CHECK));
}

/* Asked twice with no echo: the peer runs no module, or not for us. */
static inline bool sb_paths_peer_silent(const struct sb_paths *paths)
{
	return READ_ONCE(paths->unanswered) >= 2;
}

/* It may have been backed out since its last echo. */
static inline bool sb_paths_peer_echoes(const struct sb_paths *paths)
{
	return READ_ONCE(paths->echoed_at) && !sb_paths_peer_silent(paths);
}

static inline void sb_paths_unanswered(struct sb_paths *paths)
{
	WRITE_ONCE(paths->unanswered,
		   sb_min(READ_ONCE(paths->unanswered) + 1, 255));
}

void sb_paths_init(struct sb_paths *paths, u32 seed);
u32 sb_paths_random(struct sb_paths *paths, u32 bound);
bool sb_paths_in_range(const struct sb_step *step, u16 port);
u16 sb_paths_random_port(struct sb_step *step, u16 other_than);
u16 sb_paths_candidate(struct sb_step *step, u32 among, u16 other_than);
u16 sb_paths_mtu(const struct sb_paths *paths, u16 port);
void sb_paths_note_mtu(struct sb_paths *paths, u16 port, u16 mtu);
void sb_paths_forget_trials(struct sb_paths *paths);
void sb_paths_echo(struct sb_paths *paths, const struct sb_echo *echo, u64 now);

#endif
