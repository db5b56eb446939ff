/* SPDX-License-Identifier: GPL-2.0 */
/* Packet sequence numbers, which wrap at 2^24. */
#ifndef SB_CORE_PSN_H
#define SB_CORE_PSN_H

#include <seqbalance/wire.h>

#include "../base.h"

static inline u32 sb_psn_add(u32 psn, s32 count)
{
	return (psn + count) & SB_BTH_NUMBER_MASK;
}

/* Positive when `a` comes after `b`. */
static inline s32 sb_psn_diff(u32 a, u32 b)
{
	return (s32)((a - b) << 8) >> 8;
}

#endif
