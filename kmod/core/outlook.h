/* SPDX-License-Identifier: GPL-2.0 */
/* What packets tell of the traffic that is still to come. */
#ifndef SB_CORE_OUTLOOK_H
#define SB_CORE_OUTLOOK_H

#include "order.h"
#include "step.h"

#define SB_SHORT_WRITE_BYTES (32 << 10)
/* With this many packets of several messages posted, more will follow. */
#define SB_PIPELINE_PACKETS 32

/* Only a WRITE tells its length in advance. */
static inline bool sb_outlook_is_short(const struct sb_request *request,
				       const struct sb_step *step)
{
	if (step->config->class != SEQBALANCE_CLASS_AUTO)
		return sb_step_urgent(step);
	/* The last packet of a message always asks, and those before it seldom. */
	if (!request->opens_long)
		return request->asks;
	return request->write_bytes &&
	       request->write_bytes <= SB_SHORT_WRITE_BYTES;
}

/* About the last PSN that the message is known to take. */
static inline u32 sb_outlook_message_end(const struct sb_request *request)
{
	return sb_psn_add(request->psn,
			  (s32)sb_min(request->write_bytes / request->bytes,
				      SB_BTH_NUMBER_MASK / 4));
}

/* Bytes yet to be delivered, or SB_ENDLESS. `offered` is the newest PSN seen. */
static inline u32 sb_outlook_bytes(const struct sb_order *order,
				   u32 message_end, u32 offered)
{
	s32 in_message = sb_psn_diff(message_end, order->acked);
	s32 posted = sb_psn_diff(offered, order->acked);
	s32 packets = posted > in_message ? posted : in_message;

	if (posted > in_message && posted >= SB_PIPELINE_PACKETS)
		return SB_ENDLESS;
	return packets < 0 ? 0 : sb_min((u64)packets * order->mtu, SB_ENDLESS);
}

#endif
