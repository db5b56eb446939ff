/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_WINDOW_H
#define SB_CORE_WINDOW_H

#include "sense.h"

/**
 * struct sb_window - how much of a request stream may be under way
 * @size: in PSNs; at SB_RXE_WINDOW, rxe's own limit binds and ours is off
 * @ask_every: packets from one AckReq to the next
 * @delivered: packets in the rounds since the last pause, while it is a burst
 * @reserve: what a burst has earned on top of @allowance, in parts of a packet
 * @allowance: packets that the stream may keep standing in queues
 * @calm_rounds: rounds since a CNP last changed @allowance
 * @quiet_rounds: rounds since the last queue outside this host, up to 255
 * @limited: the window has held a packet back in this round
 */
struct sb_window {
	u8 size;
	u8 ask_every;
	u16 delivered;
	u8 reserve;
	u8 allowance : 4;
	u8 calm_rounds : 4;
	u8 quiet_rounds;
	bool limited;
};

static inline bool sb_window_on(const struct sb_window *window)
{
	return window->size < SB_RXE_WINDOW;
}

void sb_window_init(struct sb_window *window);
void sb_window_restart(struct sb_window *window);
u32 sb_window_ask_interval(const struct sb_window *window, u32 in_flight,
			   u32 unasked, s32 left);
void sb_window_expect(struct sb_window *window, u32 packets);
bool sb_window_alarm(struct sb_window *window);
void sb_window_update(struct sb_window *window, const struct sb_round *round);

#endif
