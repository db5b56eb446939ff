/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_NETLINK_APP_H
#define SB_NETLINK_APP_H

#include "netlink/message.h"

int sb_netlink_app_set(struct sk_buff *skb, struct genl_info *info);
int sb_netlink_app_relay(struct sk_buff *skb, struct genl_info *info);

#endif
