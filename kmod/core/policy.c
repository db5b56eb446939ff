// SPDX-License-Identifier: GPL-2.0
/*
 * When a stream should move, and where to. Nothing here bears on ordering.
 *
 * A congested stream surveys the candidate ports, and a round trip later picks
 * one that is clearly better. Streams that collide see the same thing at the
 * same time, so each first sits out a random number of rounds: few if it has
 * just arrived, and many if it had the path to itself. A stream that has picked
 * a path which was full is then gone again before the owner stirs.
 *
 * Attempts that keep coming lengthen the pause between them, which bounds the
 * cost where moving cannot help.
 */
#include "policy.h"

#include "pick.h"

/* This many packets in a queue are no burst, whatever the next round says. */
#define DEEP_QUEUE (SB_RXE_WINDOW / 4)
#define ROUNDS_TO_SETTLE 8
#define ROUNDS_TO_EXPLORE 12
#define STRIKES_TO_DOUBT_PROBES 16
#define STRIKES_TO_DOUBT_RACES 32
/* A collision that lasts this long is no passing one. */
#define RELUCTANT_ROUNDS 64
/* Several ports in a row may well lead the same way. */
#define LINKS_TO_COMPARE 6
/* After this many, each wait for the next is twice as long. */
#define LINKS_TO_COMPARE_SOON 2
/* Finding the one free path among several takes a few quick tries. */
#define FREE_ATTEMPTS 8
#define MAX_BACKOFF 20
#define MIN_PAUSE_NS (1 * SB_MS)
#define MAX_PAUSE_NS (1000 * SB_MS)
#define MAX_SHORT_PAUSE_NS (250 * SB_MS)
#define MIN_MARGIN_NS (50 * SB_US)

/* A path that has died may be repaired at any time, and is then empty. */
static u32 longest_pause_ns(const struct sb_step *step)
{
	if (step->config->eagerness == SEQBALANCE_EAGERNESS_HIGH ||
	    sb_paths_death_recent(step->paths, step->now))
		return MAX_SHORT_PAUSE_NS;
	return MAX_PAUSE_NS;
}

static void pause_for(struct sb_policy *policy, u32 doublings,
		      struct sb_step *step)
{
	u64 unit = sb_max(policy->rtt_ns, MIN_PAUSE_NS);
	u32 pause = sb_min(unit << doublings, longest_pause_ns(step));

	policy->not_before =
		step->now + pause / 2 + sb_paths_random(step->paths, pause / 2);
	policy->surveyed_at = 0;
}

/* An attempt has led nowhere. */
void sb_policy_back_off(struct sb_policy *policy, enum seqbalance_status why,
			struct sb_step *step)
{
	policy->verdict = why;
	policy->backoff = sb_min(policy->backoff + 2, MAX_BACKOFF);
	pause_for(policy, sb_excess(policy->backoff, FREE_ATTEMPTS), step);
}

void sb_policy_moved(struct sb_policy *policy, u16 port, struct sb_step *step)
{
	struct sb_path *slot = sb_paths_find(step->paths, port);

	if (policy->content >= ROUNDS_TO_EXPLORE &&
	    step->paths->explorations < LINKS_TO_COMPARE)
		step->paths->explorations++;
	sb_nearest_forget(&step->paths->nearest, policy->own.port);
	policy->own = slot ? *slot : (struct sb_path){ .port = port };
	policy->strikes = 0;
	policy->calm = 0;
	policy->content = 0;
	policy->verdict = SEQBALANCE_STATUS_SETTLING;
	policy->judged_at = step->now;
	policy->moved = true;
	policy->wary = false;
	policy->backoff = sb_min(policy->backoff + 1, MAX_BACKOFF);
	policy->surveyed_at = 0;
	if (policy->backoff > FREE_ATTEMPTS)
		pause_for(policy, policy->backoff - FREE_ATTEMPTS, step);
	/* The table knows nothing yet of the load that we bring. */
	if (slot)
		slot->outdated = true;
}

