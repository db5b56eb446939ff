// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A lane carries data one way. Only its sender's flow label matters then, and
 * the sender can change that alone, by resetting its end and connecting again.
 */
#include "lanes.h"

#include <endian.h>

#include "chunks.h"
#include "module.h"
#include "policy.h"

#define PSN_COUNT (1 << 24)
/* Away from home, a lane must give up on a dead path: rxe takes 7 for no limit. */
#define MOST_RETRIES 2
/* 4.3 s, in place of an endless one. */
#define LONG_TIMEOUT 20

static int modify(struct sb_shaper *shaper, struct ibv_qp *qp,
		  struct ibv_qp_attr *attr, enum ibv_qp_state state, int mask)
{
	int error;

	attr->qp_state = state;
	error = sb_real(shaper)->modify_qp(qp, attr, IBV_QP_STATE | mask);
	if (!error)
		qp->state = state;
	return error;
}

/* A lane has no right that the application's QP lacks. */
static unsigned int inbound_access(const struct sb_shaper *shaper)
{
	return shaper->attr.qp_access_flags & IBV_ACCESS_REMOTE_WRITE;
}

static int to_init(struct sb_shaper *shaper, struct ibv_qp *qp,
		   unsigned int access)
{
	struct ibv_qp_attr attr = shaper->attr;

	attr.qp_access_flags = access;
	return modify(shaper, qp, &attr, IBV_QPS_INIT,
		      IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
}

static int reset(struct sb_shaper *shaper, struct ibv_qp *qp)
{
	struct ibv_qp_attr attr = {};
	int error = 0;

	/* After one reset, rxe in Linux 6.12 may lose its place in the queue. */
	for (int i = 0; !error && i < 2; i++)
		error = modify(shaper, qp, &attr, IBV_QPS_RESET, 0);
	return error ?: to_init(shaper, qp, 0);
}

static int create(struct sb_shaper *shaper, uint32_t depth, unsigned int access,
		  struct ibv_qp **qp)
{
	struct ibv_qp_init_attr init = {
		/* An asynchronous event then leads the application to its own QP. */
		.qp_context = shaper->init.qp_context,
		.send_cq = shaper->lane_cq,
		.recv_cq = shaper->lane_cq,
		.cap = { depth, 1, 1, 1, 0 },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = true,
	};

	/* Past our own wrapper, which would take it for the application's. */
	*qp = sb_real(shaper)->create_qp(shaper->pd, &init);
	return *qp ? to_init(shaper, *qp, access) : errno ?: ENOMEM;
}

int sb_lanes_create(struct sb_shaper *shaper, unsigned int out, unsigned int in,
		    struct sb_lane_offer *offers)
{
	int error = 0;

	for (unsigned int i = 0; !error && i < in; i++) {
		error = create(shaper, 1, inbound_access(shaper),
			       &shaper->in[i]);
		if (!error)
			offers[i].in_qpn = htobe32(shaper->in[i]->qp_num);
	}
	for (unsigned int i = 0; !error && i < out; i++) {
		struct sb_lane *lane = &shaper->lanes.out[i];

		error = create(shaper, SB_LANE_DEPTH, 0, &lane->qp);
		/* irdma cannot, and a dead path would then take the QP with it. */
		if (!error && !i && reset(shaper, lane->qp))
			error = EOPNOTSUPP;
		lane->psn = randombytes_uniform(PSN_COUNT);
		if (!error)
			offers[i].out_qpn = htobe32(lane->qp->qp_num);
		offers[i].out_psn = htobe32(lane->psn);
	}
	return error;
}

/* Returns true if the module is going to move the lane. */
static bool tell_module(struct sb_shaper *shaper, struct ibv_qp *qp,
			uint32_t peer_qpn)
{
	struct seqbalancedv_qp_policy wanted = shaper->policy, granted;
	struct ibv_qp_attr path = shaper->attr;
	struct cause unused;

	wanted.comp_mask |= SEQBALANCEDV_POLICY_CLASS;
	wanted.qp_class = SEQBALANCEDV_CLASS_BULK;
	path.dest_qp_num = peer_qpn;
	return !sb_module_set(qp, &path, shaper->qp_num, &wanted, &granted,
			      &unused) &&
	       granted.mode == SEQBALANCEDV_MODE_BALANCE;
}

static int connect_lane(struct sb_shaper *shaper, struct ibv_qp *qp,
			struct ibv_qp_attr *attr)
{
	const int to_receive = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
			       IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
			       IBV_QP_MIN_RNR_TIMER;
	const int to_send = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
			    IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
	int error;

	attr->max_dest_rd_atomic = 1;
	attr->max_rd_atomic = 1;
	error = modify(shaper, qp, attr, IBV_QPS_RTR, to_receive);
	return error ?: modify(shaper, qp, attr, IBV_QPS_RTS, to_send);
}

/* They send only ACKs. But in RTR, a first packet would raise an event. */
int sb_lanes_accept(struct sb_shaper *shaper, const struct sb_lane_offer *peer)
{
	int error = 0;

	for (int i = 0; !error && i < SB_MAX_LANES && shaper->in[i]; i++) {
		struct ibv_qp_attr attr = shaper->attr;

		attr.dest_qp_num = be32toh(peer[i].out_qpn);
		attr.rq_psn = be32toh(peer[i].out_psn);
		tell_module(shaper, shaper->in[i], attr.dest_qp_num);
		error = connect_lane(shaper, shaper->in[i], &attr);
	}
	return error;
}

void sb_lanes_set_access(struct sb_shaper *shaper)
{
	struct ibv_qp_attr attr = { .qp_access_flags = inbound_access(shaper) };

	for (int i = 0; i < SB_MAX_LANES && shaper->in[i]; i++) {
		struct ibv_qp *qp = shaper->in[i];

		if (modify(shaper, qp, &attr, qp->state, IBV_QP_ACCESS_FLAGS))
			modify(shaper, qp, &attr, IBV_QPS_ERR, 0);
	}
}

void sb_lanes_start(struct sb_shaper *shaper, const struct sb_lane_offer *peer)
{
	bool keep_labels =
		shaper->policy.eagerness == SEQBALANCEDV_EAGERNESS_NEVER;
	struct sb_lanes *lanes = &shaper->lanes;
	bool steered = false;
	unsigned int count;

	for (count = 0; count < SB_MAX_LANES && lanes->out[count].qp; count++) {
		struct sb_lane *lane = &lanes->out[count];

		lane->peer_qpn = be32toh(peer[count].in_qpn);
		lane->label = sb_policy_draw_label(&shaper->policy, 0);
		lane->state = SB_LANE_DETACHED;
		steered |= tell_module(shaper, lane->qp, lane->peer_qpn);
		keep_labels |= steered || !lane->label;
	}

	pthread_mutex_lock(&shaper->lock);
	lanes->count = count;
	lanes->steered = steered;
	lanes->keep_labels = keep_labels;
	lanes->unsettled = true;
	sb_search_start(&lanes->search);
	shaper->stats.lane_count = count;
	memset(shaper->stats.lanes, 0, sizeof(shaper->stats.lanes));
	pthread_mutex_unlock(&shaper->lock);
}

/* Posting threads leave a detached lane alone, so the lock can be dropped. */
static void attach(struct sb_shaper *shaper, struct sb_lane *lane)
{
	struct ibv_qp_attr attr = shaper->attr;
	int error = 0;

	attr.ah_attr.grh.flow_label = lane->label;
	attr.dest_qp_num = lane->peer_qpn;
	attr.sq_psn = sb_chunks_first_psn(lane) % PSN_COUNT;
	attr.timeout = shaper->timeout;
	attr.retry_cnt = shaper->retry_count;
	if (!lane->at_home) {
		attr.timeout = attr.timeout ?: LONG_TIMEOUT;
		attr.retry_cnt = MIN(attr.retry_cnt, MOST_RETRIES);
	}

	pthread_mutex_unlock(&shaper->lock);
	if (lane->qp->state != IBV_QPS_INIT)
		error = reset(shaper, lane->qp);
	error = error ?: connect_lane(shaper, lane->qp, &attr);
	pthread_mutex_lock(&shaper->lock);
	sb_chunks_connected(shaper, lane, error);
}

void sb_lanes_attach(struct sb_shaper *shaper)
{
	struct sb_lanes *lanes = &shaper->lanes;

	pthread_mutex_lock(&shaper->lock);
	for (unsigned int i = 0; i < lanes->count; i++)
		if (shaper->sending &&
		    (!lanes->broken || lanes->out[i].chunk_count) &&
		    lanes->out[i].state == SB_LANE_DETACHED)
			attach(shaper, &lanes->out[i]);
	pthread_mutex_unlock(&shaper->lock);
}

void sb_lanes_destroy(struct sb_shaper *shaper)
{
	struct sb_lanes *lanes = &shaper->lanes;
	struct ibv_wc stale;

	pthread_mutex_lock(&shaper->lock);
	lanes->count = 0;
	pthread_mutex_unlock(&shaper->lock);

	for (int i = 0; i < SB_MAX_LANES; i++) {
		if (shaper->in[i])
			sb_verbs.ibv_destroy_qp(shaper->in[i]);
		if (lanes->out[i].qp)
			sb_verbs.ibv_destroy_qp(lanes->out[i].qp);
		shaper->in[i] = NULL;
	}
	while (sb_real(shaper)->poll_cq(shaper->lane_cq, 1, &stale) > 0)
		;

	pthread_mutex_lock(&shaper->lock);
	memset(lanes, 0, sizeof(*lanes));
	pthread_mutex_unlock(&shaper->lock);
}
