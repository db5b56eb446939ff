/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_LAP_H
#define SB_CORE_LAP_H

#include "sense.h"

/**
 * struct sb_lap - a run of packets over which a stream's rate is judged
 * @began_us: when it began; the low bits
 * @psn: the oldest PSN that was unanswered then; the low bits
 * @packets: its length, before @futile doubles it
 * @standing: laps at full rate on this port, less what slow ones have used up
 * @futile: races called for since the last lap at full rate
 */
struct sb_lap {
	u32 began_us;
	u16 psn;
	u8 packets;
	u8 standing : 3;
	u8 futile : 5;
};

void sb_lap_arrive(struct sb_lap *lap, u32 psn, u64 now);
bool sb_lap_calls_for_race(struct sb_lap *lap, u32 acked, struct sb_step *step);

#endif
