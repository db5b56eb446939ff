/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_EVENTS_H
#define SB_EVENTS_H

#include <linux/netlink.h>

#include "qp.h"

#define SB_EVENT_MESSAGE_SIZE 320

void sb_events_report(struct sb_qp *qp, const struct sb_step *step);
int sb_events_dump(struct sk_buff *skb, struct netlink_callback *cb);

#endif
