/* SPDX-License-Identifier: GPL-2.0 */
/* READ data at its requester: whether it is whole. */
#ifndef SB_CORE_READS_H
#define SB_CORE_READS_H

#include "../order/proof.h"

enum sb_reading {
	/* We may have joined in the middle of a READ. */
	SB_READING_UNKNOWN,
	SB_READING_BETWEEN,
	SB_READING_WITHIN,
};

/**
 * struct sb_reads - how READ data arrives at its requester
 * @next: within a READ, the PSN of its next packet
 * @state: enum sb_reading
 */
struct sb_reads {
	u32 next : 24;
	u32 state : 8;
};

static inline void sb_reads_expect(struct sb_reads *reads, u32 psn)
{
	reads->state = SB_READING_WITHIN;
	reads->next = psn;
}

/* The fast path, for a middle packet that gets no closer look. */
static inline void sb_reads_glimpse(struct sb_reads *reads, u32 psn)
{
	if (psn == reads->next)
		reads->next = sb_psn_add(psn, 1);
}

/*
 * rxe takes an old ACK in the middle of READ data for the end of the message.
 * The next packet then fails the QP, but first completes the READ as a success,
 * with the rest of its buffer unwritten.
 */
static inline bool sb_reads_would_break(const struct sb_reads *reads,
					const struct sb_order *order,
					enum sb_answer answer, u32 psn)
{
	return answer == SB_ANSWER_ACK && reads->state == SB_READING_WITHIN &&
	       sb_psn_diff(psn, order->acked) < 0;
}

/* rxe ignores all responses after a gap in READ data, so that is no progress. */
static inline bool sb_reads_gap(const struct sb_reads *reads,
				const struct sb_order *order,
				enum sb_answer answer, u32 psn)
{
	if (sb_psn_diff(psn, order->acked) < 0 ||
	    sb_psn_diff(psn, order->unused) >= 0)
		return false;
	/* Of a READ from before pairing, we may have missed the end. */
	if (reads->state == SB_READING_WITHIN)
		return sb_psn_diff(reads->next, order->acked) >= 0 &&
		       sb_psn_diff(psn, reads->next) > 0;
	return reads->state == SB_READING_BETWEEN &&
	       (answer == SB_ANSWER_READ_MIDDLE ||
		answer == SB_ANSWER_READ_LAST);
}

/* A response has made progress. */
static inline void sb_reads_follow(struct sb_reads *reads,
				   enum sb_answer answer, u32 psn)
{
	if (answer == SB_ANSWER_READ_FIRST || answer == SB_ANSWER_READ_MIDDLE)
		sb_reads_expect(reads, sb_psn_add(psn, 1));
	else if (answer == SB_ANSWER_READ_LAST ||
		 reads->state == SB_READING_WITHIN)
		reads->state = SB_READING_BETWEEN;
}

#endif
