// SPDX-License-Identifier: GPL-2.0
/* The interface below an rxe device: its namespace, and its transmit queue. */
#include <net/sch_generic.h>

#include "base/device.h"

bool sb_device_lives_in(const struct sb_device *device, const struct net *net)
{
	struct net_device *netdev;
	bool lives;

	rcu_read_lock();
	netdev = sb_device_netdev(device);
	lives = net_eq(netdev ? dev_net(netdev) : &init_net, net);
	rcu_read_unlock();
	return lives;
}

/* The RDMA core may share the host's devices with every namespace. */
bool sb_device_serves(const struct sb_device *device, const struct net *net)
{
	return sb_device_lives_in(device, net) ||
	       (sb_device_lives_in(device, &init_net) &&
		rdma_dev_access_netns(device->ibdev, net));
}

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
