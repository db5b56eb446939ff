// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <seqbalance/version.h>

#include "app.h"
#include "control.h"
#include "core/icrc.h"
#include "hooks.h"
#include "netlink.h"
#include "pairing.h"
#include "stats.h"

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
	{ sb_pairing_init, sb_pairing_exit },
	{ sb_netlink_init, sb_netlink_exit },
	{ sb_device_init, sb_device_exit },
	{ sb_hooks_init, sb_hooks_exit },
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
	sb_probe_init();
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
	sb_qp_send_all_home();
	stop_parts(ARRAY_SIZE(parts));
}

module_init(seqbalance_init);
module_exit(seqbalance_exit);

MODULE_DESCRIPTION("Congestion-aware load balancing for soft-RoCE");
MODULE_VERSION(SEQBALANCE_VERSION);
MODULE_LICENSE("GPL");
