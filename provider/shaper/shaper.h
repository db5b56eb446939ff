/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The Shaper's state for one QP. docs/shaper.md says how it works.
 *
 * Locks are taken in this order: the engine's, or a CQ's, or a batch's; then
 * `control`; then `lock`. Posting needs only the last, and no lane is set up or
 * destroyed under it. The provider's own lock of a CQ may be held before all of
 * them, so the application's QP is reset and destroyed under none.
 */
#ifndef SB_SHAPER_SHAPER_H
#define SB_SHAPER_SHAPER_H

#include "engine.h"
#include "exchange.h"
#include "history.h"
#include "pace.h"
#include "qp.h"
#include "search.h"

#define SB_MAX_LANES SEQBALANCEDV_MAX_LANES
/* Chunks in flight on one lane. */
#define SB_LANE_DEPTH 32

enum sb_lane_state {
	SB_LANE_UNUSED,
	/* Its QP has nothing in flight, and waits to be connected with its label. */
	SB_LANE_DETACHED,
	SB_LANE_PROBING,
	SB_LANE_LIVE,
	/* It gets no more chunks, and is then detached. */
	SB_LANE_DRAINING,
	/* It has timed out. Its chunks are flushed, and then sent again. */
	SB_LANE_FLUSHING,
};

struct sb_chunk {
	uint64_t sent_at;
	struct ibv_sge piece;
	uint64_t address;
	uint32_t rkey;
	uint32_t psn;
};

/* An outbound lane. Its QP changes only under both locks. */
struct sb_lane {
	struct ibv_qp *qp;
	enum sb_lane_state state;
	uint32_t peer_qpn;
	/* Of its next packet. */
	uint32_t psn;
	uint32_t label, old_label;
	/* Labels that its trial may yet draw, if a probe meets a queue. */
	unsigned int draws_left;
	unsigned int failed_probes;
	uint64_t probed_at;
	struct sb_pace pace;
	struct sb_chunk chunks[SB_LANE_DEPTH];
	unsigned int first_chunk, chunk_count;
	/* Of those, while it is flushing. */
	unsigned int flushed;
	/* It has fallen back to the path of the application's QP. */
	bool at_home;
};

struct sb_lanes {
	struct sb_lane out[SB_MAX_LANES];
	unsigned int count;
	/* Of all lanes. They all belong to the backlog's first request. */
	unsigned int chunk_count;
	/* A chunk has failed, so lanes carry nothing more. */
	bool broken;
	/* The module moves them, and limits what they put into the fabric. */
	bool steered;
	/* It does, or the policy says that nothing may move them. */
	bool keep_labels;
	/* This epoch follows a change, and does not count. */
	bool unsettled;
	struct sb_search search;
};

/* Requests that have been accepted, and have yet to go to the application's QP. */
struct sb_backlog {
	struct sb_requests requests;
	uint32_t count;
	pthread_cond_t emptied;
	/* When a large WRITE first found no lane. */
	uint64_t first_miss;
	/* Until then, the first body waits for its turn. */
	uint64_t patient_until;
	uint64_t patience_mark;
	/* After a wait in vain: how many to skip, now and after the next. */
	uint32_t skips, next_skips;
};

struct sb_meeting {
	/* -1 when it is over, or pauses. */
	int socket;
	uint32_t ifindex;
	struct sb_exchange exchange;
	uint64_t interval, repeat_at, deadline;
	/* When it opens again, if the peer has yet to answer; else 0. */
	uint64_t resume_at;
};

struct sb_shaper {
	struct sb_task task;

	LIST_ENTRY(sb_shaper) link;

	/* These never change. */
	struct sb_context *context;
	struct ibv_qp *ibv;
	struct ibv_pd *pd;
	uint32_t qp_num;
	struct ibv_qp_init_attr init;
	struct sb_cq *send_cq, *recv_cq;
	struct ibv_cq *lane_cq;
	/* For ibv_wr_*(), or NULL. */
	struct sb_batch *batch;

	pthread_mutex_t control;
	struct sb_meeting meeting;
	struct ibv_qp *in[SB_MAX_LANES];
	uint64_t check_at;
	/* These two change only under both locks. */
	struct seqbalancedv_qp_policy policy;
	/* Of the application's QP, which lanes take after. */
	struct ibv_qp_attr attr;

	pthread_mutex_t lock;
	/* WRITEs from this size are split, while the QP is ready to send. */
	uint32_t threshold;
	bool sending;
	uint8_t timeout, retry_count;
	/* While above 0, we leave the application's QP alone. */
	unsigned int pauses;
	/* Completions from before a reset may be in the CQ; see sb_cq_mark(). */
	uint64_t stale_mark;
	/* The QP must fail, and the backlog's first request with this. */
	enum ibv_wc_status failure;
	struct sb_history history;
	struct sb_backlog backlog;
	struct sb_lanes lanes;

	/* Why there are no lanes, and whether that may still change. */
	struct cause why;
	bool given_up;
	/* Something made with our key has come from the peer. */
	bool peer_heard;
	struct seqbalancedv_qp_stats stats;
	uint64_t bytes[SB_FATES];
};

#define sb_for_each_lane(lane, lanes)                                       \
	for ((lane) = (lanes)->out; (lane) < (lanes)->out + (lanes)->count; \
	     (lane)++)

static inline struct seqbalancedv_lane_stats *
sb_lane_stats(struct sb_shaper *shaper, const struct sb_lane *lane)
{
	return &shaper->stats.lanes[lane - shaper->lanes.out];
}

/* A verb may be a cancellation point, and must not end a thread under our locks. */
static inline int sb_cancel_off(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	return state;
}

static inline void sb_cancel_restore(int state)
{
	pthread_setcancelstate(state, NULL);
}

static inline const union sb_ops *sb_real(const struct sb_shaper *shaper)
{
	return &shaper->context->real;
}

/* Asks the device, since a QP can fail without a completion. Needs the lock. */
static inline bool sb_shaper_has_failed(const struct sb_shaper *shaper)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr = {};

	sb_real(shaper)->query_qp(shaper->ibv, &attr, IBV_QP_STATE, &init);
	return attr.qp_state == IBV_QPS_ERR;
}

#endif
