/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Putting a QP's policy into force, by the module and by standard verbs. */
#ifndef SB_PROVIDER_POLICY_H
#define SB_PROVIDER_POLICY_H

#include "knobs.h"

/* The environment's. */
const struct seqbalancedv_qp_policy *sb_policy_default(void);
bool sb_policy_reports(void);

/* Says nothing if @knobs is 0. */
void sb_policy_say_unapplied(uint64_t knobs, const char *why);

/*
 * For a QP that is about to be connected by @path, which this may change. Bits
 * of @granted's mask are clear for knobs that are not as wanted. Returns true
 * if the module has been told; it always is if @tell is set and it is there.
 */
bool sb_policy_connect(struct ibv_qp *qp, struct ibv_qp_attr *path, bool tell,
		       const struct seqbalancedv_qp_policy *wanted,
		       struct seqbalancedv_qp_policy *granted);

/* The same once it is connected. Returns an errno, and then changes nothing. */
int sb_policy_change(struct ibv_qp *qp, const struct ibv_qp_attr *path,
		     const struct seqbalancedv_qp_policy *wanted,
		     struct seqbalancedv_qp_policy *granted);

/* A flow label within the ports of @granted, or 0; see sb_label_draw(). */
uint32_t sb_policy_draw_label(const struct seqbalancedv_qp_policy *granted,
			      uint32_t wish);

#endif
