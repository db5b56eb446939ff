// SPDX-License-Identifier: GPL-2.0
/* The netlink requests that an application makes for its own QP. */
#include "netlink/app.h"
#include "netlink/config.h"
#include "netlink/qp.h"
#include "tables/app.h"
#include "tables/pairing.h"
#include "tx/hold.h"
#include "tx/orders.h"
#include "tx/relay.h"

#define GIVEN(info, name) ((info)->attrs[SEQBALANCE_A_QP_##name])

/* What comes of a policy. */
struct grant {
	struct sb_config config;
	struct sb_origin origin;
};

static int parse_settings(const struct nlattr *nest, struct sb_patch *patch,
			  struct netlink_ext_ack *extack)
{
	int err = nest ? sb_netlink_parse_settings(nest, patch, extack) : 0;

	if (err || !(patch->mask & ~SB_APP_SETTINGS))
		return err;
	NL_SET_ERR_MSG_ATTR(extack, nest,
			    "only the administrator may set one of these");
	return -EINVAL;
}

static int parse(struct genl_info *info, struct sb_app_policy *policy)
{
	struct netlink_ext_ack *extack = info->extack;
	int err;

	if (!GIVEN(info, DST) || !GIVEN(info, RQPN)) {
		GENL_SET_ERR_MSG(info, "a policy needs dst and rqpn");
		return -EINVAL;
	}
	policy->qpn = nla_get_u32(GIVEN(info, LQPN));
	policy->key.remote_qpn = nla_get_u32(GIVEN(info, RQPN));
	policy->lane_of = sb_netlink_number(GIVEN(info, LANE_OF));
	err = sb_netlink_check_dscp(GIVEN(info, DSCP), extack);
	if (!err)
		err = sb_netlink_parse_address(GIVEN(info, DST),
					       &policy->key.remote, extack);
	if (!err)
		err = sb_netlink_parse_port(GIVEN(info, SPORT), &policy->pin,
					    extack);
	if (err)
		return err;
	return parse_settings(GIVEN(info, SETTINGS), &policy->patch, extack);
}

static int identify(struct sb_device *device, struct sb_app_policy *policy,
		    struct sb_owner *owner, struct sk_buff *skb,
		    struct genl_info *info)
{
	struct sb_app_policy *old = xa_load(&device->policies, policy->qpn);
	struct ib_qp_attr attr = {};
	int err;

	err = sb_netlink_query_qp(device, &attr, owner, info) ?:
		      sb_netlink_check_owner(owner, skb, info);
	if (err)
		return err;
	/* The new policy would not match the QP's socket, and the old be lost. */
	if (old && old->owner == owner->pid &&
	    !uid_eq(old->key.uid, owner->uid)) {
		GENL_SET_ERR_MSG(info,
				 "the QP's owner has changed its user ID");
		return -EPERM;
	}
	if (attr.qp_state >= IB_QPS_RTR &&
	    (attr.dest_qp_num != policy->key.remote_qpn ||
	     !sb_verbs_leads_to(&attr, &policy->key.remote))) {
		GENL_SET_ERR_MSG(info, "the QP is connected to another");
		return -EINVAL;
	}

	policy->key.device_index = device->index;
	policy->key.uid = owner->uid;
	policy->owner = owner->pid;
	atomic_set(&policy->unused, attr.qp_state < IB_QPS_RTR);
	return 0;
}

/* The administrator may have given this very QP settings, or a pin. */
static void read_grant(const struct sb_qp *qp, struct grant *grant)
{
	sb_app_resolve(qp, &grant->config, &grant->origin);
	if (sb_qp_steering(qp)->pinned_port != grant->config.pin)
		grant->config.pin = 0;
}

/* Have a QP that already runs take its new policy, and amend `grant`. */
static void announce(const struct sb_device *device,
		     const struct sb_app_policy *policy, struct grant *grant)
{
	const struct sb_app_key *key = &policy->key;
	struct sb_peer *peer;
	struct sb_step step;
	unsigned long id;
	struct sb_qp *qp;

	rcu_read_lock();
	xa_for_each(&sb_peers, id, peer) {
		if (peer->device != device ||
		    !ipv6_addr_equal(&peer->key.remote, &key->remote))
			continue;
		qp = sb_qp_by_verbs(peer, policy->qpn, key->remote_qpn);
		if (!qp)
			continue;
		sb_hold_begin(qp, &step);
		sb_orders_load(qp, &step);
		read_grant(qp, grant);
		sb_hold_end(qp, &step);
		/* That makes its group. */
		if (policy->lane_of)
			sb_pairing_request(&peer->key, NULL, policy->qpn,
					   (struct sb_pairing_news){});
	}
	rcu_read_unlock();
}

