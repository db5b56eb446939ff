// SPDX-License-Identifier: GPL-2.0
/*
 * Choosing a port; see model.h. The stream goes on sending meanwhile.
 *
 *   WAITING --patience runs out--> RACING --another port wins--> TRYING
 *   TRYING --a full packet gets through--> that port is the answer
 *
 * Where echoes cannot tell a better port, the race has one entrant and no probe.
 */
#include "choose.h"

#define MAX_CREDIT (4 * SB_BUDGET * SB_RXE_WINDOW)

static void enter(struct sb_chooser *chooser, enum sb_stage stage)
{
	chooser->stage = stage;
	chooser->age = 0;
	chooser->idle &= stage != SB_STAGE_WAITING;
}

static bool may_choose(const struct sb_steering *steering,
		       const struct sb_step *step)
{
	return sb_steering_free(steering) && !sb_step_stays(step) &&
	       step->mtu && step->config->mode != SEQBALANCE_MODE_OFF;
}

/* Ends a trial that has passed or drawn ICMP, or whose peer is `mute`. */
static u16 judge_trial(struct sb_chooser *chooser, bool mute,
		       const struct sb_steering *steering, struct sb_step *step)
{
	u16 mtu = sb_paths_mtu(step->paths, chooser->port);
	struct sb_event refusal = {
		.old_port = steering->port,
		.port = chooser->port,
		.type = SEQBALANCE_EVENT_TYPE_MOVE_ABORTED,
		.reason = SEQBALANCE_REASON_MTU,
		.responses = steering->responses,
	};

	if (mtu == SB_TRIAL_TOO_BIG) {
		sb_step_event(step, refusal);
		enter(chooser, SB_STAGE_WAITING);
		return 0;
	}
	if (mtu < step->mtu && !mute)
		return 0;
	enter(chooser, SB_STAGE_WAITING);
	return sb_paths_in_range(step, chooser->port) ? chooser->port : 0;
}

/* A probe is small, and passes a link whose MTU would kill the QP. */
static u16 try_port(struct sb_chooser *chooser, u16 port,
		    const struct sb_steering *steering, struct sb_step *step)
{
	struct sb_probe_order trial = { .port = port, .size = SB_SIZE_TRIAL };
	u16 mtu = sb_paths_mtu(step->paths, port);
	bool too_big = mtu == SB_TRIAL_TOO_BIG;

	chooser->port = port;
	enter(chooser, SB_STAGE_TRYING);
	/* With no echoes, the ICMP is all that guards the port, and must stand. */
	if (mtu >= step->mtu || (too_big && !sb_paths_peer_echoes(step->paths)))
		return judge_trial(chooser, false, steering, step);

	if (too_big)
		sb_paths_note_mtu(step->paths, port, 0);
	sb_step_send(step, trial);
	return 0;
}

/* Failures widen the search, since a few ports cannot reach all of many spines. */
static u16 candidate(const struct sb_chooser *chooser, u16 own_port,
		     struct sb_step *step)
{
	return sb_paths_candidate(step,
				  SB_CANDIDATES * (1 + chooser->attempts / 2),
				  own_port);
}

/* The stream's own probe leaves first, and so wins a tie. */
static void race(struct sb_chooser *chooser, u16 own_port, struct sb_step *step)
{
	u16 port = own_port;
	u32 i;

	enter(chooser, SB_STAGE_RACING);
	chooser->raced_at = step->now;
	chooser->port = 0;
	chooser->own_ns = 0;
	chooser->far_port = 0;
	chooser->far_count = 0;
	for (i = 0; i <= SB_ENTRANTS; i++) {
		sb_step_send(step, (struct sb_probe_order){ .port = port });
		port = candidate(chooser, own_port, step);
	}
}

static u16 attempt(struct sb_chooser *chooser, const struct sb_round *round,
		   const struct sb_steering *steering, struct sb_step *step)
{
	u16 far_port = chooser->far_port;

	/* A long path never wins a race, however empty it is. */
	chooser->far_port = 0;
	if (far_port)
		return try_port(chooser, far_port, steering, step);
	/* And one that loses packets with no queue would win it. */
	if (sb_paths_peer_silent(step->paths) ||
	    (round->lost && !round->marked && !round->delayed))
		return try_port(chooser,
				candidate(chooser, steering->port, step),
				steering, step);
	race(chooser, steering->port, step);
	return 0;
}

