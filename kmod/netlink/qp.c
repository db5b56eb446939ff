// SPDX-License-Identifier: GPL-2.0
/* Netlink requests that name one QP. */
#include "netlink/config.h"
#include "netlink/qp.h"
#include "netlink/show.h"
#include "tables/devices.h"
#include "tx/hold.h"

/* Call under RCU or sb_app_mutex. */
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
		if (!nla_strcmp(name, device->name))
			return device;
	NL_SET_ERR_MSG_ATTR(info->extack, name, "no such rxe device");
	return ERR_PTR(-ENODEV);
}

/* Call under RCU. */
static struct sb_qp *find_qp(struct genl_info *info)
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
		if (qp)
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
	view.object = find_qp(info);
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

/* Takes `*settings`, which may be NULL, and leaves there what is to be freed. */
static void give_settings(struct sb_qp *qp, struct sb_patch **settings)
{
	struct sb_step step;

	sb_hold_begin(qp, &step);
	if (*settings && qp->own_settings)
		sb_patch_merge(*settings, qp->own_settings);
	else
		swap(qp->own_settings, *settings);
	sb_hold_load_config(qp, &step);
	sb_hold_end(qp, &step);
}

int sb_netlink_qp_set(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *nest = info->attrs[SEQBALANCE_A_QP_SETTINGS];
	struct sb_patch *settings = NULL;
	struct sb_qp *qp;
	int err = 0;

	if (nest) {
		settings = kzalloc(sizeof(*settings), GFP_KERNEL);
		if (!settings)
			return -ENOMEM;
		err = sb_netlink_parse_settings(nest, settings, info->extack);
	}
	if (!err) {
		rcu_read_lock();
		qp = find_qp(info);
		err = PTR_ERR_OR_ZERO(qp);
		if (!err)
			give_settings(qp, &settings);
		rcu_read_unlock();
	}
	kfree(settings);
	return err;
}

static int steer(struct sb_qp *qp, u16 port, struct genl_info *info,
		 struct sb_step *step)
{
	const struct sb_steering *steering = sb_qp_steering(qp);
	bool pin = info->genlhdr->cmd == SEQBALANCE_CMD_QP_PIN;

	if (info->genlhdr->cmd == SEQBALANCE_CMD_QP_UNPIN) {
		sb_steering_unpin(&qp->requests.gate.steering);
		sb_steering_unpin(&qp->responses.fence.steering);
		qp->config.pinned_by_admin = false;
		sb_hold_load_config(qp, step);
		return 0;
	}
	if (!sb_step_balancing(step)) {
		GENL_SET_ERR_MSG(info, "the QP's mode is not balance");
		return -EBUSY;
	}
	if (!pin && steering->pinned_port) {
		GENL_SET_ERR_MSG(info, "the QP is pinned; unpin it first");
		return -EBUSY;
	}

	if (!port && pin) {
		port = steering->port;
	} else if (!port) {
		port = sb_paths_random_port(step, steering->port);
		if (port == steering->port) {
			GENL_SET_ERR_MSG(info,
					 "the port range has no other port");
			return -ERANGE;
		}
	}
	qp->config.pinned_by_admin = pin;
	sb_requests_order_move(&qp->requests, port, pin, step);
	if (qp->responses.carries_data || !qp->requests.gate.order.started ||
	    qp->responses.fence.steering.pinned_port)
		sb_responses_order_move(&qp->responses, port, pin, step);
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

/* Move, pin and unpin. */
int sb_netlink_qp_steer(struct sk_buff *skb, struct genl_info *info)
{
	bool admin = netlink_capable(skb, CAP_NET_ADMIN);
	struct sb_step step;
	struct sb_qp *qp;
	u16 port = 0;
	int err = 0;

	if (info->genlhdr->cmd != SEQBALANCE_CMD_QP_UNPIN)
		err = sb_netlink_parse_port(info->attrs[SEQBALANCE_A_QP_SPORT],
					    &port, info->extack);
	if (err)
		return err;

	rcu_read_lock();
	qp = find_qp(info);
	err = PTR_ERR_OR_ZERO(qp) ?: check_owner(qp, skb, info);
	if (!err) {
		sb_hold_begin(qp, &step);
		if (!admin)
			err = check_owners_move(qp, port, info, &step);
		if (!err)
			err = steer(qp, port, info, &step);
		sb_hold_end(qp, &step);
	}
	rcu_read_unlock();
	return err;
}
