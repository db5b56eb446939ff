/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The lanes that carry our requests. Those of the peer are just QPs to us. */
#ifndef SB_SHAPER_LANE_H
#define SB_SHAPER_LANE_H

#include <infiniband/seqbalancedv.h>

#include "pace.h"

/* One more than the policy asks for may be on trial. */
#define SB_LANE_SLOTS (SEQBALANCEDV_MAX_LANES + 1)
/* Chunks in flight on one lane. */
#define SB_LANE_DEPTH 32

enum sb_lane_state {
	/* It gets no chunks, though some may be in flight. */
	SB_LANE_IDLE,
	/* It is to get new QPs at both ends. Any chunks that it has are lost. */
	SB_LANE_WANTED,
	SB_LANE_OFFERED,
	/* The peer has destroyed its old end, so nothing of those can land now. */
	SB_LANE_ANSWERED,
	SB_LANE_PROBING,
	SB_LANE_LIVE,
};

struct sb_chunk {
	struct sb_request *request;
	/* A length of 0 marks what is none of the request's data. */
	uint32_t offset, length;
	uint64_t sent_at;
};

/* Its QP changes only under both of the shaper's locks. */
struct sb_lane {
	struct ibv_qp *qp;
	/* Counts its QPs, to tell their completions apart. */
	uint32_t serial;
	enum sb_lane_state state;
	uint32_t psn, peer_qpn;
	unsigned int probes, failed_probes;
	uint64_t probed_at;
	struct sb_pace pace;
	struct sb_chunk chunks[SB_LANE_DEPTH];
	unsigned int first_chunk, chunk_count;
	/* No READ has followed its last WRITE. */
	bool unproven;
	struct seqbalancedv_lane_stats *stats;
};

struct sb_lanes {
	/* A large request has come. No lane is made before that. */
	bool wanted;
	/* The module moves them, or the policy says that nothing may. */
	bool keep_labels;
	/* With the spare. */
	unsigned int count;
	struct sb_lane all[SB_LANE_SLOTS];

	struct sb_lane *spare;
	struct seqbalancedv_lane_stats spare_stats;
	/* 0 between trials. */
	uint64_t trial_began;
	/* What all lanes have carried since the spare was connected. */
	uint64_t trial_bytes;
	uint64_t next_trial;
	unsigned int vain_trials;
};

#define sb_for_each_lane(lane, lanes)                                       \
	for ((lane) = (lanes)->all; (lane) < (lanes)->all + (lanes)->count; \
	     (lane)++)

static inline bool sb_lane_is_opening(const struct sb_lane *lane)
{
	return lane->state >= SB_LANE_WANTED && lane->state <= SB_LANE_ANSWERED;
}

#endif
