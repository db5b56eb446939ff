/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_READS_H
#define SB_CORE_READS_H

#include "order.h"
#include "step.h"

/* Of a long READ's middle packets, one in this many gets a closer look. */
#define SB_READ_STRIDE 4

enum sb_answer {
	SB_ANSWER_ACK,
	SB_ANSWER_READ_FIRST,
	SB_ANSWER_READ_MIDDLE,
	SB_ANSWER_READ_LAST,
	SB_ANSWER_NAK,
	SB_ANSWER_RNR,
};

enum sb_reading {
	/* We may have joined in the middle of a READ. */
	SB_READING_UNKNOWN,
	SB_READING_BETWEEN,
	SB_READING_WITHIN,
};

/**
 * struct sb_reads - how READ data arrives at its requester
 * @gaps_ns: the last two times per packet within one READ, or 0
 * @elapsed_ns: time spent waiting for @packets
 * @packets: data packets since @packet_ns was last set
 * @packet_ns: time per packet over several READs, or 0
 * @next: within a READ, the PSN of its next packet
 * @state: enum sb_reading
 */
struct sb_reads {
	u32 gaps_ns[2];
	u32 elapsed_ns;
	u32 packets;
	u32 packet_ns;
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

static inline void sb_reads_new_path(struct sb_reads *reads)
{
	*reads =
		(struct sb_reads){ .next = reads->next, .state = reads->state };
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

bool sb_reads_gap(const struct sb_reads *reads, const struct sb_order *order,
		  enum sb_answer answer, u32 psn);
void sb_reads_follow(struct sb_reads *reads, enum sb_answer answer, u32 psn);

void sb_reads_arrived(struct sb_reads *reads, u32 packets, u32 waited_ns,
		      bool same_read, u32 rtt_ns, struct sb_paths *paths);
bool sb_reads_content(const struct sb_reads *reads,
		      const struct sb_paths *paths);

#endif