static u16 give_up(struct sb_policy *policy, enum seqbalance_status why,
		   struct sb_step *step)
{
	step->outcomes |= SB_MOVE_SUPPRESSED;
	sb_policy_back_off(policy, why, step);
	return 0;
}

static struct sb_wish wish_of(const struct sb_policy *policy, bool latency)
{
	return (struct sb_wish){
		.own = &policy->own,
		.queue_ns = sb_max(sb_path_queue_ns(&policy->own),
				   policy->queue_ns),
		.margin_ns = policy->margin_ns,
		.rtt_ns = policy->rtt_ns,
		.latency = latency,
	};
}

/* ACKs also wait on the way back, and for the peer's CPU. Probes do not. */
static bool probe_agrees(const struct sb_policy *policy)
{
	return policy->evidence == SEQBALANCE_REASON_CNP ||
	       policy->own.marked || policy->own.samples == 1 ||
	       policy->own.surprise_ns >= policy->margin_ns;
}

/* Probes miss a queue that has stood since before the first of them. */
static bool may_be_congested(const struct sb_policy *policy)
{
	return probe_agrees(policy) ||
	       (policy->starved && policy->strikes >= STRIKES_TO_DOUBT_PROBES);
}

static u16 choose_by_survey(struct sb_policy *policy, struct sb_step *step)
{
	struct sb_wish wish = wish_of(policy, sb_step_urgent(step));
	struct sb_path *target =
		may_be_congested(policy) ? sb_pick_best(step, &wish) : NULL;

	/* A fair queue on a bond's member lets probes pass, and data not. */
	if (!target &&
	    (policy->anywhere || (step->bonded && !policy->worth_a_look)))
		return sb_paths_random_port(step, policy->own.port);
	if (!target && !probe_agrees(policy)) {
		policy->wary = true;
		return give_up(policy, SEQBALANCE_STATUS_DELAY_ELSEWHERE, step);
	}
	if (!target) {
		/* A quick second try is unlikely to find anything else. */
		if (sb_pick_all_alike(step->paths, &wish))
			policy->backoff += 2;
		sb_paths_renew(step);
		return give_up(policy, SEQBALANCE_STATUS_NO_BETTER_PATH, step);
	}

	if (!probe_agrees(policy) && !policy->anywhere)
		policy->worth_a_look = true;
	policy->target_queue_ns = sb_path_queue_ns(target);
	sb_pick_claim(step, target, policy->margin_ns);
	return target->port;
}

static u16 choose_blindly(struct sb_policy *policy, u32 ahead_bytes,
			  struct sb_step *step)
{
	/* The peer may have loaded the module since we last asked. */
	sb_paths_survey(step, policy->own.port, policy->rtt_ns, ahead_bytes);
	return sb_paths_random_port(step, policy->own.port);
}

static bool survey(struct sb_policy *policy, u32 ahead_bytes,
		   struct sb_step *step)
{
	if (policy->evidence == SEQBALANCE_REASON_CNP)
		policy->wary = false;
	if (!policy->wary)
		return sb_paths_survey(step, policy->own.port, policy->rtt_ns,
				       ahead_bytes);
	if (!sb_paths_affordable(step, ahead_bytes))
		return false;
	sb_paths_probe(step, policy->own.port, 0);
	return true;
}

static u16 choose(struct sb_policy *policy, u32 ahead_bytes,
		  struct sb_step *step)
{
	bool due = policy->strikes > policy->patience;

	if (sb_paths_peer_silent(step->paths))
		return due ? choose_blindly(policy, ahead_bytes, step) : 0;

