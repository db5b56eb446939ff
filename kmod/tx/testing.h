/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_TESTING_H
#define SB_TESTING_H

#include "tables/qp.h"

#ifdef CONFIG_SEQBALANCE_TEST
bool sb_testing_active(void);
void sb_testing_round(struct sb_qp *qp, struct sb_step *step);
void sb_testing_request(struct sb_qp *qp, struct sb_step *step);
void sb_testing_read_data(struct sb_qp *qp, struct sb_step *step);
unsigned int sb_testing_max_qps(void);
#else
static inline bool sb_testing_active(void)
{
	return false;
}

static inline void sb_testing_round(struct sb_qp *qp, struct sb_step *step)
{
}

static inline void sb_testing_request(struct sb_qp *qp, struct sb_step *step)
{
}

static inline void sb_testing_read_data(struct sb_qp *qp, struct sb_step *step)
{
}

static inline unsigned int sb_testing_max_qps(void)
{
	return SB_MAX_QPS;
}
#endif

#endif
