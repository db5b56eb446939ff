/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_NETLINK_PATH_H
#define SB_NETLINK_PATH_H

#include "netlink/message.h"
#include "rx/probe.h"

int sb_netlink_path_probe(struct sk_buff *skb, struct genl_info *info);
int sb_netlink_path_set(struct sk_buff *skb, struct genl_info *info);
sb_echo_listener sb_netlink_path_echo;

#endif
