/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_NETLINK_EVENTS_H
#define SB_NETLINK_EVENTS_H

#include "netlink/message.h"
#include "tables/events.h"

void sb_netlink_event_notify(struct sb_event_record *event);
int sb_netlink_event_get(struct sk_buff *skb, struct genl_info *info);
int sb_netlink_event_dump(struct sk_buff *skb, struct netlink_callback *cb);

#endif
