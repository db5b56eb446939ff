// SPDX-License-Identifier: GPL-2.0
/* The generic netlink family's operations, and who may call them. */
#include "base/compat.h"
#include "netlink/admin.h"
#include "netlink/app.h"
#include "netlink/config.h"
#include "netlink/events.h"
#include "netlink/family.h"
#include "netlink/path.h"
#include "netlink/policy.h"
#include "netlink/qp.h"
#include "netlink/show.h"

/* The spec has the longest name as a number. */
static_assert(IB_DEVICE_NAME_MAX - 1 == 63);

/* GENL_ADMIN_PERM would refuse without saying why. */
#define NEEDS_ADMIN 1

#define OP(command, ...)                                     \
	{                                                    \
		.cmd = SEQBALANCE_CMD_##command, __VA_ARGS__ \
	}
#define TAKES(name)                              \
	.policy = seqbalance_##name##_nl_policy, \
	.maxattr = ARRAY_SIZE(seqbalance_##name##_nl_policy) - 1
#define CHANGES(handler, name) \
	.doit = handler, TAKES(name), .internal_flags = NEEDS_ADMIN

static const struct genl_ops operations[] = {
	OP(CONFIG_GET, .doit = sb_netlink_config_get,
	   .dumpit = sb_netlink_config_dump),
	OP(CONFIG_SET, CHANGES(sb_netlink_config_set, config_set)),
	OP(STATS_GET, .doit = sb_netlink_stats_get),
	OP(DEV_GET, .dumpit = sb_netlink_device_dump),
	OP(PEER_GET, .dumpit = sb_netlink_peer_dump),
	OP(QP_GET, .doit = sb_netlink_qp_get, .dumpit = sb_netlink_qp_dump,
	   TAKES(qp_get)),
	OP(QP_MOVE, .doit = sb_netlink_qp_move, TAKES(qp_move)),
	OP(QP_PIN, CHANGES(sb_netlink_qp_order, qp_pin)),
	OP(QP_UNPIN, CHANGES(sb_netlink_qp_order, qp_unpin)),
	OP(EVENT_GET, .doit = sb_netlink_event_get,
	   .dumpit = sb_netlink_event_dump, TAKES(event_get)),
	OP(QP_SET, CHANGES(sb_netlink_qp_order, qp_set)),
	OP(APP_SET, .doit = sb_netlink_app_set, TAKES(app_set)),
	/* It takes a mutex that pairing needs. A dump has no pre_doit to say why not. */
	OP(ADMIN_GET, .dumpit = sb_netlink_admin_dump,
	   .flags = GENL_ADMIN_PERM),
	OP(PATH_PROBE, CHANGES(sb_netlink_path_probe, path_probe)),
	OP(PATH_SET, CHANGES(sb_netlink_path_set, path_set)),
	OP(APP_RELAY, .doit = sb_netlink_app_relay, TAKES(app_relay)),
};

static const struct genl_multicast_group groups[] = {
	{ .name = SEQBALANCE_MCGRP_EVENTS },
};

static int check_permission(const sb_genl_op *op, struct sk_buff *skb,
			    struct genl_info *info)
{
	if (op->internal_flags != NEEDS_ADMIN)
		return 0;
	if (!netlink_capable(skb, CAP_NET_ADMIN))
		GENL_SET_ERR_MSG(info,
				 "changing SeqBalance needs CAP_NET_ADMIN");
	else if (op->cmd == SEQBALANCE_CMD_CONFIG_SET &&
		 !net_eq(genl_info_net(info), &init_net))
		GENL_SET_ERR_MSG(info, SB_HOST_ONLY);
	else
		return 0;
	return -EPERM;
}

int sb_netlink_init(void)
{
	sb_family.pre_doit = check_permission;
	sb_family.ops = operations;
	sb_family.n_ops = ARRAY_SIZE(operations);
	sb_family.mcgrps = groups;
	sb_family.n_mcgrps = ARRAY_SIZE(groups);
	sb_netlink_describe_ranges();
	sb_events_listen(sb_netlink_event_notify);
	sb_probe_listen(sb_netlink_path_echo);
	return genl_register_family(&sb_family);
}

void sb_netlink_exit(void)
{
	genl_unregister_family(&sb_family);
	sb_events_forget();
}
