/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_TX_REPORT_H
#define SB_TX_REPORT_H

#include "tables/qp.h"

void sb_report_step(struct sb_qp *qp, const struct sb_step *step);

#endif
