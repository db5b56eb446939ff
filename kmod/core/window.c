// SPDX-License-Identifier: GPL-2.0
/*
 * The window that keeps queues short, and with them drains.
 *
 * rxe sends 128 packets ahead whatever the path can hold. We allow what the
 * path holds (rate times minimum RTT) plus a few packets in queues, as TCP
 * Vegas does. The rule has no unit of time or rate, streams that share a link
 * get equal shares, and a path's queue tells how many streams are on it.
 */
#include "window.h"

#define INITIAL_SIZE 10
/* Enough to keep a link busy from one ACK to the next, and to be seen. */
#define MAX_ALLOWANCE 6
#define MIN_ALLOWANCE 2
#define MIN_ASK_EVERY 2
#define MAX_BATCH_SHIFT 7
#define ROUNDS_TO_RECOVER 4

void sb_window_init(struct sb_window *window)
{
	*window = (struct sb_window){
		.size = INITIAL_SIZE,
		.ask_every = MIN_ASK_EVERY,
		.allowance = MAX_ALLOWANCE,
	};
}

static void follow_marks(struct sb_window *window, bool marked)
{
	if (marked) {
		window->allowance =
			sb_max(window->allowance - 1, MIN_ALLOWANCE);
		window->batch_shift =
			sb_min(window->batch_shift + 1, MAX_BATCH_SHIFT);
		window->calm_rounds = 0;
	} else if (++window->calm_rounds == ROUNDS_TO_RECOVER) {
		window->allowance =
			sb_min(window->allowance + 1, MAX_ALLOWANCE);
		window->batch_shift = sb_excess(window->batch_shift, 1);
		window->calm_rounds = 0;
	}
}

void sb_window_update(struct sb_window *window, const struct sb_round *round)
{
	u32 size = window->size;
	u32 batch, fitting;
	bool crowded;

	follow_marks(window, round->marked);
	batch = round->batch >> window->batch_shift;
	fitting = round->in_flight - round->queued + window->allowance;
	crowded = round->queued > window->allowance;

	if (window->limited && !crowded && !round->marked &&
	    round->queued * 4 <= round->in_flight)
		size = sb_max(fitting, 2ULL * size);
	else if (window->limited || crowded)
		size = fitting;

	window->size = sb_clamp(size, batch, SB_RXE_WINDOW);
	window->ask_every =
		sb_max(sb_max(window->size / 8, batch / 2), MIN_ASK_EVERY);
	window->limited = false;
}
