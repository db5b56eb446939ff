/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_TX_ORDERS_H
#define SB_TX_ORDERS_H

#include "tables/qp.h"

void sb_orders_load(struct sb_qp *qp, struct sb_step *step);
void sb_orders_move(struct sb_qp *qp, u16 port, bool pin, struct sb_step *step);

#endif
