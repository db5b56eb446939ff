// SPDX-License-Identifier: GPL-2.0
/*
 * The congestion table: what probes have found behind each candidate port.
 *
 * An echo gives a probe's one-way delay plus an unknown clock offset, which is
 * the same for all ports. Delay above a port's own minimum is queue, and the
 * difference between two ports' minima is distance. Keeping them apart stops a
 * long, empty path from reading as a congested one.
 */
#include "step.h"

/* Lets a minimum rise by 244 ppm, more than two crystals drift apart. */
#define DRIFT_SHIFT 12
/* A minimum this old may be from before a change of route. */
#define BASE_LIFETIME_NS (10000ULL * SB_MS)
/* How long people are shown what a probe found as the port's state. */
#define STATE_LIFETIME_NS (1000 * SB_MS)
/* Probes that meet no queue agree to within this. Those that do, seldom. */
#define AGREEMENT_NS (60 * SB_US)
/* A path that is longer by this many packet times loses races when empty. */
#define FAR_PACKETS 3
/* A probe and its echo are 180 bytes, which is 0.55% of this. */
#define BYTES_PER_PROBE 32768
#define FIRST_CREDIT ((SB_PATHS + 1) * BYTES_PER_PROBE)
#define MAX_CREDIT (8 * FIRST_CREDIT)
/* Beyond this only half pays in advance, so a long message is never broke. */
#define FULL_ADVANCE (16 * BYTES_PER_PROBE)
/* With four spines, this many ports reach a given one 82 times in 100. */
#define NARROWEST_SURVEY 6
#define LARGE_PROBE_COST 4
#define DEATH_MEMORY_NS (60000ULL * SB_MS)
/* A round of checks may be three full packets: up to 20 Mbit/s while QPs stall. */
#define CHECK_COST_NS (5ULL * SB_MS)
#define CHECK_BURST 128
#define METER_INTERVAL_NS (1 * SB_MS)
#define METER_HORIZON_NS (32 * SB_MS)
#define SLOW_RTT_MEMORY_NS (128 * SB_MS)

void sb_path_sample(struct sb_path *path, const struct sb_echo *echo)
{
	u64 age;

	if (echo->sent_at <= path->probed_at)
		return;

	age = echo->sent_at - path->probed_at;
	if (!path->samples || age > BASE_LIFETIME_NS) {
		path->base = echo->delay;
		path->samples = 0;
	} else {
		path->base += age >> DRIFT_SHIFT;
	}
	path->surprise_ns = sb_delays_apart(echo->delay, path->base);
	if ((s32)(echo->delay - path->base) < 0) {
		path->base = echo->delay;
		path->settled = false;
	}
	if (path->surprise_ns < AGREEMENT_NS)
		path->settled = path->samples;

	path->probed_at = echo->sent_at;
	path->delay = echo->delay;
	path->marked = echo->flags & SB_PROBE_MARKED;
	path->marks += path->marked;
	path->outdated = false;
	path->dead = false;
	path->samples = sb_min(path->samples + 1, 255);
}

enum seqbalance_path_state sb_path_state(const struct sb_path *path,
					 const struct sb_paths *paths, u64 now)
{
	if (path->dead && now - paths->death_at < DEATH_MEMORY_NS)
		return SEQBALANCE_PATH_STATE_DEAD;
	if (!path->samples || path->outdated ||
	    sb_elapsed(now, path->probed_at) > STATE_LIFETIME_NS)
		return SEQBALANCE_PATH_STATE_UNKNOWN;
	if (path->marked ||
	    sb_path_queue_ns(path) >
		    (paths->link_ns ? 2 * paths->link_ns : SB_MS))
		return SEQBALANCE_PATH_STATE_CONGESTED;
	return SEQBALANCE_PATH_STATE_CLEAR;
}

/* How much longer than the shortest known path this one is when empty. */
u32 sb_path_distance_ns(const struct sb_path *path,
			const struct sb_paths *paths)
{
	s32 most = 0;
	u32 i;

	for (i = 0; i < SB_PATHS; i++)
		if (paths->slots[i].samples &&
		    (s32)(path->base - paths->slots[i].base) > most)
			most = (s32)(path->base - paths->slots[i].base);
	return most;
}

enum seqbalance_feedback sb_paths_feedback(const struct sb_paths *paths)
{
	if (sb_paths_peer_echoes(paths))
		return SEQBALANCE_FEEDBACK_ECHO;
	if (paths->cnp_at)
		return SEQBALANCE_FEEDBACK_CNP;
	return sb_paths_peer_silent(paths) ? SEQBALANCE_FEEDBACK_SILENT :
					     SEQBALANCE_FEEDBACK_NONE;
}

