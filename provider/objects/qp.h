/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An RC QP of the application's. */
#ifndef SB_PROVIDER_QP_H
#define SB_PROVIDER_QP_H

#include "context.h"
#include "knobs.h"

struct sb_qp {
	struct ibv_qp *ibv;
	struct sb_context *context;

	LIST_ENTRY(sb_qp) link;
	/* Only then do we know the next two. Drivers misreport sq_sig_all. */
	bool created_here;
	bool signal_all;
	/* The ibv_wr_*() calls that it was created for. */
	uint64_t send_ops;
	/* Set when it is first split, and kept to its end. */
	struct sb_shaper *_Atomic shaper;

	/* Guards what follows, and puts its changes of state in order. */
	pthread_mutex_t lock;
	struct seqbalancedv_qp_policy wanted;
	struct seqbalancedv_qp_policy granted;
	/* The attributes that it was connected with. */
	struct ibv_qp_attr path;
	bool connected;
	/* It has been connected before, and its CQs may still show that. */
	bool reused;
	/* The module has a policy for it. */
	bool told;
	/* The device limits its rate, and would not limit that of lanes. */
	bool rate_limited;
};

static inline struct sb_qp *sb_qp_find(struct ibv_qp *ibv)
{
	return sb_registry_find(ibv);
}

/* Returns NULL for any other type of QP, and for lack of memory. */
struct sb_qp *sb_qp_adopt(struct sb_context *context, struct ibv_qp *ibv,
			  const struct seqbalancedv_qp_policy *policy);
/* It must have left the registry. */
void sb_qp_free(struct sb_qp *qp);

#endif
