// SPDX-License-Identifier: GPL-2.0
/* How much waits in the transmit queue below an rxe device. */
#include <net/sch_generic.h>

#include "base/device.h"

/* Packets in the transmit queue that `sk` uses. Needs BH off. */
u32 sb_device_backlog(struct net_device *netdev, const struct sock *sk)
{
	int index = sk_tx_queue_get(sk);
	struct Qdisc *qdisc;

	if (index < 0 || index >= netdev->real_num_tx_queues)
		index = 0;
	qdisc = rcu_dereference_bh(netdev_get_tx_queue(netdev, index)->qdisc);
	/* Adding up a lockless qdisc's length visits every CPU. */
	return qdisc_is_empty(qdisc) ? 0 : max(qdisc_qlen_sum(qdisc), 1);
}