void sb_paths_init(struct sb_paths *paths, u32 seed)
{
	*paths = (struct sb_paths){ .credit = FIRST_CREDIT, .random = seed };
}

/* A counter through a mixing function: any seed is as good as another. */
u32 sb_paths_random(struct sb_paths *paths, u32 bound)
{
	u32 value;

	paths->random += 0x9e3779b9U;
	value = paths->random;
	value = (value ^ (value >> 16)) * 0x85ebca6bU;
	value = (value ^ (value >> 13)) * 0xc2b2ae35U;
	return ((u64)(value ^ (value >> 16)) * bound) >> 32;
}

bool sb_paths_in_range(const struct sb_step *step, u16 port)
{
	return port >= step->config->port_min && port <= step->config->port_max;
}

/* Returns `other_than` only if the range holds no other port. */
u16 sb_paths_random_port(struct sb_step *step, u16 other_than)
{
	const struct sb_config *config = step->config;
	u32 count = config->port_max - config->port_min + 1;
	u32 offset = sb_paths_random(step->paths, count);

	if (config->port_min + offset == other_than)
		offset = (offset + 1) % count;
	return config->port_min + offset;
}

struct sb_path *sb_paths_find(struct sb_paths *paths, u16 port)
{
	u32 i;

	for (i = 0; i < SB_PATHS; i++)
		if (paths->slots[i].port == port)
			return &paths->slots[i];
	return NULL;
}

void sb_paths_delivered(struct sb_paths *paths, u32 packets, u64 now)
{
	u32 interval = sb_elapsed(now, paths->metered_at);
	u32 weight;

	paths->metered += packets;
	if (interval < METER_INTERVAL_NS)
		return;

	/* Weighted by time, because ACKs come in bursts. */
	weight = sb_min(interval, METER_HORIZON_NS);
	paths->packets_per_s =
		sb_scale(paths->packets_per_s, METER_HORIZON_NS - weight,
			 METER_HORIZON_NS) +
		sb_scale(paths->metered, 1000 * SB_MS,
			 sb_max(interval, METER_HORIZON_NS));
	paths->slow_rtt_ns -=
		sb_scale(paths->slow_rtt_ns, weight, SLOW_RTT_MEMORY_NS);
	paths->metered_at = now;
	paths->metered = 0;
}

/* All QPs share the table, so one application's range gets only half of it. */
static bool may_replace(const struct sb_step *step, const struct sb_path *slot)
{
	return !step->config->narrowed || (slot - step->paths->slots) % 2 == 0;
}

static void replace(struct sb_step *step, struct sb_path *slot)
{
	u16 port = sb_paths_random_port(step, slot->port);

	if (may_replace(step, slot) && !sb_paths_find(step->paths, port))
		*slot = (struct sb_path){ .port = port };
}

static struct sb_path *next_candidate(struct sb_step *step)
{
	struct sb_paths *paths = step->paths;
	struct sb_path *slot;

	do
		slot = &paths->slots[paths->cursor++ % SB_PATHS];
	while (!sb_paths_in_range(step, slot->port) &&
	       !may_replace(step, slot));
	return slot;
}

/* Swap one candidate, in case that none of them reaches the free path. */
void sb_paths_renew(struct sb_step *step)
{
	struct sb_paths *paths = step->paths;

	replace(step, &paths->slots[sb_paths_random(paths, SB_PATHS)]);
}

void sb_paths_round_trip(struct sb_paths *paths, u32 rtt_ns)
{
	paths->slow_rtt_ns = sb_max(rtt_ns, paths->slow_rtt_ns);
}

bool sb_paths_may_check(struct sb_paths *paths, u64 now)
{
	if (paths->check_clock > now + CHECK_BURST * CHECK_COST_NS)
		return false;
	paths->check_clock = sb_max(paths->check_clock, now) + CHECK_COST_NS;
	return true;
}

static struct sb_path dead_path(u16 port, u64 now)
{
	return (struct sb_path){ .port = port, .probed_at = now, .dead = true };
}

/* Keep a dead port in the table, so that people see it and surveys retry it. */
void sb_paths_bury(struct sb_paths *paths, u16 port, u64 now)
{
	struct sb_path *slot =
		sb_paths_find(paths, port) ?: sb_paths_find(paths, 0);
	u32 i;

	/* Others lead the same way, and must prove themselves anew. */
	for (i = 0; i < SB_PATHS; i++)
		paths->slots[i].samples = 0;
	if (!slot)
		slot = &paths->slots[sb_paths_random(paths, SB_PATHS)];
	*slot = dead_path(port, now);
	paths->death_at = now;
	paths->nearest.port = 0;
}

