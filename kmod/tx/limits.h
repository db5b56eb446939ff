/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_TX_LIMITS_H
#define SB_TX_LIMITS_H

#include "tables/qp.h"

void sb_limits_sample(struct sb_qp *qp, const struct sb_step *step);
void sb_limits_note_retry(struct sb_qp *qp);
enum seqbalance_limit sb_limits_main(const struct sb_qp *qp);

#endif
