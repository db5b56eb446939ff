/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The port with the shortest round trip that any QP to a peer has timed lately.
 * It costs no probe, so short messages find a near path on a quiet fabric too.
 */
#ifndef SB_CORE_NEAREST_H
#define SB_CORE_NEAREST_H

#include "base.h"

/* The path behind a port that nobody uses may have filled up, or died. */
#define SB_NEAREST_LIFETIME_NS (1000 * SB_MS)
/* Less than this can be scheduling. */
#define SB_NEAREST_GAIN_NS (1 * SB_MS)

struct sb_nearest {
	u64 timed_at;
	u32 rtt_ns;
	u16 port;
};

static inline bool sb_nearest_known(const struct sb_nearest *nearest, u64 now)
{
	return nearest->port &&
	       now - nearest->timed_at < SB_NEAREST_LIFETIME_NS;
}

static inline bool sb_nearest_beats(const struct sb_nearest *nearest,
				    u32 rtt_ns)
{
	return rtt_ns >
	       nearest->rtt_ns + nearest->rtt_ns / 4 + SB_NEAREST_GAIN_NS;
}

static inline void sb_nearest_sample(struct sb_nearest *nearest, u16 port,
				     u32 rtt_ns, u64 now)
{
	if (!sb_nearest_known(nearest, now) || rtt_ns < nearest->rtt_ns)
		*nearest = (struct sb_nearest){ now, rtt_ns, port };
	else if (port == nearest->port && !sb_nearest_beats(nearest, rtt_ns))
		nearest->timed_at = now;
}

/* A stream has left `port`, and others should not be sent there. */
static inline void sb_nearest_forget(struct sb_nearest *nearest, u16 port)
{
	if (nearest->port == port)
		nearest->port = 0;
}

/* A port for a stream that has never done better than `min_rtt_ns`, or 0. */
static inline u16 sb_nearest_port(const struct sb_nearest *nearest,
				  u32 min_rtt_ns, u64 now)
{
	return sb_nearest_known(nearest, now) &&
			       sb_nearest_beats(nearest, min_rtt_ns) ?
		       nearest->port :
		       0;
}

#endif
