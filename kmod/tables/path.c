// SPDX-License-Identifier: GPL-2.0
/*
 * What probes have found behind a peer's ports. It is for people to see, and no
 * decision reads it.
 *
 * An echo gives a probe's one-way delay plus an unknown clock offset, which is
 * the same for all ports. Delay above a port's own minimum is queue, and the
 * difference between two ports' minima is distance.
 */
#include <linux/ktime.h>

#include "tables/path.h"

/* Lets a minimum rise by 244 ppm, more than two crystals drift apart. */
#define DRIFT_SHIFT 12
/* A minimum this old may be from before a change of route. */
#define BASE_LIFETIME_NS (10ULL * NSEC_PER_SEC)
#define STATE_LIFETIME_NS NSEC_PER_SEC
/* For a fault whose repair we could not see. */
#define DEAD_LIFETIME_NS (60ULL * NSEC_PER_SEC)
#define MAX_FAULTS (SB_PATH_SLOTS / 2)

/* The port's slot. If it has none, the least recently used sound one makes room. */
static struct sb_path *use(struct sb_peer *peer, u16 port)
{
	struct sb_path *path, *slot = peer->table;

	for (path = peer->table; path < peer->table + SB_PATH_SLOTS; path++) {
		if (path->port == port) {
			slot = path;
			break;
		}
		if (!path->fault &&
		    (slot->fault || path->used_at < slot->used_at))
			slot = path;
	}
	if (slot->port != port)
		*slot = (struct sb_path){ .port = port };
	slot->used_at = ktime_get_ns();
	return slot;
}

static void sample(struct sb_path *path, const struct sb_echo *echo, u32 delay)
{
	u64 age = echo->sent_at - path->probed_at;

	path->base += age >> DRIFT_SHIFT;
	if (!path->probed_at || age > BASE_LIFETIME_NS ||
	    (s32)(delay - path->base) < 0)
		path->base = delay;
	path->probed_at = echo->sent_at;
	path->delay = delay;
	path->marked = echo->flags & SB_PROBE_MARKED;
	path->marks += path->marked;
}

/* Takes an echo for which sb_echo_is_timed(). */
void sb_path_note_echo(struct sb_peer *peer, const struct sb_echo *echo,
		       u32 delay)
{
	struct sb_path *path;

	spin_lock_bh(&peer->lock);
	path = use(peer, echo->port);
	if (echo->sent_at > path->probed_at)
		sample(path, echo, delay);
	spin_unlock_bh(&peer->lock);
}

void sb_path_note_cnp(struct sb_peer *peer, u16 port)
{
	spin_lock_bh(&peer->lock);
	use(peer, port)->marks++;
	spin_unlock_bh(&peer->lock);
}

/* state_of() finds the verdict among the trials. */
void sb_path_note_narrow(struct sb_peer *peer, u16 port)
{
	spin_lock_bh(&peer->lock);
	use(peer, port)->probed_at = 0;
	spin_unlock_bh(&peer->lock);
}

static void set_fault(struct sb_peer *peer, struct sb_path *path, u8 fault)
{
	WRITE_ONCE(peer->faults, peer->faults + !!fault - !!path->fault);
	path->fault = fault;
	path->fault_at = ktime_get_ns();
}

/* With too many faults, one more says nothing new. */
void sb_path_note_fault(struct sb_peer *peer, u8 fault, struct sb_path_key key)
{
	struct sb_path *path;

	spin_lock_bh(&peer->lock);
	path = use(peer, key.port);
	if (path->fault || peer->faults < MAX_FAULTS) {
		set_fault(peer, path, fault);
		path->tos = key.tos;
		path->probed_at = 0;
	}
	spin_unlock_bh(&peer->lock);
}

/* A probe as long as data has been echoed. */
void sb_path_note_passed(struct sb_peer *peer, u16 port, u64 sent_at)
{
	struct sb_path *path;

	spin_lock_bh(&peer->lock);
	for (path = peer->table; path < peer->table + SB_PATH_SLOTS; path++)
		if (path->port == port && sent_at > path->fault_at &&
		    path->fault == SEQBALANCE_PATH_STATE_DEAD)
			set_fault(peer, path, 0);
	spin_unlock_bh(&peer->lock);
}

