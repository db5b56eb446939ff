/* SPDX-License-Identifier: GPL-2.0 */
/* The rate of the fastest path to a peer, as the time for one full packet. */
#ifndef SB_CORE_LINK_H
#define SB_CORE_LINK_H

#include "base.h"

/*
 * Take the gap between two packets that left back to back. Others' packets
 * widen a gap and jitter narrows it, so the median of three counts. We are
 * quick to learn of a faster path, and slow to forget it. Returns the median,
 * or 0 before the third gap.
 */
static inline u32 sb_link_sample(u32 *link_ns, u32 gaps_ns[2], u32 gap_ns)
{
	u32 median_ns = sb_clamp(gap_ns, sb_min(gaps_ns[0], gaps_ns[1]),
				 sb_max(gaps_ns[0], gaps_ns[1]));
	bool third = gaps_ns[1];

	gaps_ns[1] = gaps_ns[0];
	gaps_ns[0] = gap_ns;
	if (!third)
		return 0;
	if (!*link_ns)
		*link_ns = median_ns;
	else if (median_ns < *link_ns)
		*link_ns -= (*link_ns - median_ns) / 2;
	else
		*link_ns += sb_min(median_ns - *link_ns, *link_ns / 4) / 32;
	return median_ns;
}

/* One rival halves the rate, so this is half way to having one. */
static inline bool sb_link_starves(u32 link_ns, u32 packet_ns)
{
	return link_ns && packet_ns > link_ns + link_ns / 2;
}

#endif
