/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Responses that arrive by a path which we have taken for dead.
 *
 * If that path was only slow, its packets come in among their retransmissions,
 * and rxe can then complete a READ with half of its data; see
 * sb_reads_would_break(). So they are dropped, and a wrong verdict is a loss.
 */
#ifndef SB_CORE_STRAGGLERS_H
#define SB_CORE_STRAGGLERS_H

#include "../order/proof.h"

/**
 * struct sb_stragglers - what tells them from other responses
 * @limit: they answer PSNs before this one; the peer may use their port again
 * @port: and come from any port but this; 0 if there can be none
 * @waiting: nothing has come from @port yet, so there is no @limit
 */
struct sb_stragglers {
	u32 limit;
	u16 port;
	bool waiting;
};

static inline bool sb_is_straggler(const struct sb_stragglers *stragglers,
				   u32 psn, u16 from_port)
{
	return stragglers->port && from_port != stragglers->port &&
	       (stragglers->waiting || sb_psn_diff(psn, stragglers->limit) < 0);
}

/* We are about to ask the peer to move its responses to `port`. */
static inline void sb_stragglers_expect(struct sb_stragglers *stragglers,
					u16 port)
{
	*stragglers = (struct sb_stragglers){ .port = port, .waiting = true };
}

/* We cannot know where the responses are, and must not drop them all. */
static inline void sb_stragglers_forget(struct sb_stragglers *stragglers)
{
	*stragglers = (struct sb_stragglers){ 0 };
}

/* A response that is no straggler has arrived. */
static inline void sb_stragglers_follow(struct sb_stragglers *stragglers,
					const struct sb_order *order)
{
	if (stragglers->waiting) {
		stragglers->waiting = false;
		stragglers->limit = order->unused;
	}
	/* Left behind, the limit would come to lie ahead as PSNs wrap. */
	if (sb_psn_diff(order->acked, stragglers->limit) >
	    (s32)SB_BTH_NUMBER_MASK / 4)
		stragglers->port = 0;
}

#endif
