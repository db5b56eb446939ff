// SPDX-License-Identifier: GPL-2.0
/*
 * Telling a dead path from a slow one.
 *
 * Silence proves nothing: a queue, a stalled CPU and a paused VM all look like
 * it. So a silent stream sends checks. They go by its own port and by others,
 * and ask to be echoed by the port of its responses and by another. If small
 * ones pass, the next are as large as its data. A direction is dead if its own
 * port stays silent, and either
 *
 *  - other ports have kept getting through for longer than a queue could
 *    explain, by what the stream has just measured on its own path; or
 *  - rxe retransmits, because the QP's timeout has run out. That is the
 *    application's word on how long is too long. It is all that we have for a
 *    path that is not measured, or for a peer that echoes nothing, which leaves
 *    only a random port to try.
 *
 * Both take rounds of checks, so a clock that leaps causes no verdict.
 */
#include "escape.h"

/* A queue that 17 links feed stretches the gap between packets this much. */
#define QUEUE_GROWTH 16
#define PATIENCE_RTTS 3
/* Rounds of checks in a stream's patience, and in its timeout. */
#define ROUNDS 8
#define ROUNDS_PER_TIMEOUT 4
/* With one path in four dead both ways, two tries fail one time in five. */
#define TRIES 2
/* By then the QP has failed, or its peer is gone. */
#define MAX_ROUNDS 24
/* Until the QP is paired: the timeout that most programs use. */
#define USUAL_TIMEOUT_NS (67 * SB_MS)

/* A round of checks may be three full packets: up to 20 Mbit/s while QPs stall. */
#define CHECK_COST_NS (5ULL * SB_MS)
#define CHECK_BURST 128

static u32 timeout_ns(const struct sb_step *step)
{
	return step->timeout_ns ?: USUAL_TIMEOUT_NS;
}

static u32 interval_ns(const struct sb_escape *escape,
		       const struct sb_step *step)
{
	/* Rounded up, so that ROUNDS of them make the whole. */
	return sb_min(escape->patience_ns / ROUNDS + 1,
		      timeout_ns(step) / ROUNDS_PER_TIMEOUT);
}

static void allow_for(struct sb_escape *escape, u64 delay_ns)
{
	escape->patience_ns =
		sb_clamp(delay_ns, escape->patience_ns, SB_LONGEST_NS);
}

static void clear_findings(struct sb_escape *escape, u64 from)
{
	escape->findings_since = from;
	escape->lead_ns = 0;
	escape->good_port = 0;
	escape->good_echo_port = 0;
	escape->asked = false;
	escape->answered = false;
	escape->forward_alive = false;
	escape->return_alive = false;
}

static bool has_way_round(const struct sb_escape *escape)
{
	return escape->good_port || escape->good_echo_port;
}

/* The stream has timed a round. A slow one warns the peer's other streams. */
void sb_escape_round(struct sb_escape *escape, u32 rtt_ns,
		     const struct sb_step *step)
{
	struct sb_paths *paths = step->paths;

	escape->gaps_ms[1] = escape->gaps_ms[0];
	escape->gaps_ms[0] = 0;
	if (rtt_ns > READ_ONCE(paths->slow_rtt_ns) ||
	    step->now > READ_ONCE(paths->slow_rtt_at) + SB_DEAD_PATH_NS) {
		WRITE_ONCE(paths->slow_rtt_ns, rtt_ns);
		WRITE_ONCE(paths->slow_rtt_at, step->now);
	}
}

/* An answer is due from `from` on, on a path with this round trip. */
void sb_escape_arm(struct sb_escape *escape, u64 from, u32 rtt_ns,
		   const struct sb_step *step)
{
	u64 gap_ns = SB_MS * sb_max(escape->gaps_ms[0], escape->gaps_ms[1]);

	escape->patience_ns = SB_DEAD_PATH_NS;
	allow_for(escape, QUEUE_GROWTH * gap_ns);
	allow_for(escape,
		  PATIENCE_RTTS *
			  sb_max(rtt_ns, READ_ONCE(step->paths->slow_rtt_ns)));
	escape->quiet_since = from;
	escape->check_at = from + interval_ns(escape, step);
	clear_findings(escape, from);
	escape->nak_ns = 0;
	escape->rounds = 0;
	escape->echoed = false;
	escape->passed = false;
	escape->large = false;
}

static void send_check(const struct sb_escape *escape, u16 port, u16 echo_port,
		       struct sb_step *step)
{
	struct sb_probe_order check = {
		.port = port,
		.echo_port = echo_port,
		.flags =
			SB_PROBE_CHECK | (echo_port ? 0 : SB_PROBE_AS_RESPONSE),
		.size = escape->large ? SB_SIZE_DATA : SB_SIZE_SMALL,
	};

	sb_step_send(step, check);
}

/* Most silences are nothing, so the first round asks only the stream's ports. */
static void check(const struct sb_escape *escape, u16 own_port,
		  struct sb_step *step)
{
	u32 tries = escape->answered ? 1 : escape->asked ? TRIES : 0;

