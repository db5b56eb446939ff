// SPDX-License-Identifier: GPL-2.0
/* The window, which keeps queues short and with them drains; see model.h. */
#include "window.h"

static void resize(struct sb_window *window, u64 size)
{
	window->size = sb_clamp(size, 1, SB_RXE_WINDOW);
}

static u64 fitting(u32 pipe, u32 queued)
{
	return (u64)pipe + pipe / SB_HEADROOM + queued;
}

/* The stream is new, or has paused or moved. `message` is in packets, or 0. */
void sb_window_start(struct sb_window *window, u32 message,
		     const struct sb_step *step)
{
	u64 size = sb_max(fitting(READ_ONCE(step->paths->pipe), SB_QUEUED),
			  SB_INITIAL_WINDOW);

	*window = (struct sb_window){ .quarters = 4 * SB_QUEUED };
	resize(window,
	       message <= SB_SHORT_MESSAGE ? sb_max(size, message + 1) : size);
}

/* Retransmissions cannot be timed, so no round will follow for a while. */
void sb_window_lost(struct sb_window *window)
{
	resize(window, window->size / 2);
}

/* It does, but for a few rounds whenever the count has doubled. */
static bool competes(const struct sb_window *window)
{
	u32 retry = SB_RETRY_ROUNDS;

	while (2 * retry <= window->rival_rounds)
		retry *= 2;
	return sb_window_has_rival(window) &&
	       (window->rival_rounds < retry ||
		window->rival_rounds >= retry + SB_RIVAL_ROUNDS);
}

static void look_for_rival(struct sb_window *window,
			   const struct sb_round *round)
{
	/* A queue that was there before the stream shows only by its marks. */
	bool is_long = round->backlog >= SB_RIVAL ||
		       (round->marked && window->size <= 2 &&
			round->length >= SB_RIVAL);

	if (!sb_round_congested(round) ||
	    !(competes(window) || (is_long && !round->content)))
		window->rival_rounds = 0;
	/* Were the count to stop, so would the tries at backing off. */
	else if (!++window->rival_rounds)
		window->rival_rounds = 0x8000;
}

/* While the only queue is the host's, the window opens slowly, to save ACKs. */
static void follow_queue(struct sb_window *window, const struct sb_round *round)
{
	u32 usual = 4 * SB_QUEUED, quarters = window->quarters;

	if (!sb_round_congested(round))
		quarters += round->in_flight >= window->size / 2U ? 2 : 0;
	else if (round->marked ||
		 (round->backlog >= SB_CROWD && !round->content))
		quarters = sb_min(quarters, usual) / 2;
	else
		quarters = sb_min(quarters + 1, usual);
	window->quarters = sb_clamp(quarters, 4, 4 * SB_RXE_WINDOW);
}

/* Would a smaller window than rxe's only cost throughput or ACKs? */
static bool is_needless(const struct sb_round *round,
			const struct sb_step *step)
{
	if (round->capacity >= SB_RXE_WINDOW)
		return true;
	return !round->marked &&
	       (round->capacity >= SB_LONG_PATH ||
		round->pipe >= SB_LONG_PIPE ||
		(step->cpu_saturated && !sb_round_congested(round)));
}

void sb_window_update(struct sb_window *window, const struct sb_round *round,
		      const struct sb_step *step)
{
	u32 old = window->size;
	u64 size;

	look_for_rival(window, round);
	follow_queue(window, round);
	size = fitting(round->pipe,
		       sb_max(window->quarters / 4,
			      sb_step_urgent(step) ? SB_URGENT_QUEUED : 0));

	if (is_needless(round, step))
		size = SB_RXE_WINDOW;
	else if (competes(window))
		size = 4ULL * old;
	else if (round->marked && round->pipe < SB_LONG_PIPE)
		size = sb_min(size, old - sb_max(old / SB_HEADROOM, 1));
	else if (sb_round_congested(round))
		size = sb_min(size, old + 1);
	else
		size = sb_max(sb_max(size, old),
			      round->measured ?
				      fitting(round->capacity, SB_QUEUED) :
				      0);
	resize(window, size);
}