/* The congested rounds that the stream sits out. */
static u32 patience(const struct sb_chooser *chooser,
		    const struct sb_step *step)
{
	u32 least = chooser->tenure / 2;
	u32 spread = SB_PATIENCE;

	if (step->config->eagerness == SEQBALANCE_EAGERNESS_LOW) {
		least = SB_LOW_PATIENCE;
		spread = SB_LOW_PATIENCE;
	} else if (step->config->eagerness == SEQBALANCE_EAGERNESS_HIGH) {
		least = 0;
		spread = 1;
	} else {
		spread += chooser->attempts ? 0 : least;
	}
	spread <<= chooser->attempts / SB_ATTEMPTS_PER_DOUBLING;
	return least + spread * chooser->luck / 256;
}

static bool has_cause(const struct sb_chooser *chooser,
		      const struct sb_round *round, const struct sb_step *step)
{
	bool bulk = step->config->class == SEQBALANCE_CLASS_BULK;

	/* Class latency looks until its own port is the quickest. */
	if (round->lost || (sb_step_urgent(step) && !chooser->own_ns))
		return true;
	return !round->content &&
	       (sb_round_congested(round) || (round->far && !bulk));
}

static void note_calm(struct sb_chooser *chooser, const struct sb_round *round)
{
	chooser->verdict = sb_round_congested(round) ?
				   SEQBALANCE_STATUS_OWN_QUEUE :
				   SEQBALANCE_STATUS_CLEAR;
	chooser->tenure = sb_min(chooser->tenure + 1, SB_TENURE);
	if (++chooser->calm < SB_CALM_ROUNDS)
		return;
	chooser->calm = 0;
	chooser->strikes = 0;
	chooser->far_port = 0;
	chooser->attempts /= 2;
}

/* Returns true when the stream's patience has run out. */
static bool note_cause(struct sb_chooser *chooser, const struct sb_round *round,
		       struct sb_step *step)
{
	if (chooser->verdict != SEQBALANCE_STATUS_NO_BETTER_PATH)
		chooser->verdict = SEQBALANCE_STATUS_SETTLING;
	if (sb_round_congested(round) &&
	    READ_ONCE(step->paths->idle_races) != SB_IDLE_RACES)
		WRITE_ONCE(step->paths->idle_races, SB_IDLE_RACES);
	if (!chooser->strikes)
		chooser->luck = sb_paths_random(step->paths, 256);
	chooser->calm = 0;
	/* Losses are too far apart to come in a row. */
	chooser->strikes =
		sb_min(chooser->strikes + (round->lost ? SB_LOW_PATIENCE : 1),
		       0xffff);
	return chooser->strikes > patience(chooser, step) || chooser->far_port;
}

/* A round has passed with no echo to end the stage. */
static u16 await_echo(struct sb_chooser *chooser,
		      const struct sb_steering *steering, struct sb_step *step)
{
	/* After a whole round, ICMP has had its time too. */
	bool late = ++chooser->age > 1;
	bool mute = late && !sb_paths_peer_echoes(step->paths);
	bool over = mute || chooser->age > SB_ECHO_ROUNDS;
	u16 port = 0;

	if (chooser->stage == SB_STAGE_TRYING)
		port = judge_trial(chooser, mute, steering, step);
	else if (late && chooser->port)
		return try_port(chooser, chooser->port, steering, step);
	else if (over)
		sb_paths_unanswered(step->paths);
	if (over)
		enter(chooser, SB_STAGE_WAITING);
	return port;
}

u16 sb_choose_round(struct sb_chooser *chooser, const struct sb_round *round,
		    const struct sb_steering *steering, struct sb_step *step)
{
	s32 price = SB_BUDGET * (sb_min(round->pipe, SB_RXE_WINDOW) + 1);
	/* What is sure to come may pay in advance. */
	s32 advance = sb_min(sb_step_urgent(step) ? MAX_CREDIT : round->ahead,
			     MAX_CREDIT);

	chooser->credit +=
		sb_min(round->delivered, MAX_CREDIT - chooser->credit);
	if (!may_choose(steering, step) || !sb_step_balancing(step))
		enter(chooser, SB_STAGE_WAITING);
	if (chooser->stage != SB_STAGE_WAITING)
		return await_echo(chooser, steering, step);
	if (!has_cause(chooser, round, step)) {
		note_calm(chooser, round);
		return 0;
	}
	if (!may_choose(steering, step) || !note_cause(chooser, round, step) ||
	    chooser->credit + advance < price)
		return 0;

	chooser->credit -= price;
	chooser->strikes = 0;
	chooser->attempts = sb_min(chooser->attempts + 1, SB_MAX_ATTEMPTS);
	chooser->reason =
		round->marked ? SEQBALANCE_REASON_CNP : SEQBALANCE_REASON_DELAY;
	if (sb_step_balancing(step))
		return attempt(chooser, round, steering, step);
	step->outcomes |= SB_MOVE_OBSERVED;
	return 0;
}

/*
 * A message of this many packets ends a pause. It needs no drain, so on a busy
 * fabric a race before it may be worth the wait; see sb_choose_due().
 */
