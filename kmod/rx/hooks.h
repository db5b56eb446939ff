/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_RX_HOOKS_H
#define SB_RX_HOOKS_H

#include "tables/qp.h"

/**
 * struct sb_hooks_ops - how the hooks have a QP's life begin and end
 * @create: track the QP that sent a packet; NULL means leave the packet alone
 * @retire: forget a QP, and send what it holds
 */
struct sb_hooks_ops {
	struct sb_qp *(*create)(const struct sk_buff *skb,
				struct net_device *netdev);
	void (*retire)(struct sb_qp *qp);
};

void sb_hooks_init(struct sb_hooks_ops ops);
int sb_hooks_register(struct net *net);
void sb_hooks_unregister(struct net *net);

#endif
