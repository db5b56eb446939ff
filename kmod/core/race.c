// SPDX-License-Identifier: GPL-2.0
/*
 * Choosing among paths of the same length.
 *
 * Queues change faster than a table can follow, and a stream cannot tell its
 * own packets in them from others'. So on a busy fabric a stream with nothing
 * under way sends probes by its own port and a few others, and takes the port
 * whose echo comes first. The wait is one round trip on the emptiest of them.
 * Its own port starts first, and so wins a tie, as behind a full last hop.
 */
#include "race.h"

/* Less pays for too few probes. */
#define SHORTEST_BYTES (24 << 10)
/* More rivals gain little. */
#define MOST_RIVALS 3
/* The message must take this many times as long as the race. */
#define PAYOFF 2
#define SHORT_RTT_NS (1 * SB_MS)
/* A CPU that handles more packets at a time is itself the limit. */
#define LARGEST_BATCH 8

static bool is_worthwhile(const struct sb_request *request, u32 min_rtt_ns,
			  const struct sb_step *step)
{
	const struct sb_paths *paths = step->paths;
	u64 packets = request->write_bytes / request->bytes;

	/* With no round trip known, this is a new QP, which must not wait. */
	if (request->write_bytes < SHORTEST_BYTES || !min_rtt_ns)
		return false;
	/* The few round trips of a QP that is seldom used may all hide a queue. */
	if (paths->nearest.rtt_ns)
		min_rtt_ns = sb_min(min_rtt_ns, paths->nearest.rtt_ns);
	if (!paths->link_ns)
		return min_rtt_ns < SHORT_RTT_NS;
	return (u64)PAYOFF * min_rtt_ns < packets * paths->link_ns;
}

static bool is_wanted(const struct sb_step *step)
{
	return step->fabric_busy && !sb_step_reluctant(step);
}

/* A stream has gone idle. The first race needs to know that the peer echoes. */
void sb_race_prepare(u16 own_port, struct sb_step *step)
{
	struct sb_paths *paths = step->paths;

	if (paths->greeted || paths->echoed_at || !sb_step_balancing(step) ||
	    !is_wanted(step))
		return;
	paths->greeted = true;
	sb_paths_probe(step, own_port, 0);
}

static bool is_allowed(const struct sb_step *step)
{
	return is_wanted(step) && !sb_paths_peer_silent(step->paths) &&
	       !sb_paths_death_recent(step->paths, step->now);
}

/* Returns true if the stream is to wait for the first echo. */
bool sb_race_start(const struct sb_request *request, u16 own_port,
		   u32 min_rtt_ns, struct sb_step *step)
{
	struct sb_paths *paths = step->paths;
	u32 probes;

	if (!is_allowed(step) || !is_worthwhile(request, min_rtt_ns, step))
		return false;
	probes = sb_min(sb_paths_affordable(step, request->write_bytes),
			1 + MOST_RIVALS);
	if (probes < 2)
		return false;

	/* Hold nothing for a peer that may never echo. */
	if (!paths->echoed_at) {
		sb_paths_unanswered(paths);
		sb_paths_probe(step, own_port, 0);
		return false;
	}
	sb_paths_probe(step, own_port, probes - 1);
	return true;
}

/* Are races the way for the busy stream that has timed `round` to move? */
bool sb_race_suits(const struct sb_round *round, const struct sb_step *step)
{
	return round->near && round->batch <= LARGEST_BATCH && !step->bonded &&
	       step->paths->echoed_at && is_allowed(step);
}

/* Is enough still to come to gain by a race, and to pay for it? */
bool sb_race_pays(u32 ahead_bytes, const struct sb_step *step)
{
	return ahead_bytes >= SHORTEST_BYTES &&
	       sb_paths_affordable(step, ahead_bytes) > MOST_RIVALS;
}

/* A busy stream has drained. Returns true if it is to wait for the first echo. */
bool sb_race_again(u16 own_port, u32 ahead_bytes, struct sb_step *step)
{
	/* Its siblings may have spent the peer's credit meanwhile. */
	if (!is_allowed(step) || !sb_race_pays(ahead_bytes, step))
		return false;
	sb_paths_probe(step, own_port, MOST_RIVALS);
	return true;
}
