/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The rate caps: each packet buys time at a cap, and the next waits it out. QPs
 * that share a cap buy from one clock, with no lock: a lost update costs a packet.
 */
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
	return sb_config_capped(step->config) && sb_step_balancing(step);
}

static inline u64 sb_pacer_cost_ns(u64 bytes, u32 cap_mbit)
{
	return cap_mbit ? div_u64(bytes * 8 * SB_US, cap_mbit) : 0;
}

/* At the lower of the two caps. */
static inline u64 sb_pacer_own_cost_ns(u64 bytes, const struct sb_step *step)
{
	return sb_max(sb_pacer_cost_ns(bytes, step->config->rate_cap_mbit),
		      sb_pacer_cost_ns(bytes, step->config->process_cap_mbit));
}

static inline u64 sb_pacer_pay(u64 *clock, u64 cost_ns, u64 now)
{
	u64 until;

	if (!clock || !cost_ns)
		return 0;
	until = sb_max(READ_ONCE(*clock), sb_excess(now, SB_PACER_BURST_NS));
	until = sb_min(until + cost_ns, now + SB_PACER_MAX_DEBT_NS);
	WRITE_ONCE(*clock, until);
	return until;
}

/* Packets from one AckReq to the next. */
static inline u32 sb_pacer_ask_every(const struct sb_pacer *pacer,
				     const struct sb_step *step)
{
	if (sb_max(pacer->paid_until, pacer->due) > step->now + SB_PACER_ASK_NS)
		return 1;
	return sb_scale(SB_PACER_ASK_NS, 1,
			sb_pacer_own_cost_ns(SB_LARGEST_MTU, step));
}

/* A READ pays for the data that it asks for. */
static inline void sb_pacer_sent(struct sb_pacer *pacer,
				 const struct sb_request *request,
				 u32 longest_wait_ns,
				 const struct sb_step *step)
{
	u64 bytes = (u64)request->bytes + request->read_bytes;
	const struct sb_config *config = step->config;
	u64 own = sb_pacer_pay(&pacer->paid_until,
			       sb_pacer_own_cost_ns(bytes, step), step->now);
	u64 lanes = sb_pacer_pay(step->lanes_clock,
				 sb_pacer_cost_ns(bytes, config->rate_cap_mbit),
				 step->now);
	u64 process =
		sb_pacer_pay(step->process_clock,
			     sb_pacer_cost_ns(bytes, config->process_cap_mbit),
			     step->now);

	pacer->due = sb_min(sb_max(own, sb_max(lanes, process)),
			    step->now + longest_wait_ns);
}

#endif
