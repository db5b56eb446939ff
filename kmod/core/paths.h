/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_PATHS_H
#define SB_CORE_PATHS_H

#include <seqbalance/wire.h>
#include <uapi/linux/seqbalance.h>

#include "link.h"
#include "nearest.h"
#include "trials.h"

/* With four spines, 16 random ports miss a given one once in 100 tables. */
#define SB_PATHS 16
/* For `ahead_bytes`: no end is in sight. */
#define SB_ENDLESS 0xffffffffU

/**
 * struct sb_path - what is known of one source port
 * @probed_at: when the newest answered probe left, or 0
 * @busy_at: when @busy_ns was seen
 * @claimed_at: when one of our streams last used a port of the same length
 * @delay: one-way delay of that probe, plus the offset between two clocks
 * @base: the lowest @delay of this port
 * @surprise_ns: how far @delay was from @base before it, up or down
 * @busy_ns: a queue seen lately, remembered after it has gone
 * @marks: marked probes, and CNPs while a stream was on it
 * @port: the source port, or 0 in an empty slot
 * @samples: answered probes, up to 255
 * @marked: the newest probe met a CE mark
 * @settled: two probes have agreed on @base, so it hides no queue
 * @far: at @base it was much slower than a port probed at the same time
 * @outdated: a stream has moved onto it since the newest probe
 * @dead: a stream has escaped from it, and no probe has got through since
 */
struct sb_path {
	u64 probed_at;
	u64 busy_at;
	u64 claimed_at;
	u32 delay;
	u32 base;
	u32 surprise_ns;
	u32 busy_ns;
	u32 marks;
	u16 port;
	u8 samples;
	bool marked : 1;
	bool settled : 1;
	bool far : 1;
	bool outdated : 1;
	bool dead : 1;
};

/**
 * struct sb_echo - an authentic answer to one of our probes
 * @sent_at: when the probe left
 * @delay: as in struct sb_path
 * @token: of a check, what the peer wants quoted back
 * @port: the port probed
 * @echo_port: the port that the echo came from
 * @mtu: of a trial, the path MTU that it was sized for; else 0
 * @flags: SB_PROBE_*
 * @movable: of a check, the peer would move this QP's responses
 */
struct sb_echo {
	u64 sent_at;
	u32 delay;
	u32 token;
	u16 port;
	u16 echo_port;
	u16 mtu;
	u8 flags;
	bool movable;
};

/**
 * struct sb_paths - the congestion table of one address pair
 * @slots: candidate ports
 * @nearest: the port for short messages
 * @trials: the ports that carry full packets
 * @surveyed_at: when the candidates were last probed
 * @echoed_at: when the peer last answered a probe, or 0
 * @cnp_at: when it last sent a CNP, or 0
 * @stray_at: when it last sent a NAK to a QP that was not paired, or 0
 * @queued_at: when a stream last met a queue in the fabric, or 0
 * @death_at: when a path last proved dead, or too narrow; or 0
 * @check_clock: the time up to which checks have been paid for
 * @slow_rtt_ns: about the longest round trip of any stream of late
 * @metered_at: start of the interval that @metered counts
 * @metered: packets delivered in that interval
 * @packets_per_s: delivery rate of all the pair's QPs
 * @link_ns: time per full packet on the fastest path measured, or 0
 * @return_link_ns: the same for the way back, from READ data
 * @probes_us: the peer has sent us a probe, so it runs the module
 * @greeted: we have sent it one, only to learn whether it echoes
 * @uneven: some paths are much longer than others
 * @credit: bytes of traffic whose share has not been spent on probes
 * @random: generator state
 * @unanswered: surveys and the like since the last echo
 * @cursor: the slot that the next survey begins with
 * @links_measured: stays of a stream on a port that have fed @link_ns, up to 255
 * @explorations: moves of streams that had no complaint but their own queue
 */
struct sb_paths {
	struct sb_path slots[SB_PATHS];
	struct sb_nearest nearest;
	struct sb_trials trials;
	u64 surveyed_at;
	u64 echoed_at;
	u64 cnp_at;
	u64 stray_at;
	u64 queued_at;
	u64 death_at;
	u64 check_clock;
	u32 slow_rtt_ns;
	u64 metered_at;
	u32 metered;
	u32 packets_per_s;
	u32 link_ns;
	u32 return_link_ns;
	bool probes_us;
	bool greeted;
	bool uneven;
	s32 credit;
	u32 random;
	u8 unanswered;
	u8 cursor;
	u8 links_measured;
	u8 explorations;
};

struct sb_step;

/* How far apart two delays are, whose clock offset may wrap. */
static inline u32 sb_delays_apart(u32 a, u32 b)
{
	return (s32)(a - b) < 0 ? b - a : a - b;
}

/* Fences and checks wait in our own queue too, and trials are long. */
static inline bool sb_echo_is_timed(const struct sb_echo *echo)
{
	return !echo->mtu && !(echo->flags & (SB_PROBE_FENCE | SB_PROBE_CHECK));
}

static inline u32 sb_path_queue_ns(const struct sb_path *path)
{
	return path->delay - path->base;
}

/* Two surveys without an echo: the peer runs no module, or not for us. */
static inline bool sb_paths_peer_silent(const struct sb_paths *paths)
{
	return paths->unanswered >= 2;
}

/* It may have been backed out since its last echo. */
static inline bool sb_paths_peer_echoes(const struct sb_paths *paths)
{
	return paths->echoed_at && !sb_paths_peer_silent(paths);
}

/* No echo has come. If the peer has unloaded, no other stream should wait. */
static inline void sb_paths_unanswered(struct sb_paths *paths)
{
	paths->unanswered = sb_min(paths->unanswered + 1, 255);
}

void sb_path_sample(struct sb_path *path, const struct sb_echo *echo);

enum seqbalance_path_state sb_path_state(const struct sb_path *path,
					 const struct sb_paths *paths, u64 now);
u32 sb_path_distance_ns(const struct sb_path *path,
			const struct sb_paths *paths);

enum seqbalance_feedback sb_paths_feedback(const struct sb_paths *paths);
void sb_paths_init(struct sb_paths *paths, u32 seed);
bool sb_paths_in_range(const struct sb_step *step, u16 port);
u32 sb_paths_random(struct sb_paths *paths, u32 bound);
u16 sb_paths_random_port(struct sb_step *step, u16 other_than);
struct sb_path *sb_paths_find(struct sb_paths *paths, u16 port);
void sb_paths_delivered(struct sb_paths *paths, u32 packets, u64 now);
void sb_paths_earn(struct sb_paths *paths, u32 bytes);
u32 sb_paths_affordable(const struct sb_step *step, u32 ahead_bytes);
void sb_paths_probe(struct sb_step *step, u16 own_port, u32 others);
bool sb_paths_survey(struct sb_step *step, u16 own_port, u32 rtt_ns,
		     u32 ahead_bytes);
void sb_paths_echo(struct sb_paths *paths, const struct sb_echo *echo, u64 now);
void sb_paths_round_trip(struct sb_paths *paths, u32 rtt_ns);
bool sb_paths_may_check(struct sb_paths *paths, u64 now);
void sb_paths_bury(struct sb_paths *paths, u16 port, u64 now);
void sb_paths_too_big(struct sb_paths *paths, u16 port, u64 now);
bool sb_paths_death_recent(const struct sb_paths *paths, u64 now);
void sb_paths_renew(struct sb_step *step);

#endif
