/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_SENSE_H
#define SB_CORE_SENSE_H

#include "../order/proof.h"
#include "model.h"

/**
 * struct sb_sense - what the timing of answers says of a request stream's path
 * @sent_at: when the timed packet left
 * @lap_at: when @lap_packets began, or 0
 * @psn: the timed packet's
 * @in_flight: packets under way with it, or 0 if none is timed
 * @host_queue: packets in this host's own queue as it left
 * @rtt_ns: the last round trip
 * @standing_ns: about the least of the last few, so that jitter cancels
 * @min_rtt_ns: the least on this path, or 0
 * @base_rtt_ns: the least on any path, or 0
 * @packet_ns: time per packet in this path's train, or 0
 * @lap_packets: answered since @lap_at
 * @delivered: answered since the last round
 * @moved: this path is not the stream's first
 * @is_read: the timed packet is a READ
 * @is_full: it is, or asks for, more than half a full packet
 * @marked: as in struct sb_round, for the round under way
 * @lost: likewise
 * @measured: likewise
 * @content: likewise, as of the last lap
 */
struct sb_sense {
	u64 sent_at;
	u64 lap_at;
	u32 psn;
	u32 in_flight;
	u32 host_queue;
	u32 rtt_ns;
	u32 standing_ns;
	u32 min_rtt_ns;
	u32 base_rtt_ns;
	u32 packet_ns;
	u32 lap_packets;
	u32 delivered;
	bool moved;
	bool is_read;
	bool is_full;
	bool marked;
	bool lost;
	bool measured;
	bool content;
};

static inline void sb_sense_cancel(struct sb_sense *sense)
{
	sense->in_flight = 0;
	sense->lap_at = 0;
}

static inline void sb_sense_new_path(struct sb_sense *sense)
{
	sb_sense_cancel(sense);
	sense->moved = sense->base_rtt_ns;
	sense->min_rtt_ns = 0;
	sense->packet_ns = 0;
	sense->marked = false;
	sense->lost = false;
	sense->measured = false;
	sense->content = false;
}

/* The window now shrinks, and would spoil a train that is not yet over. */
static inline void sb_sense_lost(struct sb_sense *sense,
				 const struct sb_step *step)
{
	sense->lost = true;
	sense->packet_ns =
		sense->packet_ns ?: READ_ONCE(step->paths->packet_ns);
}

/* As in struct sb_round. */
static inline u32 sb_sense_capacity(const struct sb_sense *sense)
{
	return sense->packet_ns ? sense->min_rtt_ns / sense->packet_ns : 0;
}

/* A packet that finds the path empty times it, and opens the train. */
static inline bool sb_sense_wants_answer(const struct sb_sense *sense,
					 const struct sb_order *order)
{
	return !sense->packet_ns && !sb_order_in_flight(order);
}

void sb_sense_sent(struct sb_sense *sense, const struct sb_order *order,
		   const struct sb_request *request,
		   const struct sb_step *step);
bool sb_sense_answered(struct sb_sense *sense, const struct sb_order *order,
		       u32 delivered, const struct sb_step *step,
		       struct sb_round *round);

#endif
