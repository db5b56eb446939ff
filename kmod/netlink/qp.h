/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_NETLINK_QP_H
#define SB_NETLINK_QP_H

#include "netlink/message.h"

struct sb_device *sb_netlink_find_device(struct genl_info *info);
struct sb_qp *sb_netlink_find_qp(struct genl_info *info);
int sb_netlink_query_qp(struct sb_device *device, struct ib_qp_attr *attr,
			struct sb_owner *owner, struct genl_info *info);
int sb_netlink_qp_get(struct sk_buff *skb, struct genl_info *info);
int sb_netlink_qp_move(struct sk_buff *skb, struct genl_info *info);

#endif
