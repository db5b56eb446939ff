/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_RACE_H
#define SB_CORE_RACE_H

#include "sense.h"

void sb_race_prepare(u16 own_port, struct sb_step *step);
bool sb_race_start(const struct sb_request *request, u16 own_port,
		   u32 min_rtt_ns, struct sb_step *step);
bool sb_race_suits(const struct sb_round *round, const struct sb_step *step);
bool sb_race_pays(u32 ahead_bytes, const struct sb_step *step);
bool sb_race_again(u16 own_port, u32 ahead_bytes, struct sb_step *step);

#endif