void sb_choose_before(struct sb_chooser *chooser, u32 packets,
		      const struct sb_steering *steering, struct sb_step *step)
{
	const struct sb_paths *paths = step->paths;

	if (chooser->stage != SB_STAGE_WAITING || !may_choose(steering, step) ||
	    !sb_step_balancing(step) ||
	    step->config->eagerness == SEQBALANCE_EAGERNESS_LOW ||
	    !READ_ONCE(paths->idle_races) || !sb_paths_peer_echoes(paths) ||
	    packets < sb_max(SB_TRAIN,
			     (u64)SB_PIPES_PER_RACE * READ_ONCE(paths->pipe)))
		return;
	race(chooser, steering->port, step);
	chooser->reason = SEQBALANCE_REASON_DELAY;
	chooser->idle = true;
}

/* Until when that message should wait, or 0. The race and the trial take turns. */
u64 sb_choose_due(const struct sb_chooser *chooser, u32 longest_ns,
		  const struct sb_step *step)
{
	u64 rtt_ns = sb_max(READ_ONCE(step->paths->rtt_ns),
			    READ_ONCE(step->paths->packet_ns));

	return chooser->idle ?
		       chooser->raced_at +
			       sb_min(2 * SB_ECHO_ROUNDS * rtt_ns, longest_ns) :
		       0;
}

/* The race is over, and the stream stays. */
static void stay(struct sb_chooser *chooser, u32 rtt_ns, struct sb_step *step)
{
	if (chooser->idle) {
		WRITE_ONCE(step->paths->idle_races,
			   sb_excess(READ_ONCE(step->paths->idle_races), 1));
	} else {
		chooser->own_ns = sb_max(rtt_ns, 1);
		chooser->verdict = SEQBALANCE_STATUS_NO_BETTER_PATH;
		step->outcomes |= SB_MOVE_SUPPRESSED;
	}
	enter(chooser, SB_STAGE_WAITING);
}

/* The stream's own probe may have waited for one of its own packets. */
static bool is_clear_lead(u32 first_ns, u32 own_ns, const struct sb_step *step)
{
	return (u64)first_ns + READ_ONCE(step->paths->packet_ns) <
	       own_ns - own_ns / SB_NOISE;
}

u16 sb_choose_echo(struct sb_chooser *chooser, const struct sb_echo *echo,
		   const struct sb_steering *steering, struct sb_step *step)
{
	u32 rtt_ns = sb_elapsed(step->now, echo->sent_at);

	if (!may_choose(steering, step) || !sb_step_balancing(step))
		enter(chooser, SB_STAGE_WAITING);
	if (chooser->stage == SB_STAGE_TRYING)
		return judge_trial(chooser, false, steering, step);
	if (!sb_echo_is_timed(echo) || echo->sent_at < chooser->raced_at)
		return 0;

	if (chooser->stage == SB_STAGE_WAITING) {
		/* Each of the late ones has the same chance. */
		if (chooser->own_ns &&
		    rtt_ns > chooser->own_ns + chooser->own_ns / 4 &&
		    !sb_step_urgent(step) &&
		    !sb_paths_random(step->paths, ++chooser->far_count))
			chooser->far_port = echo->port;
		return 0;
	}
	if (echo->port != steering->port && !chooser->port) {
		chooser->port = echo->port;
		chooser->first_ns = rtt_ns;
	}
	/* A queue that all paths share is no reason to drain. */
	if (chooser->port &&
	    (chooser->idle || (echo->port == steering->port &&
			       is_clear_lead(chooser->first_ns, rtt_ns, step))))
		return try_port(chooser, chooser->port, steering, step);
	if (echo->port == steering->port)
		stay(chooser, rtt_ns, step);
	return 0;
}

enum seqbalance_status sb_choose_status(const struct sb_chooser *chooser,
					const struct sb_steering *steering,
					const struct sb_step *step)
{
	if (steering->draining)
		return SEQBALANCE_STATUS_DRAINING;
	if (step->config->mode == SEQBALANCE_MODE_OFF)
		return SEQBALANCE_STATUS_OFF;
	if (step->config->mode == SEQBALANCE_MODE_OBSERVE)
		return SEQBALANCE_STATUS_OBSERVING;
	if (steering->pinned_port)
		return SEQBALANCE_STATUS_PINNED;
	if (sb_step_stays(step))
		return SEQBALANCE_STATUS_STAYING;
	if (chooser->verdict != SEQBALANCE_STATUS_CLEAR &&
	    sb_paths_peer_silent(step->paths))
		return SEQBALANCE_STATUS_NO_FEEDBACK;
	return chooser->stage == SB_STAGE_WAITING ? chooser->verdict :
						    SEQBALANCE_STATUS_SURVEYING;
}
