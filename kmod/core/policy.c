// SPDX-License-Identifier: GPL-2.0
/*
 * When a stream should move, and where to. Nothing here bears on ordering.
 *
 * A congested stream surveys the candidate ports, and a round trip later picks
 * one that is clearly better. Streams that collide see the same thing at the
 * same time, so each goes only on the toss of a coin. Every attempt lengthens
 * the pause before the next, which bounds the cost where moving cannot help.
 */
#include "policy.h"

/* One slow round can be a burst. A CNP or a deep queue needs no second. */
#define STRIKES_TO_SURVEY 2
#define DEEP_QUEUE (SB_RXE_WINDOW / 4)
/* Without probes only persistence tells a collision from a burst. */
#define STRIKES_TO_MOVE_BLIND 4
/* Finding the one free path among several takes a few quick tries. */
#define FREE_ATTEMPTS 4
#define MAX_BACKOFF 20
#define MIN_PAUSE_NS (1 * SB_MS)
#define MAX_PAUSE_NS (1000 * SB_MS)
/* Calm for this many round trips, a stream starts afresh. */
#define CALM_RTTS 32
#define MIN_MARGIN_NS (50 * SB_US)

static void pause_for(struct sb_policy *policy, u32 doublings,
		      struct sb_step *step)
{
	u64 unit = sb_max(policy->rtt_ns, MIN_PAUSE_NS);
	u32 pause = sb_min(unit << doublings, MAX_PAUSE_NS);

	policy->not_before =
		step->now + pause / 2 + sb_paths_random(step->paths, pause / 2);
	policy->surveyed_at = 0;
}

/* An attempt has led nowhere. */
void sb_policy_back_off(struct sb_policy *policy, struct sb_step *step)
{
	policy->backoff = sb_min(policy->backoff + 2, MAX_BACKOFF);
	pause_for(policy, sb_excess(policy->backoff, FREE_ATTEMPTS), step);
}

void sb_policy_moved(struct sb_policy *policy, u16 port, struct sb_step *step)
{
	struct sb_path *slot = sb_paths_find(step->paths, port);

	policy->own = slot ? *slot : (struct sb_path){ .port = port };
	policy->strikes = 0;
	policy->backoff = sb_min(policy->backoff + 1, MAX_BACKOFF);
	pause_for(policy, sb_excess(policy->backoff, FREE_ATTEMPTS), step);
	/* The table knows nothing yet of the load that we bring. */
	if (slot)
		slot->probed_at = sb_excess(slot->probed_at, MAX_PAUSE_NS);
}

static u16 give_up(struct sb_policy *policy, struct sb_step *step)
{
	step->outcomes |= SB_MOVE_SUPPRESSED;
	sb_policy_back_off(policy, step);
	return 0;
}

static struct sb_path *pick(struct sb_policy *policy, bool latency,
			    struct sb_step *step)
{
	struct sb_wish wish = {
		.own = &policy->own,
		.queue_ns = sb_max(sb_path_queue_ns(&policy->own),
				   policy->queue_ns),
		.margin_ns = policy->margin_ns,
		.rtt_ns = policy->rtt_ns,
		.latency = latency,
	};

	return sb_paths_pick(step, &wish);
}

/* ACKs also wait on the way back, and for the peer's CPU. Probes do not. */
static bool probe_agrees(const struct sb_policy *policy)
{
	return policy->evidence == SB_REASON_CNP || policy->own.marked ||
	       policy->own.samples == 1 ||
	       policy->own.surprise_ns >= policy->margin_ns;
}

static u16 choose_by_survey(struct sb_policy *policy, struct sb_step *step)
{
	struct sb_path *target;

	if (!probe_agrees(policy))
		return give_up(policy, step);
	target = pick(policy, false, step);
	if (!target) {
		sb_paths_renew(step);
		return give_up(policy, step);
	}
	if (sb_paths_random(step->paths, 2))
		return 0;

	policy->target_queue_ns = sb_path_queue_ns(target);
	return target->port;
}

static u16 choose_blindly(struct sb_policy *policy, struct sb_step *step)
{
	if (policy->strikes < STRIKES_TO_MOVE_BLIND ||
	    sb_paths_random(step->paths, 2))
		return 0;
	/* The peer may have loaded the module since we last asked. */
	sb_paths_survey(step, policy->own.port, policy->rtt_ns);
	return sb_paths_random_port(step, policy->own.port);
}

static u16 choose(struct sb_policy *policy, struct sb_step *step)
{
	if (sb_paths_peer_silent(step->paths))
		return choose_blindly(policy, step);

	if (policy->surveyed_at) {
		bool answered = policy->own.probed_at >= policy->surveyed_at;

		if (answered &&
		    sb_path_fresh(&policy->own, step->now, policy->rtt_ns))
			return choose_by_survey(policy, step);
		if (step->now - policy->surveyed_at < 2ULL * policy->rtt_ns)
			return 0;
	}
	if (sb_paths_survey(step, policy->own.port, policy->rtt_ns))
		policy->surveyed_at = step->now;
	return 0;
}

static void note_congestion(struct sb_policy *policy,
			    const struct sb_round *round, u64 now)
{
	if (now - policy->congested_at > (u64)CALM_RTTS * round->rtt_ns &&
	    now >= policy->not_before)
		policy->backoff = 0;

	policy->congested_at = now;
	policy->evidence = round->marked ? SB_REASON_CNP : SB_REASON_DELAY;
	policy->rtt_ns = round->rtt_ns;
	policy->queue_ns = round->queue_ns;
	policy->margin_ns =
		sb_max(sb_min(round->packet_ns, round->queue_ns / 4),
		       MIN_MARGIN_NS);
	policy->strikes = sb_min(policy->strikes + 1, 255);
}

/* Judge one round of a busy stream. Returns a port to move to, or 0. */
u16 sb_policy_round(struct sb_policy *policy, const struct sb_round *round,
		    struct sb_step *step)
{
	if (!round->marked && !round->delayed) {
		policy->strikes = 0;
		return 0;
	}

	note_congestion(policy, round, step->now);
	if (step->now < policy->not_before ||
	    (!round->marked && round->queued < DEEP_QUEUE &&
	     policy->strikes < STRIKES_TO_SURVEY))
		return 0;
	if (sb_step_balancing(step))
		return choose(policy, step);

	step->outcomes |= SB_MOVE_OBSERVED;
	sb_policy_back_off(policy, step);
	return 0;
}

/* A stream with nothing under way is about to send. Returns a port, or 0. */
u16 sb_policy_idle(struct sb_policy *policy, bool latency, struct sb_step *step)
{
	struct sb_path *target;

	if (!policy->strikes || step->now < policy->not_before ||
	    !sb_path_fresh(&policy->own, step->now, policy->rtt_ns) ||
	    !probe_agrees(policy))
		return 0;

	target = pick(policy, latency, step);
	return target ? target->port : 0;
}

/*
 * The second look, at a probe sent after the drain: the queue that a stream
 * has seen may have been its own. A new minimum counts as congestion too, as
 * it shows that this port has never been seen empty.
 */
bool sb_policy_still_congested(const struct sb_policy *policy)
{
	return policy->own.surprise_ns >=
	       policy->target_queue_ns + policy->margin_ns / 2;
}