	send_check(escape, own_port, 0, step);
	for (; tries; tries--) {
		u16 port = sb_paths_random_port(step, own_port);
		u16 echo_port = sb_paths_random_port(step, 0);

		if (escape->answered) {
			port = escape->good_port ?: port;
			echo_port = escape->good_echo_port ?: echo_port;
		}
		send_check(escape, port, 0, step);
		send_check(escape, own_port, echo_port, step);
		send_check(escape, port, echo_port, step);
	}
}

static void slow_down(struct sb_escape *escape, u64 now)
{
	if (escape->check_at)
		escape->check_at =
			sb_max(escape->check_at,
			       now + sb_elapsed(now, escape->quiet_since));
}

static bool may_check(struct sb_paths *paths, u64 now)
{
	u64 clock = READ_ONCE(paths->check_clock);

	if (clock > now + CHECK_BURST * CHECK_COST_NS)
		return false;
	WRITE_ONCE(paths->check_clock, sb_max(clock, now) + CHECK_COST_NS);
	return true;
}

/* Call at escape->check_at. */
void sb_escape_tick(struct sb_escape *escape, u16 own_port,
		    struct sb_step *step)
{
	if (!escape->check_at || step->now < escape->check_at)
		return;

	escape->check_at = ++escape->rounds < MAX_ROUNDS ?
				   step->now + interval_ns(escape, step) :
				   0;
	if (!may_check(step->paths, step->now)) {
		slow_down(escape, step->now);
		return;
	}
	check(escape, own_port, step);
	escape->asked = true;
	escape->answered = false;
	if (!step->timeout_ns ||
	    (!has_way_round(escape) && escape->rounds >= ROUNDS))
		slow_down(escape, step->now);
}

static struct sb_verdict judge(const struct sb_escape *escape,
			       const struct sb_step *step)
{
	struct sb_verdict verdict = { 0 };

	if (!escape->forward_alive)
		verdict.port = escape->good_port;
	/* Only a paired QP can drop its stragglers. */
	if (!escape->return_alive && escape->movable && step->timeout_ns)
		verdict.echo_port = escape->good_echo_port;
	return verdict;
}

static void note(struct sb_escape *escape, const struct sb_echo *echo,
		 u16 own_port, const struct sb_step *step)
{
	s32 later_ns = (s32)(echo->sent_at - escape->passed_at);

	if (!has_way_round(escape)) {
		escape->passed_at = echo->sent_at;
	} else if (later_ns > 0) {
		/* A round counts for no more than was planned, however late it left. */
		u64 gain_ns = sb_min(later_ns, interval_ns(escape, step));

		escape->lead_ns =
			sb_min(escape->lead_ns + gain_ns, SB_LONGEST_NS);
		escape->passed_at = echo->sent_at;
	}

	escape->answered = true;
	if (echo->port == own_port)
		escape->forward_alive = true;
	else
		escape->good_port = echo->port;
	if (echo->flags & SB_PROBE_AS_RESPONSE)
		escape->return_alive = true;
	else
		escape->good_echo_port = echo->echo_port;
}

/* Take an echo for which sb_escape_awaits(). */
struct sb_verdict sb_escape_echo(struct sb_escape *escape,
				 const struct sb_echo *echo, u16 own_port,
				 const struct sb_step *step)
{
	/* If it ends the silence of our ports, older checks that way are lost. */
	bool recent =
		escape->lead_ns && (s32)(echo->sent_at - escape->passed_at) > 0;

	escape->token = echo->token;
	escape->movable = echo->movable;
	escape->echoed = true;
	note(escape, echo, own_port, step);
	if (escape->forward_alive && escape->return_alive) {
		struct sb_verdict verdict = { .alive = escape->passed,
					      .lost = recent };

		clear_findings(escape, step->now + 1);
		escape->passed = true;
		escape->large |=
			step->now - escape->quiet_since >= SB_DEAD_PATH_NS;
		/* Mostly the peer is only waiting for a CPU. */
		slow_down(escape, step->now);
		return verdict;
	}

	allow_for(escape,
		  (u64)PATIENCE_RTTS * sb_elapsed(step->now, echo->sent_at));
	if (escape->lead_ns < escape->patience_ns)
		return (struct sb_verdict){ 0 };
	return judge(escape, step);
}

/* Has rxe's timer run out? It counts in ticks, and rounds down. */
static bool has_timed_out(const struct sb_escape *escape,
			  const struct sb_step *step)
{
	u64 heard_at = escape->quiet_since + escape->nak_ns;

	/* A QP that is not yet paired misses its own NAKs. */
	if (!step->timeout_ns)
		heard_at = sb_max(heard_at, READ_ONCE(step->paths->stray_at));
	/* If this host was paused, it has had no time for checks. */
	return escape->quiet_since && escape->rounds > 1 &&
	       step->now >= heard_at + timeout_ns(step) - timeout_ns(step) / 4;
}

/* rxe begins to retransmit. */
struct sb_verdict sb_escape_retry(struct sb_escape *escape, u16 own_port,
				  struct sb_step *step)
{
	struct sb_verdict verdict = { 0 };

	if (!has_timed_out(escape, step))
		return verdict;
	if (escape->echoed)
		verdict = judge(escape, step);
	else
		verdict.port = sb_paths_random_port(step, own_port);
	verdict.timed_out = true;
	return verdict;
}
