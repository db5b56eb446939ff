/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The Shaper's state for one QP. docs/shaper.md says how it works.
 *
 * Locks are taken in this order: an engine's, or a CQ's, or a batch's; then
 * `setup_lock`; then `lock`. Traffic needs only the last, and no QP is set up or
 * destroyed under it. The provider's own lock of a CQ may be held before all of
 * them, so the application's QP is reset and destroyed under none.
 */
#ifndef SB_SHAPER_SHAPER_H
#define SB_SHAPER_SHAPER_H

#include "base/engine.h"
#include "exchange.h"
#include "gain.h"
#include "history.h"
#include "lane.h"
#include "mailbox.h"
#include "objects/cq.h"
#include "request.h"

/* The low byte of a wr_id on the lanes' CQ is a lane's slot, or this. */
#define SB_CONTROL_ID 0xff

/* The hidden QP that takes the path of the application's, and the mailbox. */
struct sb_control {
	/* These two change only under both locks. */
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	struct sb_listing listing;
	struct sb_offer peer;
	uint8_t peer_rights;
	/* READs that a hidden QP may have outstanding. */
	uint8_t reads;
	/* The peer's end is connected. */
	bool ready;
	bool failed;
	unsigned int words_sent, words_done;
	/* Of the peer's notice. */
	bool fetching, fetch_again;
};

/* What we know of the peer's relaxed memory. */
struct sb_waiver {
	uint32_t keys[SB_LISTED_KEYS], asked[SB_LISTED_KEYS];
	unsigned int next_asked;
	bool any_keys;
	/* The backlog's count when that notice was fetched, and when the next was. */
	uint64_t known_until, fetching_until;
};

/* Counts of WRITEs with immediate since the QP was connected. */
struct sb_immediates {
	uint32_t posted, polled, polled_by_peer;
};

/* Requests that have been accepted, and have yet to go to the application's QP. */
struct sb_backlog {
	struct sb_requests requests;
	uint32_t count;
	uint64_t accepted;
	pthread_cond_t emptied;
	/* Those that have gone without their body, and whose completions are to come. */
	struct sb_requests cut;
};

/* The first body's wait for earlier requests. */
struct sb_turn {
	/* When a large request first found no lane. */
	uint64_t first_miss;
	uint64_t patient_until;
	uint64_t patience_mark;
	/* After a wait in vain: how many to skip, now and after the next. */
	uint32_t skips, next_skips;
	/* A marker is on the QP, ahead of the request with this wr_id. */
	bool marked;
	uint64_t marked_id;
};

/* A lane of the peer's. */
struct sb_inbound {
	/* Needs only `setup_lock`. */
	struct ibv_qp *qp;
	bool wanted;
	uint32_t peer_qpn, psn;
};

struct sb_meeting {
	/* Not when it is over, or pauses. */
	bool open;
	/* -1 if the module relays the datagrams. */
	int socket;
	uint32_t ifindex;
	struct sb_exchange exchange;
	uint64_t interval, repeat_at, deadline;
	/* When it opens again, if the peer has yet to answer; else 0. */
	uint64_t resume_at;
};

struct sb_shaper {
	struct sb_task traffic, setup;

	LIST_ENTRY(sb_shaper) link;

	/* These never change. */
	struct sb_context *context;
	struct sb_domain *domain;
	struct ibv_qp *ibv;
	uint32_t qp_num;
	struct ibv_qp_init_attr init;
	struct sb_cq *send_cq, *recv_cq;
	bool guards_queue;
	struct ibv_cq *lane_cq;
	struct sb_mailbox *mailbox;
	/* For ibv_wr_*(), or NULL. */
	struct sb_batch *batch;

	pthread_mutex_t setup_lock;
	struct sb_meeting meeting;
	/* What we have told the peer that its lanes may do, or 0 once taken back. */
	uint8_t rights;
	uint64_t check_at;
	/* These two change only under both locks. */
	struct seqbalancedv_qp_policy policy;
	/* Of the application's QP, which hidden ones take after. */
	struct ibv_qp_attr attr;
	struct ibv_ece ece;

	pthread_mutex_t lock;
	/* Requests are cut from this size, or 0 while the QP is not connected. */
	uint32_t threshold;
	bool sending;
	uint8_t timeout, retry_count;
	/* While above 0, we leave the application's QP alone. */
	unsigned int pauses;
	/* It may be gone, so we do not even query it. */
	bool dying;
	/* Completions from before a reset may be in the CQs; see sb_cq_mark(). */
	uint64_t stale_sends, stale_receives;
	/* The QP must fail, and the backlog's first request with this. */
	enum ibv_wc_status failure;
	struct sb_history history;
	struct sb_backlog backlog;
	struct sb_turn turn;
	struct sb_gain gain;
	struct sb_waiver waiver;
	struct sb_immediates immediates;
	struct sb_control control;
	struct sb_lanes lanes;
	struct sb_inbound inbound[SB_LANE_SLOTS];

	/* Why there are no lanes, and whether that may still change. */
	struct cause why;
	bool given_up;
	/* Something made with our key has come from the peer. */
	bool peer_heard;
	struct seqbalancedv_qp_stats stats;
	uint64_t bytes[SB_FATES];
};

static inline struct sb_shaper *sb_shaper_at(void *field, size_t offset)
{
	return (void *)((char *)field - offset);
}

#define sb_shaper_of(pointer, field) \
	sb_shaper_at(pointer, offsetof(struct sb_shaper, field))

static inline void sb_shaper_wake_setup(struct sb_shaper *shaper)
{
	sb_engine_schedule(&shaper->setup, sb_now());
}

static inline uint32_t sb_shaper_mtu(const struct sb_shaper *shaper)
{
	return 128U << shaper->attr.path_mtu;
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

/*
 * How many requests the provider may be given. One that finds its queue full takes
 * the CQ's lock, under which ibv_start_poll() waits for ours. rxe takes none, and
 * frees places before their completions are polled.
 */
static inline uint32_t sb_shaper_places(const struct sb_shaper *shaper)
{
	if (!shaper->guards_queue)
		return UINT32_MAX;
	return shaper->history.depth - sb_history_count(&shaper->history);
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
