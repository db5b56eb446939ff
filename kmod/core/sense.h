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
 * @host_queue: packets ahead of it in this host's own queue, up to 65,535
 * @marked_at: the end of the last round with a CNP, or 0
 * @min_rtt_ns: the shortest round trip on this path, or 0
 * @rtt_ns: smoothed round trip, or 0
 * @is_read: the timed packet is a READ request
 * @inherited: @min_rtt_ns may be from the path before this one
 * @wants_pair: the last round calls for measuring the link
 * @pair: enum sb_pair, how far the present pair has got
 * @pair_psn: PSN of its second packet
 * @pair_at: when its first packet left, and later when that was answered
 * @packet_ns: the last round's time per packet
 * @link_ns: time per packet on this path's slowest link, or 0
 * @gaps_ns: the ACK gaps of the last two pairs, or 0
 */
struct sb_sense {
	u64 sent_at;
	u32 psn;
	u32 in_flight;
	u32 min_rtt_ns;
	u32 rtt_ns;
	u16 host_queue;
	bool is_read : 1;
	bool inherited : 1;
	bool wants_pair : 1;
	u8 pair;
	u32 gaps_ns[2];
	u32 pair_psn;
	u32 packet_ns;
	u32 link_ns;
	u64 pair_at;
	u64 marked_at;
};

enum sb_pair {
	SB_PAIR_NONE,
	SB_PAIR_HALF_SENT,
	SB_PAIR_SENT,
	SB_PAIR_HALF_ANSWERED,
};

/**
 * struct sb_round - what one timed packet has shown
 * @rtt_ns: its round trip
 * @queue_ns: the part of it that was spent in queues
 * @packet_ns: time per packet at the stream's present rate
 * @in_flight: packets that the stream had under way
 * @queued: how many of them were standing in queues
 * @batch: packets that a host this busy handles at a time
 * @link_ns: time per packet on the fastest path known to the peer, or 0
 * @own_link_ns: the same for the stream's own path
 * @ahead_bytes: what the stream is known to have yet to deliver
 * @content_rounds: rounds that it has had a full link and a queue
 * @near: its path holds few packets, and no other is known to be much longer
 * @races: it moves by races, and need not survey
 * @crowded: most of this host's own queue is other streams' packets
 * @quiet: the only queue is this host's own, and has been for a while
 * @delayed: the queue is in the fabric, and is more than noise
 * @marked: a CNP came during the round
 * @urgent: the stream is of class latency
 * @modest: it keeps no reserve
 */
struct sb_round {
	u32 rtt_ns;
	u32 queue_ns;
	u32 packet_ns;
	u32 in_flight;
	u32 queued;
	u32 batch;
	u32 link_ns;
	u32 own_link_ns;
	u32 ahead_bytes;
	u8 content_rounds;
	bool near;
	bool races;
	bool crowded;
	bool quiet;
	bool delayed;
	bool marked;
	bool urgent;
	bool modest;
};

static inline void sb_sense_cancel(struct sb_sense *sense)
{
	sense->in_flight = 0;
	sense->pair = SB_PAIR_NONE;
}

static inline void sb_sense_new_path(struct sb_sense *sense)
{
	sb_sense_cancel(sense);
	sense->min_rtt_ns = 0;
	sense->inherited = false;
	sense->link_ns = 0;
	sense->gaps_ns[0] = 0;
	sense->gaps_ns[1] = 0;
}

/* The new path is taken to be as long as the old, until some prove longer. */
static inline void sb_sense_inherit(struct sb_sense *sense, u32 min_rtt_ns)
{
	sense->min_rtt_ns = min_rtt_ns;
	sense->inherited = true;
}

/*
 * Packets on a path that is taken never show its own round trip, but a race's
 * winner may. Switches forward a probe sooner than data, so data bounds it.
 */
static inline void sb_sense_echoed(struct sb_sense *sense, u32 echo_ns,
				   const struct sb_paths *paths)
{
	u32 rtt_ns = sb_max(echo_ns, paths->nearest.rtt_ns);

	if (paths->nearest.rtt_ns &&
	    (!sense->min_rtt_ns || rtt_ns < sense->min_rtt_ns))
		sense->min_rtt_ns = rtt_ns;
}

static inline bool sb_round_on_slow_link(const struct sb_round *round)
{
	return round->link_ns && round->own_link_ns > 2 * round->link_ns;
}

/* Should the next packet follow at once, and ask for an ACK of its own? */
static inline bool sb_sense_awaits_twin(const struct sb_sense *sense)
{
	return sense->pair == SB_PAIR_HALF_SENT;
}

void sb_sense_sent(struct sb_sense *sense, const struct sb_order *order,
		   const struct sb_request *request,
		   const struct sb_step *step);
bool sb_sense_answered(struct sb_sense *sense, const struct sb_order *order,
		       const struct sb_step *step, struct sb_round *round);

#endif
