/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CONTROL_H
#define SB_CONTROL_H

#include "qp.h"

/* All but the first need RCU, with no spinlock held. */
void sb_control_init(void);
void sb_control_send_probes(struct sb_qp *qp, const u16 *ports, u32 count);
void sb_control_marked(struct sb_qp *qp, const struct sk_buff *skb);
unsigned int sb_control_receive(struct sk_buff *skb, struct net_device *netdev);

#endif
