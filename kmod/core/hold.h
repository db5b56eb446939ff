/* SPDX-License-Identifier: GPL-2.0 */
/* How long a request may wait for the answer that releases it. */
#ifndef SB_CORE_HOLD_H
#define SB_CORE_HOLD_H

#include "requests.h"

/* Until we know the QP's timeout: half of the 67 ms that most programs use. */
#define SB_UNPAIRED_HOLD_NS (32 * SB_MS)

static inline u32 sb_hold_longest_ns(const struct sb_requests *stream,
				     const struct sb_step *step)
{
	return stream->order.mtu ?
		       sb_step_longest_hold_ns(step, stream->sense.rtt_ns) :
		       SB_UNPAIRED_HOLD_NS;
}

static inline void sb_hold_set_deadline(struct sb_requests *stream,
					const struct sb_step *step)
{
	u64 patience = sb_max((u64)SB_HOLD_RTTS * stream->sense.rtt_ns,
			      sb_max(SB_HOLD_MIN_NS, stream->silent_ns));

	stream->patience_ns =
		sb_clamp(sb_excess(sb_hold_longest_ns(stream, step),
				   stream->silent_ns),
			 1, patience);
	stream->deadline = step->now + stream->patience_ns;
}

#endif
