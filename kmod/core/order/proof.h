/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_PROOF_H
#define SB_CORE_PROOF_H

#include "../wire/rc.h"

/**
 * struct sb_order - what a request stream has on the wire
 * @tail: PSN of the newest packet sent
 * @next: the PSN after those that @tail takes
 * @acked: the oldest PSN not yet answered
 * @unused: the first PSN that has never been sent
 * @mtu: path MTU, or 0 until the QP is paired
 * @span_bits: no READ has taken more than 2^@span_bits PSNs
 * @started: a packet has been sent
 * @tail_asks: @tail will draw a response
 * @tail_unique: no other packet has carried @tail's PSN
 * @unused_is_low: @tail is a READ of unknown span, so @unused may be too low
 * @drained: every packet sent has provably left the fabric
 */
struct sb_order {
	u32 tail;
	u32 next;
	u32 acked;
	u32 unused;
	u16 mtu;
	u8 span_bits;
	bool started;
	bool tail_asks;
	bool tail_unique;
	bool unused_is_low;
	bool drained;
};

static inline u32 sb_order_in_flight(const struct sb_order *order)
{
	return sb_psn_add(order->next, -(s32)order->acked);
}

static inline bool sb_order_is_rewind(const struct sb_order *order, u32 psn)
{
	return order->started && sb_psn_diff(psn, order->next) < 0;
}

/* Will waiting, with no further packet sent, end in a proof of drain? */
static inline bool sb_order_can_drain(const struct sb_order *order)
{
	return order->tail_asks && order->tail_unique;
}

/* sb_order_sent() for the next PSN, when the one before was unique too. */
static inline void sb_order_sent_next(struct sb_order *order)
{
	order->tail = order->next;
	order->next = sb_psn_add(order->next, 1);
	order->unused = order->next;
	order->drained = false;
}

/* A copy of an old packet is to leave, perhaps only behind the next new one. */
static inline void sb_order_copy_sent(struct sb_order *order)
{
	order->tail_unique = false;
	order->drained = false;
	if (order->unused == order->next)
		order->unused = sb_psn_add(order->next, 1);
}

u32 sb_order_span(const struct sb_order *order, u32 read_bytes);
void sb_order_sent(struct sb_order *order, const struct sb_request *request);
u32 sb_order_answered(struct sb_order *order, u32 psn);

#endif
