/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* These stand in for the provider's ops, once a QP is to be split. */
#ifndef SB_SHAPER_POST_H
#define SB_SHAPER_POST_H

#include <infiniband/verbs.h>

int sb_post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr,
		 struct ibv_send_wr **bad);
int sb_post_bind_mw(struct ibv_qp *ibv, struct ibv_mw *mw,
		    struct ibv_mw_bind *bind);

#endif
