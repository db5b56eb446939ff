/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_LIFECYCLE_H
#define SB_LIFECYCLE_H

#include "tables/qp.h"

struct sb_qp *sb_lifecycle_create(const struct sk_buff *skb,
				  struct net_device *netdev);
void sb_lifecycle_retire(struct sb_qp *qp);
void sb_lifecycle_purge(const struct sb_device *device, const struct net *net);
void sb_lifecycle_send_all_home(void);
int sb_lifecycle_init(void);
void sb_lifecycle_exit(void);

#endif
