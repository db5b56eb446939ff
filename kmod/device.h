/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_DEVICE_H
#define SB_DEVICE_H

#include <linux/mutex.h>
#include <linux/netdevice.h>
#include <rdma/ib_verbs.h>

/**
 * struct sb_device - one rxe device
 * @node: in the list of devices; RCU, written under sb_devices_mutex
 * @ibdev: valid while this is on the list and sb_devices_mutex or RCU is held
 */
struct sb_device {
	struct list_head node;
	struct ib_device *ibdev;
};

extern struct mutex sb_devices_mutex;

struct sb_device *sb_device_of(struct net_device *netdev);
struct sb_device *sb_device_by_index(u32 index);
u32 sb_device_backlog(struct net_device *netdev, const struct sock *sk);
int sb_device_init(void);
void sb_device_exit(void);

#endif
