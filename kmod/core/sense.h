/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_SENSE_H
#define SB_CORE_SENSE_H

#include "order.h"
#include "step.h"

/**
 * struct sb_sense - ACK timing of a request stream, one packet at a time
 * @sent_at: when the timed packet left
 * @psn: its PSN
 * @in_flight: PSNs unanswered then, itself included; 0 if nothing is timed
 * @host_queue: packets ahead of it in this host's own queue
 * @min_rtt_ns: the shortest round trip on this path, or 0
 * @rtt_ns: smoothed round trip, or 0
 * @is_read: the timed packet is a READ request
 */
struct sb_sense {
	u64 sent_at;
	u32 psn;
	u32 in_flight;
	u32 host_queue;
	u32 min_rtt_ns;
	u32 rtt_ns;
	bool is_read;
};

/**
 * struct sb_round - what one timed packet has shown
 * @rtt_ns: its round trip
 * @queue_ns: the part of it that was spent in queues
 * @packet_ns: time per packet at the stream's present rate
 * @in_flight: packets that the stream had under way
 * @queued: how many of them were standing in queues
 * @batch: packets that a host this busy handles at a time
 * @delayed: the queue is in the fabric, and is more than noise
 * @marked: a CNP came during the round
 */
struct sb_round {
	u32 rtt_ns;
	u32 queue_ns;
	u32 packet_ns;
	u32 in_flight;
	u32 queued;
	u32 batch;
	bool delayed;
	bool marked;
};

static inline void sb_sense_cancel(struct sb_sense *sense)
{
	sense->in_flight = 0;
}

static inline void sb_sense_new_path(struct sb_sense *sense)
{
	sb_sense_cancel(sense);
	sense->min_rtt_ns = 0;
}

void sb_sense_sent(struct sb_sense *sense, const struct sb_order *order,
		   bool is_read, const struct sb_step *step);
bool sb_sense_answered(struct sb_sense *sense, const struct sb_order *order,
		       const struct sb_step *step, struct sb_round *round);

#endif
