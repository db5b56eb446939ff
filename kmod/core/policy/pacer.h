/* SPDX-License-Identifier: GPL-2.0 */
/* The rate cap: each packet buys time at the cap, and the next waits it out. */
#ifndef SB_CORE_PACER_H
#define SB_CORE_PACER_H

#include "model.h"

/* Time not used may be made up for this long, as timers fire late. */
#define SB_PACER_BURST_NS (1 * SB_MS)
#define SB_PACER_MAX_DEBT_NS (4000ULL * SB_MS)
/* A longer silence would look like a dead path. */
#define SB_PACER_ASK_NS (2 * SB_MS)

/**
 * struct sb_pacer - how far a request stream is ahead of its cap
 * @paid_until: when all that it has sent would have left at the cap
 * @due: when the next packet may leave, which is sooner if rxe would time out
 */
struct sb_pacer {
	u64 paid_until;
	u64 due;
};

static inline bool sb_pacer_on(const struct sb_step *step)
{
	return step->config->rate_cap_mbit && sb_step_balancing(step);
}

static inline u64 sb_pacer_cost_ns(u64 bytes, const struct sb_step *step)
{
	return div_u64(bytes * 8 * SB_US, step->config->rate_cap_mbit);
}

/* Packets from one AckReq to the next. */
static inline u32 sb_pacer_ask_every(const struct sb_pacer *pacer,
				     const struct sb_step *step)
{
	if (pacer->paid_until > step->now + SB_PACER_ASK_NS)
		return 1;
	return sb_scale(SB_PACER_ASK_NS, 1,
			sb_pacer_cost_ns(SB_LARGEST_MTU, step));
}

/* A READ pays for the data that it asks for. */
static inline void sb_pacer_sent(struct sb_pacer *pacer,
				 const struct sb_request *request,
				 u32 longest_wait_ns,
				 const struct sb_step *step)
{
	u64 bytes = (u64)request->bytes + request->read_bytes;
	u64 from = sb_max(pacer->paid_until,
			  sb_excess(step->now, SB_PACER_BURST_NS));

	pacer->paid_until = sb_min(from + sb_pacer_cost_ns(bytes, step),
				   step->now + SB_PACER_MAX_DEBT_NS);
	pacer->due = sb_min(pacer->paid_until, step->now + longest_wait_ns);
}

#endif
