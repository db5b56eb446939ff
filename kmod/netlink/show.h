/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_NETLINK_SHOW_H
#define SB_NETLINK_SHOW_H

#include "netlink/message.h"

int sb_netlink_put_qp(struct sk_buff *skb, void *view);
int sb_netlink_stats_get(struct sk_buff *skb, struct genl_info *info);
int sb_netlink_device_dump(struct sk_buff *skb, struct netlink_callback *cb);
int sb_netlink_peer_dump(struct sk_buff *skb, struct netlink_callback *cb);
int sb_netlink_qp_dump(struct sk_buff *skb, struct netlink_callback *cb);

#endif
