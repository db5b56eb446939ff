/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_TX_PROBE_H
#define SB_TX_PROBE_H

#include "tables/qp.h"

/* Needs RCU, and no spinlock. */
void sb_probe_send(struct sb_qp *qp, const struct sb_step *step);

#endif
