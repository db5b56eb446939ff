/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_RX_ICMP_H
#define SB_RX_ICMP_H

#include <linux/netdevice.h>

/* Needs RCU. */
bool sb_icmp_receive(const struct sk_buff *skb, struct net_device *netdev);

#endif
