// SPDX-License-Identifier: GPL-2.0
/*
 * The window that keeps queues short, and with them drains.
 *
 * rxe sends 128 packets ahead whatever the path can hold. We allow what the
 * path holds (rate times minimum RTT) plus a few packets in queues, as TCP
 * Vegas does. The rule has no unit of time or rate, and lasting streams that
 * share a link get equal shares.
 *
 * A small window needs many ACKs, each of which costs rxe as much as a packet.
 * So it opens fully while the only queue is the host's own.
 */
#include "window.h"

#define INITIAL_SIZE 6
/* Enough to keep a link busy from one ACK to the next, and to be seen. */
#define MAX_ALLOWANCE 4
#define MIN_ALLOWANCE 2
/* Class latency keeps this many more, so others give way first. */
#define URGENT_ALLOWANCE 6
#define MAX_RESERVE 16
/* For so many rounds, a newcomer should leave a rival and not push it aside. */
#define MODEST_ROUNDS 4
#define MAX_EARNED ((MAX_RESERVE + MODEST_ROUNDS) * RESERVE_PARTS)
#define URGENT_GROWTH 4
/* In whole packets, small reserves would shrink alike and never meet. */
#define RESERVE_PARTS 8
#define LONGEST_BURST 512
#define LASTING (LONGEST_BURST + 1)
/* Reserves shrink while a queue is longer, so that many overflow no buffer. */
#define LONGEST_QUEUE 40
/* By then a queue is the stream's own, and must not be kept standing. */
#define CONTENT_ROUNDS 10
#define MIN_ASK_EVERY 2
#define ROUNDS_TO_RECOVER 4
#define THRONG 3
/* Most messages are over by then, and never fill a queue that others need. */
#define ROUNDS_TO_OPEN 64

void sb_window_init(struct sb_window *window)
{
	*window = (struct sb_window){
		.size = INITIAL_SIZE,
		/* The first packet asks, and then the last of the window. */
		.ask_every = INITIAL_SIZE - 1,
		.allowance = MAX_ALLOWANCE,
	};
}

static bool is_opening(const struct sb_window *window)
{
	return window->quiet_rounds >= ROUNDS_TO_OPEN;
}

static void shut(struct sb_window *window, u32 size)
{
	window->quiet_rounds = 0;
	window->size = size;
	window->ask_every = MIN_ASK_EVERY;
}

/* After a pause, the path may be emptier or fuller than it was. */
void sb_window_restart(struct sb_window *window)
{
	window->delivered = 0;
	window->reserve = 0;
	if (is_opening(window))
		shut(window, INITIAL_SIZE);
	else
		window->size = sb_max(window->size, INITIAL_SIZE);
}

/* A message of at least this many packets begins. */
void sb_window_expect(struct sb_window *window, u32 packets)
{
	if (packets > LONGEST_BURST)
		window->delivered = LASTING;
}

/* A CNP has come. An open window has long rounds, and does not wait for one. */
bool sb_window_alarm(struct sb_window *window)
{
	if (!is_opening(window))
		return false;
	shut(window, sb_max(window->size / 4, INITIAL_SIZE));
	return true;
}

/*
 * Packets from the last AckReq to the next, for a packet that `left` more of its
 * message are known to follow. No ACK is needed while the window has room.
 */
u32 sb_window_ask_interval(const struct sb_window *window, u32 in_flight,
			   u32 unasked, s32 left)
{
	if (left >= 0 && in_flight + left < window->size)
		return unasked + left + 2;
	if (in_flight + 1 < window->size / 2U)
		return sb_max(window->ask_every, unasked + 2);
	return window->ask_every;
}

static void follow_marks(struct sb_window *window, bool marked)
{
	if (marked) {
		window->allowance =
			sb_max(window->allowance - 1, MIN_ALLOWANCE);
		window->calm_rounds = 0;
	} else if (++window->calm_rounds == ROUNDS_TO_RECOVER) {
		window->allowance =
			sb_min(window->allowance + 1, MAX_ALLOWANCE);
		window->calm_rounds = 0;
	}
}

/*
 * Many streams keep a queue standing, and a newcomer takes that for distance.
 * Recent marks and a small share of the link give it away.
 */
static bool is_thronged(const struct sb_window *window,
			const struct sb_round *round)
{
	return window->allowance < MAX_ALLOWANCE && round->queued &&
	       !round->crowded && round->link_ns &&
	       round->packet_ns > (u64)THRONG * round->link_ns;
}