	if (policy->surveyed_at) {
		bool answered =
			policy->own.probed_at >= policy->surveyed_at &&
			sb_path_fresh(&policy->own, step->now, policy->rtt_ns);

		if (answered && policy->wary && may_be_congested(policy))
			policy->surveyed_at = 0;
		else if (answered)
			return due ? choose_by_survey(policy, step) : 0;
		else if (step->now - policy->surveyed_at <
			 2ULL * policy->rtt_ns)
			return 0;
		/* It takes a full survey to find a port, or a peer silent. */
		policy->wary = false;
	}
	if (survey(policy, ahead_bytes, step))
		policy->surveyed_at = step->now;
	else if (due && policy->on_slow_link &&
		 !sb_paths_death_recent(step->paths, step->now))
		return sb_paths_random_port(step, policy->own.port);
	return 0;
}

static bool is_eager(const struct sb_step *step)
{
	return step->config->eagerness == SEQBALANCE_EAGERNESS_HIGH ||
	       sb_step_urgent(step);
}

static u8 draw_patience(const struct sb_policy *policy, struct sb_step *step)
{
	struct sb_paths *paths = step->paths;

	if (sb_step_reluctant(step))
		return RELUCTANT_ROUNDS +
		       sb_paths_random(paths, RELUCTANT_ROUNDS);
	if (is_eager(step) || policy->content)
		return 1;
	if (policy->calm >= ROUNDS_TO_SETTLE)
		return 5 + sb_paths_random(paths, 4);
	return 1 + sb_paths_random(paths, policy->moved ? 2 : 3);
}

static bool is_starved(const struct sb_round *round)
{
	return sb_link_starves(round->link_ns, round->packet_ns);
}

/*
 * On a long path, others' queue is gone by the time that ours has drained. And
 * an empty path that is much slower than the best is still worth leaving.
 */
static bool worth_a_look(const struct sb_round *round)
{
	return !is_starved(round) ||
	       (round->queue_ns > 2 * (round->rtt_ns - round->queue_ns) &&
		round->packet_ns < 3ULL * round->link_ns);
}

static u32 noise_ns(const struct sb_policy *policy,
		    const struct sb_round *round)
{
	if (!round->link_ns)
		return sb_min(round->packet_ns, round->queue_ns / 4);
	/* A stream that explores must tell which ports share its short queue. */
	return policy->content ? round->link_ns / 4 : round->link_ns;
}

static void note_congestion(struct sb_policy *policy,
			    const struct sb_round *round, struct sb_step *step)
{
	if (!policy->strikes) {
		policy->verdict = SEQBALANCE_STATUS_SURVEYING;
		policy->patience = draw_patience(policy, step);
		policy->surveyed_at = 0;
	}
	policy->evidence =
		round->marked ? SEQBALANCE_REASON_CNP : SEQBALANCE_REASON_DELAY;
	policy->starved = is_starved(round);
	policy->on_slow_link = sb_round_on_slow_link(round);
	policy->anywhere = policy->content || policy->on_slow_link;
	policy->worth_a_look =
		!policy->anywhere &&
		(step->bonded ? !is_starved(round) : worth_a_look(round));
	policy->rtt_ns = round->rtt_ns;
	policy->queue_ns = round->queue_ns;
	policy->margin_ns = sb_max(noise_ns(policy, round), MIN_MARGIN_NS);
	policy->strikes = sb_min(policy->strikes + 1, 255);
}

static void note_calm(struct sb_policy *policy)
{
	policy->strikes = sb_excess(policy->strikes, 1);
	policy->calm = sb_min(policy->calm + 1, 255);
	if (!policy->strikes)
		policy->backoff = sb_excess(policy->backoff, 1);
}

/* A queue is no reason to leave a path that is as fast as any we know of. */
static bool is_content(const struct sb_policy *policy,
		       const struct sb_round *round)
{
	/* A newcomer takes a rival's queue for distance, and gets over half. */
	if (policy->calm < ROUNDS_TO_SETTLE &&
	    round->packet_ns > round->link_ns + round->link_ns / 5)
		return false;
	return round->link_ns && !is_starved(round);
}

