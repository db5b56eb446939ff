/* SPDX-License-Identifier: GPL-2.0 */
/* Running a QP's events through the core, and holding packets as it says. */
#ifndef SB_HOLD_H
#define SB_HOLD_H

#include "tables/qp.h"

/* All of these need RCU. */
void sb_hold_init(struct sb_qp *qp);
unsigned int sb_hold_request(struct sb_qp *qp, struct sk_buff *skb);
unsigned int sb_hold_response(struct sb_qp *qp, struct sk_buff *skb);
bool sb_hold_answer(struct sb_qp *qp, enum sb_answer answer, u32 psn, u16 port);
void sb_hold_begin(struct sb_qp *qp, struct sb_step *step);
void sb_hold_end(struct sb_qp *qp, struct sb_step *step);
void sb_hold_release(struct sb_qp *qp);
void sb_hold_go_home(struct sb_qp *qp);
bool sb_hold_dispensable(struct sb_qp *qp);

#endif