/* With no queue and no recent mark, the path has room that we do not use. */
static bool has_room(const struct sb_window *window,
		     const struct sb_round *round)
{
	bool calm = window->allowance == MAX_ALLOWANCE ||
		    window->calm_rounds >= ROUNDS_TO_RECOVER / 2 ||
		    round->in_flight == 1;

	return calm && !is_thronged(window, round) && !round->marked &&
	       !round->delayed && round->queued <= 1U + window->ask_every / 2;
}

static u32 doubled(const struct sb_window *window, const struct sb_round *round)
{
	u32 min_rtt_ns = round->rtt_ns - round->queue_ns;

	if (!round->link_ns)
		return sb_max(window->size, 2ULL * round->in_flight);
	return sb_min(min_rtt_ns / round->link_ns + window->allowance,
		      2ULL * window->size);
}

static bool saves_acks(const struct sb_window *window,
		       const struct sb_round *round)
{
	return round->crowded && window->allowance > MIN_ALLOWANCE;
}

/*
 * Others' short messages hold a burst up at each hop in turn. With a reserve in
 * the queues, the other hops work on meanwhile.
 */
static u32 reserve(const struct sb_window *window, const struct sb_round *round)
{
	if (!round->link_ns || !round->near || round->modest ||
	    sb_round_on_slow_link(round) ||
	    round->content_rounds >= CONTENT_ROUNDS ||
	    window->delivered == LASTING)
		return 0;
	return sb_excess(window->reserve / RESERVE_PARTS, MODEST_ROUNDS);
}

static u32 fitting_size(const struct sb_window *window,
			const struct sb_round *round)
{
	u32 in_path = round->in_flight - round->queued;

	if (is_thronged(window, round))
		return in_path / 2 + MIN_ALLOWANCE;
	/* A queue in the fabric delays everybody's short messages. */
	if (round->delayed)
		return in_path +
		       sb_min(MIN_ALLOWANCE + in_path / 4, MAX_ALLOWANCE);
	/* A host with many streams has the most ACKs to save. */
	return in_path +
	       window->allowance * (saves_acks(window, round) ? 2 : 1);
}

/*
 * Rivals have their rounds and their queue in common, so their reserves come
 * out equal. If one grew with progress, whoever got ahead would stay ahead.
 */
static void follow_burst(struct sb_window *window, const struct sb_round *round)
{
	u32 growth = (round->urgent ? URGENT_GROWTH : 1) * RESERVE_PARTS;

	window->delivered =
		sb_min(window->delivered + round->in_flight, LASTING);
	if (!round->link_ns)
		return;
	if (round->queue_ns > (u64)LONGEST_QUEUE * round->link_ns)
		window->reserve -= window->reserve / 4;
	else
		window->reserve = sb_min(window->reserve + growth, MAX_EARNED);
}

/* Marks with no queue in sight: our minimum RTT must include one. */
static bool is_blind(const struct sb_window *window,
		     const struct sb_round *round)
{
	return round->marked && window->allowance == MIN_ALLOWANCE &&
	       round->queued <= MIN_ALLOWANCE &&
	       round->queued < round->in_flight;
}

void sb_window_update(struct sb_window *window, const struct sb_round *round)
{
	u32 size = window->size;
	u32 fitting;

	follow_burst(window, round);
	follow_marks(window, round->marked);
	if (!round->quiet)
		window->quiet_rounds = 0;
	else if (window->limited)
		window->quiet_rounds = sb_min(window->quiet_rounds + 1, 255);
	fitting = fitting_size(window, round) + reserve(window, round);
	if (is_blind(window, round))
		size = sb_max(round->in_flight - round->in_flight / 4,
			      MIN_ALLOWANCE);
	else if (is_opening(window))
		size = window->limited ? 2 * size : size;
	else if (window->limited && has_room(window, round))
		size = sb_max(fitting, doubled(window, round));
	else if (window->limited || round->queued > window->allowance)
		size = fitting;

	if (round->urgent)
		size = sb_max(size, round->in_flight - round->queued +
					    window->allowance +
					    reserve(window, round) +
					    URGENT_ALLOWANCE);

	window->size = sb_clamp(size, round->batch, SB_RXE_WINDOW);
	window->ask_every =
		sb_max(sb_max(window->size /
				      (saves_acks(window, round) ? 2 : 8),
			      round->batch / 2),
		       MIN_ASK_EVERY);
	window->limited = false;
}
