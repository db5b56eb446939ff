// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A hidden QP is connected once and never reset, which not every driver allows. */
#include "hidden.h"

#include "policy/keeper.h"

#define PSN_COUNT (1 << 24)
/* The control QP waits 0.64 ms at a time, and for ever, for a receive. */
#define RNR_TIMER 12
#define RNR_RETRIES 7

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

void sb_hidden_destroy(struct ibv_qp *qp)
{
	if (!qp)
		return;
	sb_keeper_forget(qp);
	sb_verbs.ibv_destroy_qp(qp);
}

struct ibv_qp *sb_hidden_create(struct sb_shaper *shaper, uint32_t sends,
				uint32_t receives, unsigned int access)
{
	struct ibv_qp_init_attr init = {
		/* An asynchronous event then leads the application to its own QP. */
		.qp_context = shaper->init.qp_context,
		.send_cq = shaper->lane_cq,
		.recv_cq = shaper->lane_cq,
		.cap = { sends, receives, 1, 1, 0 },
		.qp_type = IBV_QPT_RC,
	};
	/* Past our own wrapper, which would take it for the application's. */
	struct ibv_qp *qp =
		sb_real(shaper)->create_qp(shaper->domain->ibv, &init);
	struct ibv_qp_attr attr = shaper->attr;
	int error;

	if (!qp)
		return NULL;
	attr.qp_access_flags = access;
	error = modify(shaper, qp, &attr, IBV_QPS_INIT,
		       IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
	if (!error)
		return qp;
	sb_hidden_destroy(qp);
	errno = error;
	return NULL;
}

bool sb_hidden_tell_module(struct sb_shaper *shaper, struct ibv_qp *qp,
			   uint32_t peer_qpn)
{
	struct seqbalancedv_qp_policy wanted = shaper->policy, granted;
	struct ibv_qp_attr path = shaper->attr;
	struct cause unused;

	wanted.comp_mask |= SEQBALANCEDV_POLICY_CLASS;
	wanted.qp_class = SEQBALANCEDV_CLASS_BULK;
	path.dest_qp_num = peer_qpn;
	return !sb_keeper_set(qp, &path, shaper->qp_num, &wanted, &granted,
			      &unused) &&
	       granted.mode == SEQBALANCEDV_MODE_BALANCE;
}

/* Even one that only answers goes to RTS. In RTR, a first packet raises an event. */
int sb_hidden_connect(struct sb_shaper *shaper, struct ibv_qp *qp,
		      const struct sb_route *route)
{
	const int to_receive = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
			       IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
			       IBV_QP_MIN_RNR_TIMER;
	const int to_send = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
			    IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
	struct ibv_qp_attr attr = shaper->attr;
	struct ibv_ece ece = shaper->ece;
	int error;

	attr.dest_qp_num = route->peer_qpn;
	attr.ah_attr.grh.flow_label = route->label;
	attr.sq_psn = route->send_psn % PSN_COUNT;
	attr.rq_psn = route->receive_psn % PSN_COUNT;
	attr.timeout = route->timeout ?: SB_LONG_TIMEOUT;
	attr.retry_cnt = route->retries;
	attr.min_rnr_timer = RNR_TIMER;
	attr.rnr_retry = RNR_RETRIES;
	attr.max_dest_rd_atomic = shaper->control.reads;
	attr.max_rd_atomic = shaper->control.reads;

	/* The options that the two ends have agreed on, such as congestion control. */
	error = ece.options ? sb_verbs.ibv_set_ece(qp, &ece) : 0;
	error = error ?: modify(shaper, qp, &attr, IBV_QPS_RTR, to_receive);
	return error ?: modify(shaper, qp, &attr, IBV_QPS_RTS, to_send);
}

void sb_hidden_deny_access(struct sb_shaper *shaper, struct ibv_qp *qp)
{
	struct ibv_qp_attr attr = {};

	if (qp && modify(shaper, qp, &attr, qp->state, IBV_QP_ACCESS_FLAGS))
		modify(shaper, qp, &attr, IBV_QPS_ERR, 0);
}

uint32_t sb_hidden_draw_psn(void)
{
	return randombytes_uniform(PSN_COUNT);
}
