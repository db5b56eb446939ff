/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_WINDOW_H
#define SB_CORE_WINDOW_H

#include "model.h"

/**
 * struct sb_window - how much of a request stream may be under way
 * @size: in full packets; at SB_RXE_WINDOW, rxe's own limit binds and ours is off
 * @quarters: of a packet, that the stream may keep standing in queues
 * @rival_rounds: rounds in a row with a queue that backing off does not end
 */
struct sb_window {
	u16 size;
	u16 quarters;
	u16 rival_rounds;
};

static inline bool sb_window_on(const struct sb_window *window)
{
	return window->size < SB_RXE_WINDOW;
}

static inline bool sb_window_has_rival(const struct sb_window *window)
{
	return window->rival_rounds >= SB_RIVAL_ROUNDS;
}

/* Packets from one AckReq to the next. An ACK costs rxe as much as a packet. */
static inline u32 sb_window_ask_every(const struct sb_window *window)
{
	return sb_max(window->size / SB_HEADROOM, window->size > 2 ? 2 : 1);
}

/* A train has ended. If rxe cannot fill the path, why wait for the round to? */
static inline void sb_window_measured(struct sb_window *window, u32 capacity)
{
	if (capacity >= SB_RXE_WINDOW)
		window->size = SB_RXE_WINDOW;
}

void sb_window_start(struct sb_window *window, u32 message,
		     const struct sb_step *step);
void sb_window_lost(struct sb_window *window);
void sb_window_update(struct sb_window *window, const struct sb_round *round,
		      const struct sb_step *step);

#endif
