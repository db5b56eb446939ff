/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_TX_RESTART_H
#define SB_TX_RESTART_H

#include "tables/qp.h"

/* Call with the QP's lock held. */
struct sb_copy *sb_restart_copy(const struct sk_buff *skb);

/* These need RCU, and no spinlock. */
void sb_restart_resend(struct sb_qp *qp, const struct ib_qp_attr *attr);
void sb_restart_send_nak(struct sb_peer *peer, const struct sb_qp *qp,
			 const struct ib_qp_attr *attr, u16 port);

#endif
