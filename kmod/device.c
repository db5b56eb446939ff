// SPDX-License-Identifier: GPL-2.0
/* Following the rxe devices as they come and go. */
#include <net/sch_generic.h>

#include "app.h"

/* Keeps a device from being removed. Pairing needs it, so no request takes it. */
DEFINE_MUTEX(sb_devices_mutex);
DEFINE_XARRAY(sb_devices);
static struct ib_client client;

/* The rxe device that sends and receives on `netdev`, or NULL. Needs RCU. */
struct sb_device *sb_device_of(struct net_device *netdev)
{
	struct sb_device *device;
	struct ib_device *ibdev;

	ibdev = ib_device_get_by_netdev(netdev, RDMA_DRIVER_RXE);
	if (!ibdev)
		ibdev = ib_device_get_by_netdev(sb_device_below_vlan(netdev),
						RDMA_DRIVER_RXE);
	if (!ibdev)
		return NULL;
	device = xa_load(&sb_devices, ibdev->index);
	ib_device_put(ibdev);
	return device;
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

static void free_device(struct sb_device *device)
{
	free_percpu(device->stats);
	kfree(device);
}

static void device_renamed(struct ib_device *ibdev, void *device)
{
	sb_config_rename(device, dev_name(&ibdev->dev));
}

static int device_added(struct ib_device *ibdev)
{
	struct sb_device *device;
	int err = -ENOMEM;

	/* Hardware sends without the kernel, so there is nothing to hook. */
	if (ibdev->ops.driver_id != RDMA_DRIVER_RXE)
		return -EOPNOTSUPP;

	device = kzalloc(sizeof(*device), GFP_KERNEL);
	if (!device)
		return err;
	device->ibdev = ibdev;
	device->index = ibdev->index;
	device->queued_at = jiffies - SB_BUSY_MEMORY;
	xa_init(&device->policies);
	device->stats = alloc_percpu(struct sb_stats);
	device_renamed(ibdev, device);
	if (device->stats)
		err = xa_insert(&sb_devices, ibdev->index, device, GFP_KERNEL);
	if (err)
		free_device(device);
	else
		ib_set_client_data(ibdev, &client, device);
	return err;
}

static void device_removed(struct ib_device *ibdev, void *device)
{
	mutex_lock(&sb_app_mutex);
	mutex_lock(&sb_devices_mutex);
	xa_erase(&sb_devices, ibdev->index);
	mutex_unlock(&sb_devices_mutex);
	sb_app_purge(device);
	mutex_unlock(&sb_app_mutex);
	/* After this, no hook can add a QP or a peer to the device. */
	synchronize_net();

	sb_qp_purge(device, NULL);
	/* A peer that the collector has just removed may still be in use. */
	synchronize_net();
	free_device(device);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = device_added,
	.remove = device_removed,
	.rename = device_renamed,
};

static int netdev_changed(struct notifier_block *block, unsigned long event,
			  void *info)
{
	rcu_read_lock();
	if (event == NETDEV_CHANGENAME &&
	    sb_device_of(netdev_notifier_info_to_dev(info)))
		sb_config_reconsider();
	rcu_read_unlock();
	return NOTIFY_DONE;
}

static struct notifier_block notifier = { .notifier_call = netdev_changed };

int sb_device_init(void)
{
	int err = register_netdevice_notifier(&notifier);

	if (err)
		return err;
	err = ib_register_client(&client);
	if (err)
		unregister_netdevice_notifier(&notifier);
	return err;
}

void sb_device_exit(void)
{
	ib_unregister_client(&client);
	unregister_netdevice_notifier(&notifier);
}
