// SPDX-License-Identifier: GPL-2.0
/*
 * The proof that a request stream has nothing left in the fabric.
 *
 * One source port is one path, and a path is first in, first out. So once the
 * newest packet has arrived, all earlier ones have arrived or are lost. A
 * response at or past that packet's PSN says that it has arrived, provided
 * that no other packet ever carried this PSN: after a retransmission, the
 * response may be to the first copy while the second is still under way.
 */
#include "proof.h"

/* A READ takes one PSN for each packet of its response. */
u32 sb_order_span(const struct sb_order *order, u32 read_bytes)
{
	u32 mtu = order->mtu ? order->mtu : SB_LARGEST_MTU;

	if (!read_bytes)
		return 1;
	/* Half of the sequence space would compare as a step back. */
	return sb_min((read_bytes - 1) / mtu + 1, SB_BTH_NUMBER_MASK / 4);
}

static void rewind_to(struct sb_order *order, u32 psn)
{
	u32 reach =
		sb_psn_add(psn, 2 * SB_RXE_WINDOW + (1 << order->span_bits));

	order->acked = psn;
	/* Whatever lies further ahead is from before a RESET of the QP. */
	if (sb_psn_diff(order->unused, reach) > 0 ||
	    sb_psn_diff(order->unused, psn) < 0)
		order->unused = reach;
}

static void skip_to(struct sb_order *order, u32 psn)
{
	u32 oldest = sb_psn_add(psn, -SB_RXE_WINDOW);

	if (order->acked == order->next)
		order->acked = psn;
	else if (sb_psn_diff(psn, order->acked) < 0 ||
		 sb_psn_diff(oldest, order->acked) > 0)
		order->acked = oldest;
}

void sb_order_sent(struct sb_order *order, const struct sb_request *request)
{
	u32 psn = request->psn;
	u32 psns = sb_order_span(order, request->read_bytes);

	if (!order->started) {
		order->acked = psn;
		order->unused = psn;
	} else if (sb_order_is_rewind(order, psn)) {
		rewind_to(order, psn);
	} else if (psn != order->next) {
		skip_to(order, psn);
	}

	while (psns > 1U << order->span_bits)
		order->span_bits++;
	order->started = true;
	order->drained = false;
	order->tail = psn;
	order->next = sb_psn_add(psn, (s32)psns);
	order->tail_asks = request->asks;
	order->tail_unique =
		!order->unused_is_low && sb_psn_diff(psn, order->unused) >= 0;
	order->unused_is_low = order->mtu ?
				       psns == SB_BTH_NUMBER_MASK / 4 :
				       request->read_bytes > SB_SMALLEST_MTU;
	if (sb_psn_diff(order->next, order->unused) > 0)
		order->unused = order->next;
}

/*
 * Take an ACK, or a READ or atomic response; never a NAK, which names a packet
 * that has not been accepted. Returns how many PSNs it newly answers.
 */
u32 sb_order_answered(struct sb_order *order, u32 psn)
{
	u32 before = sb_order_in_flight(order);

	if (!order->started || sb_psn_diff(psn, order->acked) < 0)
		return 0;
	if (sb_psn_diff(psn, order->unused) >= 0 && !order->unused_is_low)
		return 0;

	if (order->tail_unique && sb_psn_diff(psn, order->tail) >= 0)
		order->drained = true;
	if (sb_psn_diff(psn, order->next) >= 0)
		order->acked = order->next;
	else
		order->acked = sb_psn_add(psn, 1);
	return before - sb_order_in_flight(order);
}
