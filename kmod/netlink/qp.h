/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_NETLINK_QP_H
#define SB_NETLINK_QP_H

#include "netlink/message.h"

struct sb_device *sb_netlink_find_device(struct genl_info *info);
int sb_netlink_qp_get(struct sk_buff *skb, struct genl_info *info);
int sb_netlink_qp_set(struct sk_buff *skb, struct genl_info *info);
int sb_netlink_qp_steer(struct sk_buff *skb, struct genl_info *info);

#endif
