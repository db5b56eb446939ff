/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_RX_CNP_H
#define SB_RX_CNP_H

#include "tables/qp.h"

/* These need RCU, and no spinlock. */
void sb_cnp_marked(struct sb_qp *qp, const struct sk_buff *skb);
bool sb_cnp_receive(struct sb_peer *peer, const struct sk_buff *skb);

#endif
