/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Keeps policies in force while the module is reloaded. */
#ifndef SB_PROVIDER_KEEPER_H
#define SB_PROVIDER_KEEPER_H

#include "knobs.h"

/* As sb_module_set(), and again whenever the module is loaded. */
int sb_keeper_set(struct ibv_qp *qp, const struct ibv_qp_attr *path,
		  uint32_t lane_of, const struct seqbalancedv_qp_policy *wanted,
		  struct seqbalancedv_qp_policy *granted, struct cause *cause);
/* Call before the QP is destroyed. */
void sb_keeper_forget(struct ibv_qp *qp);

#endif
