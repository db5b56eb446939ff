/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_DEVICE_H
#define SB_DEVICE_H

#include <linux/if_vlan.h>
#include <linux/mutex.h>
#include <linux/netdevice.h>
#include <rdma/ib_verbs.h>

#include "stats.h"

/* On a packet's path, where a counter and not the log reports a failure. */
#define SB_GFP_PACKET (GFP_ATOMIC | __GFP_NOWARN)
#define SB_BUSY_MEMORY (10 * HZ)

/**
 * struct sb_device - one rxe device
 * @ibdev: outlives this; use its verbs only while this is in sb_devices
 * @index: the RDMA core's number for it
 * @stats: its counters
 * @qps: how many of its QPs are tracked
 * @peers: how many peers it has
 * @queued_at: jiffies when one of its QPs last met a queue in the fabric
 * @policies: struct sb_app_policy, by QP number
 * @policy_count: how many there are
 * @name: a copy of the device's name; see sb_config_rename()
 */
struct sb_device {
	struct ib_device *ibdev;
	u32 index;
	struct sb_stats __percpu *stats;
	atomic_t qps;
	atomic_t peers;
	unsigned long queued_at;
	struct xarray policies;
	u32 policy_count;
	char name[IB_DEVICE_NAME_MAX];
};

/* By the RDMA core's index. */
extern struct xarray sb_devices;
extern struct mutex sb_devices_mutex;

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

static inline void sb_device_note_queue(struct sb_device *device)
{
	unsigned long now = jiffies;

	/* All CPUs read this, so spare them the writes that change nothing. */
	if (READ_ONCE(device->queued_at) != now)
		WRITE_ONCE(device->queued_at, now);
}

static inline bool sb_device_fabric_busy(const struct sb_device *device)
{
	unsigned long queued_at = READ_ONCE(device->queued_at);

	return time_in_range_open(jiffies, queued_at,
				  queued_at + SB_BUSY_MEMORY);
}

struct sb_device *sb_device_of(struct net_device *netdev);
u32 sb_device_backlog(struct net_device *netdev, const struct sock *sk);
int sb_device_init(void);
void sb_device_exit(void);

#endif
