// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading, and following devices and namespaces meanwhile. */
#include <linux/module.h>
#include <seqbalance/version.h>

#include "core/wire/icrc.h"
#include "lifecycle.h"
#include "netlink/family.h"
#include "rx/hooks.h"
#include "rx/pairing_worker.h"
#include "tables/app.h"
#include "tables/devices.h"
#include "tables/group.h"
#include "tables/pairing.h"
#include "tx/cookie.h"

static struct ib_client client;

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
	xa_init(&device->policies);
	xa_init(&device->groups);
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

static void device_removed(struct ib_device *ibdev, void *data)
{
	struct sb_device *device = data;

	mutex_lock(&sb_app_mutex);
	mutex_lock(&sb_devices_mutex);
	xa_erase(&sb_devices, ibdev->index);
	mutex_unlock(&sb_devices_mutex);
	sb_app_purge(device);
	sb_group_purge(&device->groups);
	mutex_unlock(&sb_app_mutex);
	/* After this, no hook can add a QP or a peer to the device. */
	synchronize_net();

	sb_lifecycle_purge(device, NULL);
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

static int devices_init(void)
{
	int err = register_netdevice_notifier(&notifier);

	if (err)
		return err;
	err = ib_register_client(&client);
	if (err)
		unregister_netdevice_notifier(&notifier);
	return err;
}

static void devices_exit(void)
{
	ib_unregister_client(&client);
	unregister_netdevice_notifier(&notifier);
}

static void __net_exit namespace_exit(struct net *net)
{
	/* A QP can ask a question, and an answer can add a peer. */
	sb_lifecycle_purge(NULL, net);
	sb_pairing_flush();
	sb_lifecycle_purge(NULL, net);
}

/* A grace period passes between pre_exit and exit. */
static struct pernet_operations namespace_ops = {
	.init = sb_hooks_register,
	.pre_exit = sb_hooks_unregister,
	.exit = namespace_exit,
};

static int namespaces_init(void)
{
	struct sb_hooks_ops ops = {
		.create = sb_lifecycle_create,
		.retire = sb_lifecycle_retire,
	};

	sb_hooks_init(ops);
	return register_pernet_subsys(&namespace_ops);
}

static void namespaces_exit(void)
{
	unregister_pernet_subsys(&namespace_ops);
}

/* Started from the top down, and stopped from the bottom up. */
static const struct {
	int (*init)(void);
	void (*exit)(void);
} parts[] = {
	{ sb_config_init, sb_config_exit },
	{ sb_stats_init, sb_stats_exit },
	{ sb_peer_init, sb_peer_exit },
	{ sb_app_init, sb_app_exit },
	{ sb_qp_init, sb_qp_exit },
	{ sb_lifecycle_init, sb_lifecycle_exit },
	{ sb_pairing_worker_init, sb_pairing_exit },
	/* Programs give their policies again as soon as the family appears. */
	{ devices_init, devices_exit },
	{ sb_netlink_init, sb_netlink_exit },
	{ namespaces_init, namespaces_exit },
};

static void stop_parts(size_t count)
{
	while (count--)
		parts[count].exit();
}

static int __init seqbalance_init(void)
{
	size_t i;
	int err;

	sb_icrc_init();
	sb_cookie_init();
	for (i = 0; i < ARRAY_SIZE(parts); i++) {
		err = parts[i].init();
		if (err) {
			stop_parts(i);
			return err;
		}
	}
	return 0;
}

static void __exit seqbalance_exit(void)
{
	sb_lifecycle_send_all_home();
	stop_parts(ARRAY_SIZE(parts));
}

module_init(seqbalance_init);
module_exit(seqbalance_exit);

MODULE_DESCRIPTION("Congestion-aware load balancing for soft-RoCE");
MODULE_VERSION(SEQBALANCE_VERSION);
MODULE_LICENSE("GPL");
