// SPDX-License-Identifier: GPL-2.0
/* The administrator's settings and pins for QPs and processes. */
#include "netlink/admin.h"
#include "netlink/config.h"
#include "netlink/qp.h"
#include "tables/devices.h"
#include "tables/group.h"
#include "tx/hold.h"
#include "tx/orders.h"

#define GIVEN(info, name) ((info)->attrs[SEQBALANCE_A_QP_##name])

static struct sb_group *refuse(struct genl_info *info, const char *why, int err)
{
	info->extack->_msg = why;
	return ERR_PTR(err);
}

static struct sb_group *find_process(struct genl_info *info)
{
	struct sb_group *group;
	struct pid *pid;

	if (GIVEN(info, DEV_NAME) || GIVEN(info, LQPN))
		return refuse(info, "give a pid or a QP, not both", -EINVAL);
	if (!net_eq(genl_info_net(info), &init_net))
		return refuse(info, SB_HOST_ONLY, -EPERM);
	pid = find_get_pid(nla_get_u32(GIVEN(info, PID)));
	group = sb_group_get_process(pid);
	put_pid(pid);
	return group ?:
		       refuse(info, "there is no process with this pid",
			      -ESRCH);
}

static struct sb_group *find_qp(struct genl_info *info)
{
	struct sb_device *device = sb_netlink_find_device(info);
	struct sb_group *group = NULL;
	struct ib_qp_attr attr = {};
	struct sb_owner owner = {};
	int err;

	if (IS_ERR(device))
		return ERR_CAST(device);
	/* A container's root must not lift what the host's has imposed. */
	if (!sb_device_lives_in(device, genl_info_net(info)))
		return refuse(info, SB_HOST_ONLY, -EPERM);
	err = sb_netlink_query_qp(device, &attr, &owner, info);
	if (!err)
		group = sb_group_get_qp(device, nla_get_u32(GIVEN(info, LQPN)),
					owner.pid);
	put_pid(owner.pid);
	return err   ? ERR_PTR(err) :
	       group ?:
		       refuse(info, "out of memory", -ENOMEM);
}

static int pin(struct sb_qp *qp, u16 *port, struct genl_info *info,
	       struct sb_step *step)
{
	if (!sb_step_balancing(step)) {
		GENL_SET_ERR_MSG(info, "the QP's mode is not balance");
		return -EBUSY;
	}
	*port = *port ?: sb_qp_steering(qp)->port;
	sb_orders_move(qp, *port, true, step);
	return 0;
}

static void unpin(struct sb_qp *qp, struct sb_step *step)
{
	sb_steering_unpin(&qp->requests.gate.steering);
	sb_steering_unpin(&qp->responses.fence.steering);
	qp->config.pinned_by_admin = false;
	sb_orders_load(qp, step);
}

/* A QP that we do not track yet takes its pin when it is paired. */
static int steer(struct genl_info *info, u16 *port)
{
	bool pins = info->genlhdr->cmd == SEQBALANCE_CMD_QP_PIN;
	struct sb_step step;
	struct sb_qp *qp;
	int err;

	err = sb_netlink_parse_port(pins ? GIVEN(info, SPORT) : NULL, port,
				    info->extack);
	if (err)
		return err;
	rcu_read_lock();
	qp = sb_netlink_find_qp(info);
	if (!IS_ERR(qp)) {
		sb_hold_begin(qp, &step);
		if (pins)
			err = pin(qp, port, info, &step);
		else
			unpin(qp, &step);
		sb_hold_end(qp, &step);
	} else if (pins && !*port) {
		err = PTR_ERR(qp);
	} else {
		*info->extack = (struct netlink_ext_ack){};
	}
	rcu_read_unlock();
	return err;
}

static int amend(struct sb_group *group, struct genl_info *info)
{
	struct sb_orders orders = sb_group_orders(group);
	int err = 0;

	if (info->genlhdr->cmd != SEQBALANCE_CMD_QP_SET)
		err = steer(info, &orders.pin);
	else if (GIVEN(info, SETTINGS))
		err = sb_netlink_parse_settings(GIVEN(info, SETTINGS),
						&orders.settings, info->extack);
	else
		orders.settings.mask = 0;
	if (!err)
		sb_group_give(group, &orders);
	return err;
}

/* Set, pin and unpin. */
int sb_netlink_qp_order(struct sk_buff *skb, struct genl_info *info)
{
	bool process =
		info->genlhdr->cmd == SEQBALANCE_CMD_QP_SET && GIVEN(info, PID);
	struct sb_group *group;
	int err;

	mutex_lock(&sb_devices_mutex);
	group = process ? find_process(info) : find_qp(info);
	err = PTR_ERR_OR_ZERO(group) ?: amend(group, info);
	mutex_unlock(&sb_devices_mutex);
	return err;
}

/* A process has no device. */
struct entry {
	const struct sb_device *device;
	unsigned long number;
	struct sb_group *group;
};

static int put_entry(struct sk_buff *skb, void *object)
{
	const struct entry *entry = object;
	struct sb_orders orders = sb_group_orders(entry->group);
	pid_t pid = pid_vnr(entry->group->owner);

	if ((!orders.settings.mask && !orders.pin) ||
	    (entry->group->owner && !pid))
		return SB_NETLINK_SKIP;
	if ((entry->device &&
	     (nla_put_string(skb, SEQBALANCE_A_QP_DEV_NAME,
			     entry->device->name) ||
	      nla_put_u32(skb, SEQBALANCE_A_QP_LQPN, entry->number))) ||
	    (pid && nla_put_u32(skb, SEQBALANCE_A_QP_PID, pid)) ||
	    (orders.pin && nla_put_u32(skb, SEQBALANCE_A_QP_SPORT, orders.pin)))
		return -EMSGSIZE;
	return sb_netlink_put_settings(skb, SEQBALANCE_A_QP_SETTINGS,
				       &orders.settings.values,
				       orders.settings.mask);
}

static int dump_groups(struct sk_buff *skb, struct netlink_callback *cb,
		       struct sb_device *device, long *next)
{
	struct xarray *groups = device ? &device->groups : &sb_processes;
	struct entry entry = { .device = device };
	int err;

	xa_for_each_start(groups, entry.number, entry.group, *next) {
		err = sb_netlink_dump_one(skb, cb, put_entry, &entry);
		if (err)
			return err;
		*next = entry.number + 1;
	}
	return 0;
}

int sb_netlink_admin_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	long *next_pid = &cb->args[0], *next_device = &cb->args[1],
	     *next_qpn = &cb->args[2];
	const struct net *net = sock_net(cb->skb->sk);
	struct sb_device *device;
	unsigned long index;
	int err = 0;

	mutex_lock(&sb_devices_mutex);
	if (net_eq(net, &init_net))
		err = dump_groups(skb, cb, NULL, next_pid);
	xa_for_each_start(&sb_devices, index, device, *next_device) {
		if (!err && sb_device_lives_in(device, net))
			err = dump_groups(skb, cb, device, next_qpn);
		if (err)
			break;
		*next_device = index + 1;
		*next_qpn = 0;
	}
	mutex_unlock(&sb_devices_mutex);
	return skb->len ?: err;
}
