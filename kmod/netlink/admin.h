/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_NETLINK_ADMIN_H
#define SB_NETLINK_ADMIN_H

#include "netlink/message.h"

int sb_netlink_qp_order(struct sk_buff *skb, struct genl_info *info);
int sb_netlink_admin_dump(struct sk_buff *skb, struct netlink_callback *cb);

#endif
