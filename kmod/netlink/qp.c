// SPDX-License-Identifier: GPL-2.0
/* Finding the QP that a request names, and showing or moving it. */
#include "netlink/qp.h"
#include "netlink/show.h"
#include "tables/devices.h"
#include "tx/hold.h"
#include "tx/orders.h"

/* Call under RCU, sb_app_mutex or sb_devices_mutex. */
struct sb_device *sb_netlink_find_device(struct genl_info *info)
{
	const struct nlattr *name = info->attrs[SEQBALANCE_A_QP_DEV_NAME];
	struct sb_device *device;
	unsigned long id;

	if (!name || !info->attrs[SEQBALANCE_A_QP_LQPN]) {
		GENL_SET_ERR_MSG(info, "a QP is named by dev_name and lqpn");
		return ERR_PTR(-EINVAL);
	}
	xa_for_each(&sb_devices, id, device)
		if (!nla_strcmp(name, device->name) &&
		    sb_device_serves(device, genl_info_net(info)))
			return device;
	NL_SET_ERR_MSG_ATTR(info->extack, name, "no such rxe device");
	return ERR_PTR(-ENODEV);
}

/* As sb_verbs_query(), for the RC QP that the request names and may see. */
int sb_netlink_query_qp(struct sb_device *device, struct ib_qp_attr *attr,
			struct sb_owner *owner, struct genl_info *info)
{
	const struct nlattr *lqpn = info->attrs[SEQBALANCE_A_QP_LQPN];
	const struct net *net = genl_info_net(info);

	if (!sb_verbs_query(device, nla_get_u32(lqpn), attr, owner) &&
	    (owner->net == net->net_cookie || sb_device_lives_in(device, net)))
		return 0;
	NL_SET_ERR_MSG_ATTR(info->extack, lqpn,
			    "there is no RC QP with this number");
	return -ENOENT;
}

/* Call under RCU. */
struct sb_qp *sb_netlink_find_qp(struct genl_info *info)
{
	const struct nlattr *lqpn = info->attrs[SEQBALANCE_A_QP_LQPN];
	struct sb_device *device = sb_netlink_find_device(info);
	struct sb_peer *peer;
	struct sb_qp *qp;
	unsigned long id;

	if (IS_ERR(device))
		return ERR_CAST(device);
	xa_for_each(&sb_peers, id, peer) {
		if (peer->device != device || !nla_get_u32(lqpn))
			continue;
		qp = sb_qp_by_local(peer, nla_get_u32(lqpn));
		if (qp && sb_qp_seen_from(qp, genl_info_net(info)))
			return qp;
	}
	NL_SET_ERR_MSG_ATTR(info->extack, lqpn,
			    "no RC QP with this number has exchanged packets");
	return ERR_PTR(-ENOENT);
}

static int put_named_qp(struct sk_buff *skb, void *object)
{
	const struct sb_netlink_view *asked = object;
	struct sb_netlink_view view = { .request = asked->request };
	struct genl_info *info = asked->object;
	int result;

	rcu_read_lock();
	view.object = sb_netlink_find_qp(info);
	result = PTR_ERR_OR_ZERO(view.object) ?: sb_netlink_put_qp(skb, &view);
	rcu_read_unlock();
	if (result != SB_NETLINK_SKIP)
		return result;
	GENL_SET_ERR_MSG(info, "the QP has just been destroyed");
	return -ENOENT;
}

int sb_netlink_qp_get(struct sk_buff *skb, struct genl_info *info)
{
	return sb_netlink_reply(info, put_named_qp,
				&(struct sb_netlink_view){ skb, info });
}

static int move(struct sb_qp *qp, u16 port, struct genl_info *info,
		struct sb_step *step)
{
	const struct sb_steering *steering = sb_qp_steering(qp);

	if (!sb_step_balancing(step)) {
		GENL_SET_ERR_MSG(info, "the QP's mode is not balance");
		return -EBUSY;
	}
	if (steering->pinned_port) {
		GENL_SET_ERR_MSG(info, "the QP is pinned; unpin it first");
		return -EBUSY;
	}
	if (!port) {
		port = sb_paths_random_port(step, steering->port);
		if (port == steering->port) {
			GENL_SET_ERR_MSG(info,
					 "the port range has no other port");
			return -ERANGE;
		}
	}
	sb_orders_move(qp, port, false, step);
	return 0;
}

/* Without privilege, only one's own QP may be moved, and within its range. */
static int check_owners_move(const struct sb_qp *qp, u16 port,
			     struct genl_info *info, const struct sb_step *step)
{
	if (!qp->config.app_policy) {
		GENL_SET_ERR_MSG(info, "app_policy is off");
		return -EPERM;
	}
	if (port && !sb_paths_in_range(step, port)) {
		GENL_SET_ERR_MSG(info, "the port is outside the QP's range");
		return -EPERM;
	}
	return 0;
}

static int check_owner(struct sb_qp *qp, struct sk_buff *skb,
		       struct genl_info *info)
{
	struct sb_owner owner;

	spin_lock_bh(&qp->lock);
	owner = qp->owner;
	spin_unlock_bh(&qp->lock);
	/* Pairing goes by packets, which others can imitate. The socket is sure. */
	if (!uid_eq(owner.uid, qp->sk->sk_uid))
		owner.pid = NULL;
	return sb_netlink_check_owner(&owner, skb, info);
}

int sb_netlink_qp_move(struct sk_buff *skb, struct genl_info *info)
{
	bool admin = netlink_capable(skb, CAP_NET_ADMIN);
	struct sb_step step;
	struct sb_qp *qp;
	u16 port;
	int err;

	err = sb_netlink_parse_port(info->attrs[SEQBALANCE_A_QP_SPORT], &port,
				    info->extack);
	if (err)
		return err;

	rcu_read_lock();
	qp = sb_netlink_find_qp(info);
	err = PTR_ERR_OR_ZERO(qp) ?: check_owner(qp, skb, info);
	if (!err) {
		sb_hold_begin(qp, &step);
		if (!admin || !sb_device_lives_in(sb_qp_peer(qp)->device,
						  genl_info_net(info)))
			err = check_owners_move(qp, port, info, &step);
		if (!err)
			err = move(qp, port, info, &step);
		sb_hold_end(qp, &step);
	}
	rcu_read_unlock();
	return err;
}