/* But if we know of few paths, another may be faster. */
static bool should_explore(const struct sb_policy *policy,
			   const struct sb_paths *paths)
{
	/* Short packets measure no link, and must not look around for ever. */
	u32 tried = sb_max(paths->links_measured, paths->explorations);
	u32 doublings = sb_excess(tried, LINKS_TO_COMPARE_SOON);

	return tried < LINKS_TO_COMPARE &&
	       policy->content >= ROUNDS_TO_EXPLORE << doublings;
}

/* A race is surer than a survey, but finds no path that is longer or faster. */
static bool leaves_it_to_races(const struct sb_policy *policy,
			       const struct sb_round *round,
			       const struct sb_step *step)
{
	return round->races && !policy->anywhere && !is_eager(step) &&
	       policy->strikes < STRIKES_TO_DOUBT_RACES;
}

/* Judge one round of a busy stream. Returns a port to move to, or 0. */
u16 sb_policy_round(struct sb_policy *policy, const struct sb_round *round,
		    struct sb_step *step)
{
	bool queued = round->marked || round->delayed;

	if (queued) {
		policy->judged_at = step->now;
		policy->content = is_content(policy, round) ?
					  sb_min(policy->content + 1, 255) :
					  0;
	} else {
		/* A small window empties even a standing queue at times. */
		policy->content = sb_excess(policy->content, 1);
	}
	if (!queued ||
	    (policy->content && !should_explore(policy, step->paths))) {
		note_calm(policy);
		if (!policy->strikes)
			policy->verdict = queued ? SEQBALANCE_STATUS_OWN_QUEUE :
						   SEQBALANCE_STATUS_CLEAR;
		if (round->in_flight > 2)
			sb_pick_claim(step, &policy->own, policy->margin_ns);
		return 0;
	}

	note_congestion(policy, round, step);
	if (step->now < policy->not_before || sb_step_stays(step) ||
	    leaves_it_to_races(policy, round, step))
		return 0;
	if (sb_step_balancing(step))
		return policy->strikes >= policy->patience ?
			       choose(policy, round->ahead_bytes, step) :
			       0;

	if (round->marked || round->queued >= DEEP_QUEUE ||
	    policy->strikes > policy->patience) {
		step->outcomes |= SB_MOVE_OBSERVED;
		sb_policy_back_off(policy, SEQBALANCE_STATUS_OBSERVING, step);
	}
	return 0;
}

enum seqbalance_status sb_policy_status(const struct sb_policy *policy,
					const struct sb_step *step)
{
	if (sb_elapsed(step->now, policy->judged_at) > MAX_PAUSE_NS)
		return SEQBALANCE_STATUS_CLEAR;
	if (policy->strikes && sb_paths_peer_silent(step->paths))
		return SEQBALANCE_STATUS_NO_FEEDBACK;
	return policy->verdict;
}

static u16 choose_nearest(struct sb_policy *policy, u32 min_rtt_ns,
			  struct sb_step *step)
{
	u16 port =
		sb_nearest_port(&step->paths->nearest, min_rtt_ns, step->now);

	policy->evidence = SEQBALANCE_REASON_DELAY;
	return sb_paths_in_range(step, port) ? port : 0;
}

/* A stream with nothing under way is about to send. Returns a port, or 0. */
u16 sb_policy_idle(struct sb_policy *policy, bool latency, u32 min_rtt_ns,
		   struct sb_step *step)
{
	struct sb_wish wish = wish_of(policy, latency);
	struct sb_path *target;

	if (step->now < policy->not_before || sb_step_stays(step))
		return 0;
	if (!policy->strikes)
		return latency && !sb_step_reluctant(step) ?
			       choose_nearest(policy, min_rtt_ns, step) :
			       0;
	if (!sb_path_fresh(&policy->own, step->now, policy->rtt_ns) ||
	    !probe_agrees(policy))
		return 0;

	target = sb_pick_best(step, &wish);
	return target ? target->port : 0;
}

bool sb_policy_wants_second_look(const struct sb_policy *policy,
				 const struct sb_step *step)
{
	return policy->worth_a_look && !sb_paths_peer_silent(step->paths);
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
