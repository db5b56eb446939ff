/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_GATE_H
#define SB_CORE_GATE_H

#include "proof.h"
#include "steering.h"

/* rxe stops by itself at 65, so this cap binds only if that ever changes. */
#define SB_REQUESTS_MAX_HELD 96

/**
 * struct sb_gate - which of a QP's requests may leave, and by which port
 * @order: what is on the wire
 * @steering: the port
 * @open: holding cannot help at present, so every packet goes
 * @late: the answer is, so one packet goes to draw another
 * @retrying: a retransmission has made no progress yet, so rxe ignores NAKs
 * @dropped: what was held behind it has been given up
 * @retry_psn: where that began; an older answer may be news to us, but not to rxe
 * @rtt_ns: how long an answer should take, or 0 if nobody knows
 * @offered: PSN of the newest packet that rxe has handed over
 * @offered_read_bytes: what that packet asks for, if it is a READ
 * @held_psn: a held packet, whose age bounds that of all ahead of it
 * @held_since: when @held_psn began to wait, or 0
 * @deadline: when the wait for an answer ends at the latest, or 0
 * @due: when the wait for the clock ends
 * @patience_ns: how far ahead @deadline was set
 * @silent_ns: time spent holding since the last answer
 */
struct sb_gate {
	struct sb_order order;
	struct sb_steering steering;
	bool open;
	bool late;
	bool retrying;
	bool dropped;
	u32 retry_psn;
	u32 rtt_ns;
	u32 offered;
	u32 offered_read_bytes;
	u32 held_psn;
	u64 held_since;
	u64 deadline;
	u64 due;
	u32 patience_ns;
	u32 silent_ns;
};

/**
 * struct sb_limit - what the policy allows
 * @window: PSNs under way
 * @due: no packet before then
 */
struct sb_limit {
	u32 window;
	u64 due;
};

/* After sb_gate_admit() has said no: when to ask again at the latest. */
static inline u64 sb_gate_due(const struct sb_gate *gate)
{
	return gate->deadline ?: gate->due;
}

/* Must the packet that is leaving carry AckReq? */
static inline bool sb_gate_needs_answer(const struct sb_gate *gate)
{
	return gate->steering.draining || gate->late;
}

u32 sb_gate_longest_hold_ns(const struct sb_gate *gate,
			    const struct sb_step *step);
void sb_gate_abort(struct sb_gate *gate, struct sb_step *step);
void sb_gate_open(struct sb_gate *gate, struct sb_step *step);
void sb_gate_move(struct sb_gate *gate, struct sb_step *step);
void sb_gate_offer(struct sb_gate *gate, const struct sb_request *request,
		   u32 held, struct sb_step *step);
void sb_gate_drop_unanswered(struct sb_gate *gate, struct sb_step *step);
bool sb_gate_admit(struct sb_gate *gate, const struct sb_request *request,
		   struct sb_limit limit, struct sb_step *step);
void sb_gate_sent(struct sb_gate *gate, const struct sb_request *request,
		  struct sb_step *step);
u32 sb_gate_answered(struct sb_gate *gate, u32 psn, struct sb_step *step);
void sb_gate_nak(struct sb_gate *gate, u32 psn, struct sb_step *step);

#endif
