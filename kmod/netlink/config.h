/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_NETLINK_CONFIG_H
#define SB_NETLINK_CONFIG_H

#include "netlink/message.h"

int sb_netlink_parse_settings(const struct nlattr *nest, struct sb_patch *patch,
			      struct netlink_ext_ack *extack);
int sb_netlink_put_settings(struct sk_buff *skb, int type,
			    const struct sb_config *config, unsigned long mask);
int sb_netlink_put_resolved(struct sk_buff *skb, const struct sb_config *config,
			    const struct sb_origin *origin);
int sb_netlink_config_get(struct sk_buff *skb, struct genl_info *info);
int sb_netlink_config_dump(struct sk_buff *skb, struct netlink_callback *cb);
int sb_netlink_config_set(struct sk_buff *skb, struct genl_info *info);

#endif
