// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "qp.h"

#include <stdlib.h>

struct sb_qp *sb_qp_adopt(struct sb_context *context, struct ibv_qp *ibv,
			  const struct seqbalancedv_qp_policy *policy)
{
	struct sb_qp *qp;

	if (ibv->qp_type != IBV_QPT_RC)
		return NULL;
	pthread_mutex_lock(&context->lock);
	qp = sb_qp_find(ibv);
	if (qp)
		goto unlock;
	qp = calloc(1, sizeof(*qp));
	if (!qp)
		goto unlock;

	qp->ibv = ibv;
	qp->context = context;
	qp->wanted = *policy;
	pthread_mutex_init(&qp->lock, NULL);
	if (sb_registry_add(qp)) {
		LIST_INSERT_HEAD(&context->qps, qp, link);
	} else {
		free(qp);
		qp = NULL;
	}
unlock:
	pthread_mutex_unlock(&context->lock);
	return qp;
}

void sb_qp_free(struct sb_qp *qp)
{
	pthread_mutex_lock(&qp->context->lock);
	LIST_REMOVE(qp, link);
	pthread_mutex_unlock(&qp->context->lock);
	free(qp);
}
