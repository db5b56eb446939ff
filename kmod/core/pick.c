// SPDX-License-Identifier: GPL-2.0
/* Which port of the congestion table is best for a stream. */
#include "pick.h"

/* An echo describes the present for this many round trips. */
#define FRESH_RTTS 6
/*
 * A path that one flow fills exactly has no queue, and probes like an idle
 * one. Remembering its last queue keeps a search from going round in circles.
 */
#define MEMORY_RTTS 32
/* Paths differ by more than one stream's RTT, and their echoes must count. */
#define SHORTEST_RTT_NS (2 * SB_MS)
/* A stream adds about this many packet times of queue to a path. */
#define CLAIM_MARGINS 4
/* For a long message, distance is little more than a tie-break. */
#define DISTANCE_DISCOUNT 8

static u64 rtts(u32 count, u32 rtt_ns)
{
	return count * sb_max(rtt_ns, SHORTEST_RTT_NS);
}

bool sb_path_fresh(const struct sb_path *path, u64 now, u32 rtt_ns)
{
	return path->samples && !path->outdated &&
	       now - path->probed_at < rtts(FRESH_RTTS, rtt_ns);
}

static u32 remembered_ns(const struct sb_path *path, u64 now, u32 rtt_ns)
{
	u32 memory = sb_min(rtts(MEMORY_RTTS, rtt_ns), 2000ULL * SB_MS);

	return sb_scale(path->busy_ns,
			sb_excess(memory, sb_elapsed(now, path->busy_at)),
			memory);
}

static void remember(struct sb_path *path, u32 queue_ns, u64 now, u32 rtt_ns)
{
	if (queue_ns < remembered_ns(path, now, rtt_ns))
		return;
	path->busy_ns = queue_ns;
	path->busy_at = now;
}

/*
 * One of our own streams is on this path, or is on its way there. Ports of the
 * same length may well lead the same way, so its siblings try others first.
 */
void sb_pick_claim(struct sb_step *step, const struct sb_path *path,
		   u32 margin_ns)
{
	u32 i;

	if (!path->samples)
		return;
	for (i = 0; i < SB_PATHS; i++) {
		struct sb_path *slot = &step->paths->slots[i];

		if (slot->port == path->port)
			remember(slot, CLAIM_MARGINS * margin_ns, step->now, 0);
		if (sb_delays_apart(slot->base, path->base) < margin_ns)
			slot->claimed_at = step->now;
	}
}

/* Switches mark by an average, which outlasts the queue on an idle link. */
static bool mark_counts(const struct sb_path *path, const struct sb_wish *wish)
{
	s32 sooner_ns = (s32)(wish->own->delay - path->delay);

	return path->marked &&
	       (sooner_ns < 0 || sooner_ns + wish->margin_ns < wish->queue_ns);
}

/* The queue to expect behind a candidate, whose minimum may hide one. */
static u32 expected_queue_ns(const struct sb_path *path,
			     const struct sb_wish *wish)
{
	u32 queue_ns = sb_path_queue_ns(path);

	/* The same delay as ours most likely means the same queue. */
	if (mark_counts(path, wish) ||
	    sb_delays_apart(path->delay, wish->own->delay) < wish->margin_ns)
		return sb_max(queue_ns, wish->queue_ns);
	return queue_ns;
}

/* Until a port's minimum has settled, its distance may well be a queue. */
static u32 doubt_ns(const struct sb_path *path, const struct sb_paths *paths)
{
	return path->settled ? 0 : sb_path_distance_ns(path, paths) / 2;
}

/* A queue that all ports share changes from one survey to the next. */
static bool is_comparable(const struct sb_path *path,
			  const struct sb_wish *wish)
{
	return path->samples && !path->outdated &&
	       path->probed_at + wish->rtt_ns >= wish->own->probed_at;
}

/* Has every port met the same delay, as when the last hop is the bottleneck? */
bool sb_pick_all_alike(const struct sb_paths *paths, const struct sb_wish *wish)
{
	u32 i;

	for (i = 0; i < SB_PATHS; i++)
		if (is_comparable(&paths->slots[i], wish) &&
		    sb_delays_apart(paths->slots[i].delay, wish->own->delay) >=
			    wish->margin_ns)
			return false;
	return true;
}

/* The best candidate that is clearly better than the stream's port, or NULL. */
struct sb_path *sb_pick_best(struct sb_step *step, const struct sb_wish *wish)
{
	struct sb_path *best = NULL;
	u64 best_cost = 0;
	u32 i;

	for (i = 0; i < SB_PATHS; i++) {
		struct sb_path *slot = &step->paths->slots[i];
		s32 later_ns = (s32)(slot->delay - wish->own->delay);
		u32 queue_ns;
		u64 cost;

		if (!sb_paths_in_range(step, slot->port) ||
		    !sb_path_fresh(slot, step->now, wish->rtt_ns) ||
		    !is_comparable(slot, wish))
			continue;

		queue_ns = expected_queue_ns(slot, wish);
		remember(slot, queue_ns, step->now, wish->rtt_ns);
		if (slot->port == wish->own->port)
			continue;
		if (wish->latency ? later_ns > -(s32)wish->margin_ns :
				    queue_ns + wish->margin_ns > wish->queue_ns)
			continue;

		/* Chance keeps hosts that see the same from doing the same. */
		cost = sb_paths_random(step->paths, wish->margin_ns) +
		       (1ULL << 31);
		if (wish->latency)
			cost += later_ns;
		else
			cost += later_ns / DISTANCE_DISCOUNT + (u64)queue_ns +
				doubt_ns(slot, step->paths) +
				remembered_ns(slot, step->now, wish->rtt_ns);
		if (step->now - slot->claimed_at <
		    rtts(FRESH_RTTS, wish->rtt_ns))
			cost += (u64)CLAIM_MARGINS * wish->margin_ns;
		if (!best || cost < best_cost) {
			best = slot;
			best_cost = cost;
		}
	}
	return best;
}