static int give(struct sb_device *device, const struct sb_app_policy *policy,
		struct grant *grant, struct genl_info *info)
{
	int err;

	sb_config_get(&grant->config, device, &policy->key.remote,
		      sb_netlink_number(GIVEN(info, DSCP)) << 2,
		      &grant->origin);
	sb_app_apply(policy, &grant->config, &grant->origin);
	err = sb_app_set(device, policy);
	if (err)
		GENL_SET_ERR_MSG(info, "there is no room for another policy");
	else
		announce(device, policy, grant);
	return err;
}

static int put_grant(struct sk_buff *skb, void *object)
{
	const struct grant *grant = object;

	if (grant->config.pin &&
	    nla_put_u32(skb, SEQBALANCE_A_QP_SPORT, grant->config.pin))
		return -EMSGSIZE;
	return sb_netlink_put_resolved(skb, &grant->config, &grant->origin);
}

int sb_netlink_app_set(struct sk_buff *skb, struct genl_info *info)
{
	struct sb_app_policy policy = {};
	struct sb_owner owner = {};
	struct sb_device *device;
	struct grant grant;
	int err;

	mutex_lock(&sb_app_mutex);
	device = sb_netlink_find_device(info);
	err = PTR_ERR_OR_ZERO(device) ?: parse(info, &policy);
	if (!err)
		err = identify(device, &policy, &owner, skb, info);
	if (!err)
		err = give(device, &policy, &grant, info);
	mutex_unlock(&sb_app_mutex);
	put_pid(owner.pid);
	return err ?: sb_netlink_reply(info, put_grant, &grant);
}

/* Both ends, from the QP and not from the caller. */
static int relay_ends(struct sk_buff *skb, struct genl_info *info,
		      struct sb_relay_ends *ends)
{
	struct sb_device *device = sb_netlink_find_device(info);
	struct ib_qp_attr attr = {};
	struct sb_owner owner = {};
	int err;

	err = PTR_ERR_OR_ZERO(device)				       ?:
		      sb_netlink_query_qp(device, &attr, &owner, info) ?:
		      sb_netlink_check_owner(&owner, skb, info);
	put_pid(owner.pid);
	if (err)
		return err;
	ends->uid = owner.uid;
	ends->device_index = device->index;
	ends->qpn = nla_get_u32(GIVEN(info, LQPN));
	ends->port = sb_netlink_number(GIVEN(info, PORT));
	ends->peer_port = sb_netlink_number(GIVEN(info, PEER_PORT));
	if (sb_relay_address(device, &attr, ends))
		return 0;
	GENL_SET_ERR_MSG(info, "no relay for this QP or these ports");
	return -EINVAL;
}

static int put_datagram(struct sk_buff *skb, void *object)
{
	const struct kvec *datagram = object;

	return datagram->iov_len ?
		       nla_put(skb, SEQBALANCE_A_QP_DATAGRAM, datagram->iov_len,
			       datagram->iov_base) :
		       0;
}

int sb_netlink_app_relay(struct sk_buff *skb, struct genl_info *info)
{
	struct nlattr *given = GIVEN(info, DATAGRAM);
	u8 bytes[SB_RELAY_MAX_BYTES];
	struct kvec in = { bytes, sizeof(bytes) }, out = {};
	struct sb_relay_ends ends = {};
	int err;

	if (given && nla_len(given) > SB_RELAY_MAX_BYTES) {
		NL_SET_ERR_MSG_ATTR(info->extack, given,
				    "the datagram is too long");
		return -EMSGSIZE;
	}
	if (given) {
		out = (struct kvec){ nla_data(given), nla_len(given) };
		in.iov_len = 0;
	}
	mutex_lock(&sb_app_mutex);
	err = relay_ends(skb, info, &ends);
	if (!err) {
		err = sb_relay_exchange(&ends, &out, &in);
		if (err)
			GENL_SET_ERR_MSG(info,
					 "cannot open a socket for the relay");
	}
	mutex_unlock(&sb_app_mutex);
	return err ?: sb_netlink_reply(info, put_datagram, &in);
}
