// SPDX-License-Identifier: GPL-2.0
/* The table of rxe devices. */
#include "tables/devices.h"

/* Keeps a device from being removed. Pairing needs it, so no mere user may take it. */
DEFINE_MUTEX(sb_devices_mutex);
DEFINE_XARRAY(sb_devices);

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
