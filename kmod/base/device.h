/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_DEVICE_H
#define SB_DEVICE_H

#include <linux/if_vlan.h>
#include <linux/netdevice.h>
#include <rdma/ib_verbs.h>

#include "base/stats.h"

/* On a packet's path, where a counter and not the log reports a failure. */
#define SB_GFP_PACKET (GFP_ATOMIC | __GFP_NOWARN)

/**
 * struct sb_device - one rxe device
 * @ibdev: outlives this; use its verbs only while this is in sb_devices
 * @index: the RDMA core's number for it
 * @stats: its counters
 * @qps: how many of its QPs are tracked
 * @peers: how many peers it has
 * @policies: struct sb_app_policy, by QP number
 * @policy_count: how many there are
 * @groups: struct sb_group, by QP number
 * @name: a copy of the device's name; see sb_config_rename()
 */
struct sb_device {
	struct ib_device *ibdev;
	u32 index;
	struct sb_stats __percpu *stats;
	atomic_t qps;
	atomic_t peers;
	struct xarray policies;
	u32 policy_count;
	struct xarray groups;
	char name[IB_DEVICE_NAME_MAX];
};

static inline struct net_device *sb_device_below_vlan(struct net_device *netdev)
{
	return is_vlan_dev(netdev) ? vlan_dev_real_dev(netdev) : netdev;
}

/* The interface of its only port, or NULL. Needs RCU. */
static inline struct net_device *
sb_device_netdev(const struct sb_device *device)
{
	return rcu_dereference(device->ibdev->port_data[1].netdev);
}

bool sb_device_lives_in(const struct sb_device *device, const struct net *net);
bool sb_device_serves(const struct sb_device *device, const struct net *net);
u32 sb_device_backlog(struct net_device *netdev, const struct sock *sk);

#endif