void sb_path_forget_verdicts(struct sb_peer *peer)
{
	struct sb_path *path;

	spin_lock_bh(&peer->lock);
	for (path = peer->table; path < peer->table + SB_PATH_SLOTS; path++)
		if (path->fault > SEQBALANCE_PATH_STATE_DEAD)
			set_fault(peer, path, 0);
	spin_unlock_bh(&peer->lock);
}

/* What to probe to see if the port in `slot` still is dead; else a port of 0. */
struct sb_path_key sb_path_to_recheck(struct sb_peer *peer, size_t slot)
{
	struct sb_path *path = &peer->table[slot];
	struct sb_path_key key = {};

	spin_lock_bh(&peer->lock);
	if (path->fault == SEQBALANCE_PATH_STATE_DEAD &&
	    sb_paths_mtu(&peer->paths, path->port) != SB_TRIAL_TOO_BIG) {
		key = (struct sb_path_key){ path->port, true, path->tos };
		if (!READ_ONCE(peer->paths.echoed_at) &&
		    ktime_get_ns() - path->fault_at > DEAD_LIFETIME_NS)
			set_fault(peer, path, 0);
	}
	spin_unlock_bh(&peer->lock);
	return key;
}

static enum seqbalance_path_state state_of(const struct sb_path *path,
					   const struct sb_paths *paths)
{
	/* One packet in a queue is just the one being served. */
	u64 queue_ns = 2ULL * READ_ONCE(paths->packet_ns) ?: NSEC_PER_MSEC;
	u64 now = ktime_get_ns();

	if (path->fault)
		return path->fault;
	/* Small probes pass a port that is too narrow for data. */
	if (now - path->used_at < DEAD_LIFETIME_NS &&
	    sb_paths_mtu(paths, path->port) == SB_TRIAL_TOO_BIG)
		return SEQBALANCE_PATH_STATE_DEAD;
	if (!path->probed_at || now - path->probed_at > STATE_LIFETIME_NS)
		return SEQBALANCE_PATH_STATE_UNKNOWN;
	if (path->marked || path->delay - path->base > queue_ns)
		return SEQBALANCE_PATH_STATE_CONGESTED;
	return SEQBALANCE_PATH_STATE_CLEAR;
}

/* How much longer than the shortest known path this one is when empty. */
static u32 distance_ns(const struct sb_peer *peer, u32 base)
{
	const struct sb_path *path;
	s32 most = 0;

	for (path = peer->table; path < peer->table + SB_PATH_SLOTS; path++)
		if (path->probed_at)
			most = max(most, (s32)(base - path->base));
	return most;
}

/* A port that is not in the table reads as unknown. */
struct sb_path_view sb_path_view(const struct sb_peer *peer, u16 port)
{
	struct sb_path_view view = { .port = port };
	const struct sb_path *path;

	lockdep_assert_held(&peer->lock);
	for (path = peer->table; path < peer->table + SB_PATH_SLOTS; path++) {
		if (path->port != port)
			continue;
		view.probed_at = path->probed_at;
		view.queue_ns = path->delay - path->base;
		view.distance_ns = distance_ns(peer, path->base);
		view.marks = path->marks;
		view.state = state_of(path, &peer->paths);
		break;
	}
	return view;
}

enum seqbalance_feedback sb_path_feedback(const struct sb_paths *paths)
{
	if (sb_paths_peer_echoes(paths))
		return SEQBALANCE_FEEDBACK_ECHO;
	if (READ_ONCE(paths->cnp_at))
		return SEQBALANCE_FEEDBACK_CNP;
	return sb_paths_peer_silent(paths) ? SEQBALANCE_FEEDBACK_SILENT :
					     SEQBALANCE_FEEDBACK_NONE;
}
