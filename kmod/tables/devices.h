/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_TABLES_DEVICES_H
#define SB_TABLES_DEVICES_H

#include <linux/mutex.h>
#include <linux/xarray.h>

#include "base/device.h"

/* By the RDMA core's index. */
extern struct xarray sb_devices;
extern struct mutex sb_devices_mutex;

struct sb_device *sb_device_of(struct net_device *netdev);

#endif
