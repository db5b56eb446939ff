/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_EVENTS_H
#define SB_EVENTS_H

#include <net/genetlink.h>

#include "qp.h"

#define SB_EVENT_MESSAGE_SIZE 320

void sb_events_report(struct sb_qp *qp, const struct sb_step *step);
int sb_events_get(struct sk_buff *skb, struct genl_info *info);
int sb_events_dump(struct sk_buff *skb, struct netlink_callback *cb);
void sb_events_forget(void);

#endif
