// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Direct verbs create QPs past us, so we adopt one when it is first modified. */
#include "qp_ops.h"

#include "policy/keeper.h"
#include "policy/policy.h"
#include "shaper/life.h"
#include "shaper/states.h"

/* The verbs object may be gone. */
static void release(struct sb_qp *qp)
{
	if (qp->shaper)
		sb_shaper_destroy(qp->shaper);
	sb_qp_free(qp);
}

void sb_qp_forget(struct sb_qp *qp)
{
	sb_keeper_forget(qp->ibv);
	sb_registry_remove(qp);
	release(qp);
}

static struct ibv_qp *note_created(struct sb_context *context,
				   struct ibv_qp *ibv, bool signal_all,
				   uint64_t send_ops)
{
	struct sb_qp *qp =
		ibv ? sb_qp_adopt(context, ibv, sb_policy_default()) : NULL;

	if (qp) {
		qp->created_here = true;
		qp->signal_all = signal_all;
		qp->send_ops = send_ops;
	}
	return ibv;
}

struct ibv_qp *sb_qp_create(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	struct sb_context *context = sb_context_of(pd->context);
	bool signal_all = init->sq_sig_all;

	return note_created(context, context->real.create_qp(pd, init),
			    signal_all, 0);
}

struct ibv_qp *sb_qp_create_ex(struct ibv_context *ibv_context,
			       struct ibv_qp_init_attr_ex *init)
{
	struct sb_context *context = sb_context_of(ibv_context);
	bool has_ops = init->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	uint64_t send_ops = has_ops ? init->send_ops_flags : 0;
	bool signal_all = init->sq_sig_all;

	return note_created(context,
			    context->real.create_qp_ex(ibv_context, init),
			    signal_all, send_ops);
}

static bool find_source(struct ibv_qp *ibv, const struct ibv_ah_attr *address,
			struct ibv_gid_entry *source)
{
	return address->is_global &&
	       !sb_verbs._ibv_query_gid_ex(ibv->context, address->port_num,
					   address->grh.sgid_index, source, 0,
					   sizeof(*source)) &&
	       source->gid_type == IBV_GID_TYPE_ROCE_V2;
}

/* The policy goes first, since the peer's packets are answered from RTR on. */
static int connect_qp(struct sb_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	struct ibv_gid_entry source;
	bool splits;
	int error;

	if (!find_source(qp->ibv, &attr->ah_attr, &source)) {
		sb_policy_say_unapplied(qp->wanted.comp_mask,
					"the connection does not use RoCEv2");
		return qp->context->real.modify_qp(qp->ibv, attr, mask);
	}

	qp->path = *attr;
	qp->told = sb_policy_connect(qp->ibv, &qp->path, qp->told, &qp->wanted,
				     &qp->granted);
	splits = qp->wanted.split && sb_shaper_prepare(qp, &source);
	error = qp->context->real.modify_qp(qp->ibv, &qp->path, mask);
	qp->connected = !error;
	if (!error && splits)
		sb_shaper_connect(qp, &source);
	return error;
}

static int modify(struct sb_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	const int connects = IBV_QP_STATE | IBV_QP_AV | IBV_QP_DEST_QPN;
	int error;

	if (!qp->connected && (mask & connects) == connects &&
	    attr->qp_state == IBV_QPS_RTR)
		return connect_qp(qp, attr, mask);

	error = qp->shaper ? sb_shaper_modify(qp->shaper, attr, mask) :
			     qp->context->real.modify_qp(qp->ibv, attr, mask);
	if (!error && mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RESET) {
		qp->reused |= qp->connected;
		qp->connected = false;
	}
	return error;
}

static void note_rate_limit(struct sb_qp *qp, uint32_t kbit)
{
	qp->rate_limited = kbit;
	if (kbit && qp->shaper)
		sb_shaper_renounce(qp->shaper, "the QP has a rate limit");
}

int sb_qp_limit_rate(struct ibv_qp *ibv, struct ibv_qp_rate_limit_attr *attr)
{
	int error = sb_context_of(ibv->context)->real.limit_rate(ibv, attr);
	struct sb_qp *qp = sb_qp_find(ibv);

	if (error || !qp)
		return error;
	pthread_mutex_lock(&qp->lock);
	note_rate_limit(qp, attr->rate_limit);
	pthread_mutex_unlock(&qp->lock);
	return 0;
}

int sb_qp_modify(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask)
{
	struct sb_context *context = sb_context_of(ibv->context);
	struct sb_qp *qp = sb_qp_adopt(context, ibv, sb_policy_default());
	int error;

	if (!qp)
		return context->real.modify_qp(ibv, attr, mask);
	pthread_mutex_lock(&qp->lock);
	error = modify(qp, attr, mask);
	if (!error && mask & IBV_QP_RATE_LIMIT)
		note_rate_limit(qp, attr->rate_limit);
	pthread_mutex_unlock(&qp->lock);
	/* Some callers read errno in place of the result. */
	if (error > 0)
		errno = error;
	return error;
}

/* A program that has seen its QP fail may count on no more data arriving. */
int sb_qp_query(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask,
		struct ibv_qp_init_attr *init)
{
	const struct sb_qp *qp = sb_qp_find(ibv);
	int error = sb_context_of(ibv->context)
			    ->real.query_qp(ibv, attr, mask, init);

	if (!error && mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_ERR &&
	    qp && qp->shaper)
		sb_shaper_found_failed(qp->shaper);
	return error;
}

/* The same. The QP cannot be destroyed until the event is acknowledged. */
void sb_qp_async_event(struct ibv_context *ibv_context,
		       struct ibv_async_event *event)
{
	const struct sb_context *context = sb_context_of(ibv_context);
	const struct sb_qp *qp;

	if (context->real.async_event)
		context->real.async_event(ibv_context, event);
	switch (event->event_type) {
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		qp = sb_qp_find(event->element.qp);
		if (qp && qp->shaper)
			sb_shaper_found_failed(qp->shaper);
		break;
	default:
		break;
	}
}

/* The lanes fill a buffer in any order; only its end comes last. */
int sb_qp_data_in_order(struct ibv_qp *ibv, enum ibv_wr_opcode op,
			uint32_t flags)
{
	const struct sb_qp *qp = sb_qp_find(ibv);
	bool splits =
		qp ? qp->wanted.split :
		     ibv->qp_type == IBV_QPT_RC && sb_policy_default()->split;

	if (splits && op != IBV_WR_SEND)
		return 0;
	return sb_context_of(ibv->context)->real.data_in_order(ibv, op, flags);
}

int sb_qp_destroy(struct ibv_qp *ibv)
{
	struct sb_context *context = sb_context_of(ibv->context);
	struct sb_qp *qp = sb_qp_find(ibv);
	int error;

	if (!qp)
		return context->real.destroy_qp(ibv);

	/* Another thread may get this address for a new QP at once. */
	sb_keeper_forget(ibv);
	sb_registry_remove(qp);
	error = qp->shaper ? sb_shaper_destroy_qp(qp->shaper) :
			     context->real.destroy_qp(ibv);
	if (error)
		sb_registry_add(qp);
	else
		release(qp);
	return error;
}
