/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Says so if a policy from "seqbalance run" has met no QP in any process. */
#ifndef SB_PROVIDER_WITNESS_H
#define SB_PROVIDER_WITNESS_H

/* A QP has had the policy, or the user has been told why not. */
void sb_witness_note(void);

#endif
