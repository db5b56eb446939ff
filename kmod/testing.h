/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_TESTING_H
#define SB_TESTING_H

#include "qp.h"

#ifdef CONFIG_SEQBALANCE_TEST
bool sb_testing_active(void);
void sb_testing_request(struct sb_qp *qp, struct sb_step *step);
#else
static inline bool sb_testing_active(void)
{
	return false;
}

static inline void sb_testing_request(struct sb_qp *qp, struct sb_step *step)
{
}
#endif

#endif