/* A router has sent ICMP for a packet from `port`. */
void sb_paths_too_big(struct sb_paths *paths, u16 port, u64 now)
{
	struct sb_path *slot = sb_paths_find(paths, port);

	if (slot)
		*slot = dead_path(port, now);
	paths->death_at = now;
	sb_nearest_forget(&paths->nearest, port);
	sb_trials_note(&paths->trials, port, SB_TRIAL_TOO_BIG);
}

bool sb_paths_death_recent(const struct sb_paths *paths, u64 now)
{
	return paths->death_at && now - paths->death_at < DEATH_MEMORY_NS;
}

void sb_paths_earn(struct sb_paths *paths, u32 bytes)
{
	paths->credit += (s32)sb_min(bytes, MAX_CREDIT - paths->credit);
}

static s32 probe_price(const struct sb_step *step)
{
	return sb_paths_death_recent(step->paths, step->now) ?
		       LARGE_PROBE_COST * BYTES_PER_PROBE :
		       BYTES_PER_PROBE;
}

/* Traffic pays for probes, and what is sure to come may pay in advance. */
u32 sb_paths_affordable(const struct sb_step *step, u32 ahead_bytes)
{
	u32 advance = ahead_bytes - sb_excess(ahead_bytes, FULL_ADVANCE) / 2;
	s32 credit = step->paths->credit + (s32)sb_min(advance, MAX_CREDIT);

	return credit < 0 ? 0 : credit / probe_price(step);
}

/* Probe a stream's own port, and then the next `others` candidates. */
void sb_paths_probe(struct sb_step *step, u16 own_port, u32 others)
{
	struct sb_paths *paths = step->paths;

	paths->credit -= (s32)(others + 1) * probe_price(step);
	sb_step_probe(step, own_port);
	for (; others; others--) {
		struct sb_path *slot = next_candidate(step);

		if (!sb_paths_in_range(step, slot->port))
			replace(step, slot);
		if (sb_paths_in_range(step, slot->port) &&
		    slot->port != own_port)
			sb_step_probe(step, slot->port);
	}
}

/*
 * Probe a stream's own port, and some candidates unless another stream has just
 * done so. Returns false if there is not enough traffic to pay for it.
 */
bool sb_paths_survey(struct sb_step *step, u16 own_port, u32 rtt_ns,
		     u32 ahead_bytes)
{
	u32 affordable = sb_paths_affordable(step, ahead_bytes);
	struct sb_paths *paths = step->paths;
	u32 others = 0;

	/* Half is kept for the next attempt. */
	if (!sb_paths_peer_silent(paths) &&
	    step->now - paths->surveyed_at >= rtt_ns)
		others = sb_clamp(affordable / 2, NARROWEST_SURVEY, SB_PATHS);
	if (affordable <= others)
		return false;

	sb_paths_probe(step, own_port, others);
	if (others) {
		paths->surveyed_at = step->now;
		sb_paths_unanswered(paths);
	}
	return true;
}

/*
 * Has a probe that left with this port's newest one arrived much sooner? Minima
 * of different times would take a queue that all ports shared for distance.
 */
static bool was_outrun(const struct sb_path *path, const struct sb_paths *paths)
{
	u64 far_ns = paths->link_ns ? (u64)FAR_PACKETS * paths->link_ns : SB_MS;
	u32 i;

	for (i = 0; i < SB_PATHS; i++) {
		const struct sb_path *other = &paths->slots[i];
		s32 later_ns = (s32)(path->delay - other->delay);

		if (other->samples && later_ns > 0 && (u32)later_ns > far_ns &&
		    other->probed_at + far_ns > path->probed_at &&
		    other->probed_at < path->probed_at + far_ns)
			return true;
	}
	return false;
}

/* Two probes of one port may agree by chance, so it takes two far ports. */
static bool is_uneven(const struct sb_paths *paths)
{
	u32 far = 0, i;

	for (i = 0; i < SB_PATHS; i++)
		far += paths->slots[i].samples && paths->slots[i].far;
	return far >= 2;
}

void sb_paths_echo(struct sb_paths *paths, const struct sb_echo *echo, u64 now)
{
	struct sb_path *slot = sb_paths_find(paths, echo->port);

	paths->echoed_at = now;
	paths->unanswered = 0;
	if (echo->mtu)
		sb_trials_note(&paths->trials, echo->port, echo->mtu);
	if (!slot || !sb_echo_is_timed(echo))
		return;
	sb_path_sample(slot, echo);
	if (!slot->settled)
		slot->far = false;
	else if (slot->surprise_ns < AGREEMENT_NS && was_outrun(slot, paths))
		slot->far = true;
	paths->uneven = is_uneven(paths);
}
