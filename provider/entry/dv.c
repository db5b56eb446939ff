// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The calls of <infiniband/seqbalancedv.h>. */
#include <uapi/linux/seqbalance.h>

#include "objects/qp.h"
#include "policy/module.h"
#include "policy/policy.h"
#include "shaper/report.h"

#define PUBLIC __attribute__((visibility("default")))

/* Values go to the module as they are. */
#define SAME(name)                                                         \
	_Static_assert((int)SEQBALANCEDV_##name == (int)SEQBALANCE_##name, \
		       #name)

SAME(MODE_OFF);
SAME(MODE_OBSERVE);
SAME(MODE_BALANCE);
SAME(EAGERNESS_NORMAL);
SAME(EAGERNESS_NEVER);
SAME(EAGERNESS_LOW);
SAME(EAGERNESS_HIGH);
SAME(CLASS_AUTO);
SAME(CLASS_LATENCY);
SAME(CLASS_BULK);

/* Standard verbs fix these when a QP is connected. */
#define FIXED_AT_CONNECT                                        \
	(SEQBALANCEDV_POLICY_DSCP | SEQBALANCEDV_POLICY_SPLIT | \
	 SEQBALANCEDV_POLICY_SPLIT_MIN_BYTES |                  \
	 SEQBALANCEDV_POLICY_RELAXED_ORDERING)

PUBLIC bool seqbalancedv_is_supported(struct ibv_context *context)
{
	return sb_context_of(context);
}

static struct sb_qp *adopt(struct ibv_qp *ibv)
{
	struct sb_context *context = sb_context_of(ibv->context);

	return context ? sb_qp_adopt(context, ibv, sb_policy_default()) : NULL;
}

/* The caller's structure may be of an older release or a newer. */
static void copy_sized(void *to, size_t to_size, const void *from,
		       size_t from_size)
{
	memset(to, 0, to_size);
	memcpy(to, from, to_size < from_size ? to_size : from_size);
}

static int change_policy(struct sb_qp *qp,
			 const struct seqbalancedv_qp_policy *change)
{
	struct seqbalancedv_qp_policy wanted = qp->wanted;
	int error;

	if (!knobs_merge(change, &wanted))
		return EINVAL;
	if (qp->connected) {
		/* Lanes have taken the policy that the QP was connected with. */
		if (change->comp_mask & FIXED_AT_CONNECT || qp->granted.split)
			return EBUSY;
		error = sb_policy_change(qp->ibv, &qp->path, &wanted,
					 &qp->granted);
		if (error)
			return error;
		qp->told = true;
	}
	qp->wanted = wanted;
	return 0;
}

PUBLIC int
seqbalancedv_set_qp_policy(struct ibv_qp *ibv,
			   const struct seqbalancedv_qp_policy *policy,
			   uint32_t inlen)
{
	struct seqbalancedv_qp_policy change;
	struct sb_qp *qp = adopt(ibv);
	int error;

	if (!qp)
		return EOPNOTSUPP;
	/* Of a newer release's larger structure, only the mask can be wrong. */
	if (inlen < offsetof(typeof(change), relaxed_ordering))
		return EINVAL;
	copy_sized(&change, sizeof(change), policy, inlen);
	pthread_mutex_lock(&qp->lock);
	error = change_policy(qp, &change);
	pthread_mutex_unlock(&qp->lock);
	return error;
}

PUBLIC int seqbalancedv_query_qp_policy(struct ibv_qp *ibv,
					struct seqbalancedv_qp_policy *policy,
					uint32_t inlen)
{
	struct sb_qp *qp = adopt(ibv);

	if (!qp)
		return EOPNOTSUPP;
	if (inlen < sizeof(policy->comp_mask))
		return EINVAL;
	pthread_mutex_lock(&qp->lock);
	copy_sized(policy, inlen, qp->connected ? &qp->granted : &qp->wanted,
		   sizeof(*policy));
	pthread_mutex_unlock(&qp->lock);
	return 0;
}

PUBLIC int seqbalancedv_query_qp_stats(struct ibv_qp *ibv,
				       struct seqbalancedv_qp_stats *stats,
				       uint32_t inlen)
{
	struct seqbalancedv_qp_stats found = {};
	struct sb_qp *qp = adopt(ibv);
	int error;

	if (!qp)
		return EOPNOTSUPP;
	if (inlen < sizeof(stats->comp_mask))
		return EINVAL;
	error = sb_module_stats(ibv, &found);
	/* The mask tells of a module that is absent, or has not seen the QP. */
	if (error && error != EOPNOTSUPP && error != ENOENT)
		return error;
	if (qp->shaper)
		sb_shaper_stats(qp->shaper, &found);
	copy_sized(stats, inlen, &found, sizeof(found));
	return 0;
}

PUBLIC int seqbalancedv_move_qp(struct ibv_qp *ibv, uint16_t sport)
{
	return ibv->qp_type == IBV_QPT_RC ? sb_module_move(ibv, sport) :
					    EOPNOTSUPP;
}
