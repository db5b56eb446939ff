// SPDX-License-Identifier: GPL-2.0
/* Counters, devices, peers and QPs as netlink messages. */
#include "netlink/config.h"
#include "netlink/show.h"
#include "tables/app.h"
#include "tables/devices.h"
#include "tables/path.h"
#include "tx/hold.h"
#include "tx/limits.h"

#define put_qp_u32(skb, name, value) \
	nla_put_u32(skb, SEQBALANCE_A_QP_##name, value)
#define put_qp_u64(skb, name, value)                          \
	nla_put_u64_64bit(skb, SEQBALANCE_A_QP_##name, value, \
			  SEQBALANCE_A_QP_PAD)

static u32 ms_since(u64 then, u64 now)
{
	return min_t(u64, div_u64(sb_excess(now, then), NSEC_PER_MSEC),
		     U32_MAX);
}

/* The host has the module's totals, and another namespace its devices'. */
static u64 total_for(const struct net *net, size_t index)
{
	struct sb_device *device;
	unsigned long id;
	u64 sum = 0;

	if (net_eq(net, &init_net))
		return sb_stats_sum(&sb_stats, index);
	rcu_read_lock();
	xa_for_each(&sb_devices, id, device)
		if (sb_device_serves(device, net))
			sum += sb_stats_sum(device->stats, index);
	rcu_read_unlock();
	return sum;
}

/* Those of `device`, or else of `net`. */
static int put_counters(struct sk_buff *skb, int type,
			const struct sb_device *device, const struct net *net)
{
	struct nlattr *nest;
	size_t i;

	for (i = 0; i < SB_COUNTER_COUNT; i++) {
		nest = nla_nest_start(skb, type);
		if (!nest ||
		    nla_put_string(skb, SEQBALANCE_A_COUNTER_NAME,
				   sb_counter_names[i]) ||
		    nla_put_u64_64bit(skb, SEQBALANCE_A_COUNTER_VALUE,
				      device ? sb_stats_sum(device->stats, i) :
					       total_for(net, i),
				      SEQBALANCE_A_COUNTER_PAD))
			return -EMSGSIZE;
		nla_nest_end(skb, nest);
	}
	return 0;
}

static int put_stats(struct sk_buff *skb, void *net)
{
	return put_counters(skb, SEQBALANCE_A_STATS_COUNTER, NULL, net);
}

int sb_netlink_stats_get(struct sk_buff *skb, struct genl_info *info)
{
	return sb_netlink_reply(info, put_stats, genl_info_net(info));
}

static int put_rxe_device(struct sk_buff *skb, void *view)
{
	struct sb_device *device = ((struct sb_netlink_view *)view)->object;
	struct sb_config config;

	if (!sb_device_serves(device, sb_netlink_reader(view)))
		return SB_NETLINK_SKIP;
	sb_config_get(&config, device, NULL, 0, NULL);
	if (nla_put_u32(skb, SEQBALANCE_A_DEV_INDEX, device->index) ||
	    nla_put_string(skb, SEQBALANCE_A_DEV_NAME, device->name) ||
	    sb_netlink_put_settings(skb, SEQBALANCE_A_DEV_SETTINGS, &config,
				    ~0UL) ||
	    nla_put_u32(skb, SEQBALANCE_A_DEV_QPS, atomic_read(&device->qps)) ||
	    nla_put_u32(skb, SEQBALANCE_A_DEV_PEERS,
			atomic_read(&device->peers)) ||
	    nla_put_u32(skb, SEQBALANCE_A_DEV_POLICIES,
			READ_ONCE(device->policy_count)))
		return -EMSGSIZE;
	return put_counters(skb, SEQBALANCE_A_DEV_COUNTER, device, NULL);
}

int sb_netlink_device_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	sb_netlink_dump_of(cb, READ_ONCE(sb_config_generation));
	return sb_netlink_dump_xarray(skb, cb, &sb_devices, put_rxe_device);
}

/* Call with the peer's lock held. */
static int put_path(struct sk_buff *skb, int type, const struct sb_peer *peer,
		    u16 port)
{
	struct sb_path_view path = sb_path_view(peer, port);
	struct nlattr *nest = nla_nest_start(skb, type);

	if (!nest || nla_put_u32(skb, SEQBALANCE_A_PATH_SPORT, port) ||
	    nla_put_u32(skb, SEQBALANCE_A_PATH_STATE, path.state) ||
	    nla_put_u32(skb, SEQBALANCE_A_PATH_MARKS, path.marks))
		return -EMSGSIZE;
	if (path.probed_at &&
	    (nla_put_u32(skb, SEQBALANCE_A_PATH_QUEUE_US,
			 path.queue_ns / SB_US) ||
	     nla_put_u32(skb, SEQBALANCE_A_PATH_DISTANCE_US,
			 path.distance_ns / SB_US) ||
	     nla_put_u32(skb, SEQBALANCE_A_PATH_AGE_MS,
			 ms_since(path.probed_at, ktime_get_ns()))))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int put_table(struct sk_buff *skb, const struct sb_peer *peer)
{
	const struct sb_paths *paths = &peer->paths;
	u64 heard_at =
		sb_max(READ_ONCE(paths->echoed_at), READ_ONCE(paths->cnp_at));
	size_t i;

	if (nla_put_u32(skb, SEQBALANCE_A_PEER_FEEDBACK,
			sb_path_feedback(paths)) ||
	    (heard_at && nla_put_u32(skb, SEQBALANCE_A_PEER_FEEDBACK_AGE_MS,
				     ms_since(heard_at, ktime_get_ns()))))
		return -EMSGSIZE;
	for (i = 0; i < SB_PATH_SLOTS; i++)
		if (peer->table[i].port && put_path(skb, SEQBALANCE_A_PEER_PATH,
						    peer, peer->table[i].port))
			return -EMSGSIZE;
	return 0;
}

static int put_peer(struct sk_buff *skb, void *view)
{
	struct sb_peer *peer = ((struct sb_netlink_view *)view)->object;
	u32 users = refcount_read(&peer->users);
	int err;

	if (!users || !net_eq(peer->key.net, sb_netlink_reader(view)))
		return SB_NETLINK_SKIP;
	if (nla_put_string(skb, SEQBALANCE_A_PEER_DEV_NAME,
			   peer->device->name) ||
	    sb_netlink_put_address(skb, SEQBALANCE_A_PEER_SRC,
				   &peer->key.local) ||
	    sb_netlink_put_address(skb, SEQBALANCE_A_PEER_DST,
				   &peer->key.remote) ||
	    nla_put_u32(skb, SEQBALANCE_A_PEER_IFINDEX, peer->key.ifindex) ||
	    nla_put_u32(skb, SEQBALANCE_A_PEER_QPS, users - 1))
		return -EMSGSIZE;

	spin_lock_bh(&peer->lock);
	err = put_table(skb, peer);
	spin_unlock_bh(&peer->lock);
	return err;
}

int sb_netlink_peer_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	return sb_netlink_dump_xarray(skb, cb, &sb_peers, put_peer);
}

static bool put_identity(struct sk_buff *skb, const struct sb_qp *qp)
{
	const struct sb_peer *peer = sb_qp_peer(qp);

	return nla_put_string(skb, SEQBALANCE_A_QP_DEV_NAME,
			      peer->device->name) ||
	       (qp->local.qpn && put_qp_u32(skb, LQPN, qp->local.qpn)) ||
	       put_qp_u32(skb, RQPN, qp->remote_qpn) ||
	       sb_netlink_put_address(skb, SEQBALANCE_A_QP_SRC,
				      &peer->key.local) ||
	       sb_netlink_put_address(skb, SEQBALANCE_A_QP_DST,
				      &peer->key.remote) ||
	       put_qp_u32(skb, DSCP, qp->tos >> 2);
}

static bool put_policy(struct sk_buff *skb, const struct sb_qp *qp)
{
	const struct sb_app_policy *policy = sb_app_policy_of(qp);
	u16 pin = sb_qp_steering(qp)->pinned_port;
	struct sb_origin origin;
	struct sb_config config;

	sb_app_resolve(qp, &config, &origin);
	return sb_netlink_put_resolved(skb, &config, &origin) ||
	       (pin && put_qp_u32(skb, PINNED_BY,
				  config.pinned_by_admin ?
					  SEQBALANCE_SOURCE_ADMIN :
					  SEQBALANCE_SOURCE_APPLICATION)) ||
	       (policy && policy->lane_of &&
		put_qp_u32(skb, LANE_OF, policy->lane_of));
}

static bool put_history(struct sk_buff *skb, const struct sb_qp *qp, u64 now)
{
	const struct sb_qp_history *history = &qp->history;

	return put_qp_u32(skb, REASON, history->reason) ||
	       (history->moves &&
		put_qp_u32(skb, MOVED_MS_AGO,
			   ms_since(history->moved_at, now))) ||
	       put_qp_u32(skb, MOVES, history->moves) ||
	       put_qp_u32(skb, CNPS, history->cnps) ||
	       put_qp_u32(skb, RETRANSMISSIONS, history->retransmissions) ||
	       (qp->requests.gate.order.started &&
		put_qp_u32(skb, LIMITED_BY, sb_limits_main(qp))) ||
	       put_qp_u32(skb, RATE_KBIT, history->meter.kbit_s) ||
	       put_qp_u64(skb, TX_PACKETS, history->packets) ||
	       put_qp_u64(skb, TX_BYTES, history->bytes);
}

static enum seqbalance_status status_of(const struct sb_qp *qp,
					const struct sb_step *step)
{
	enum seqbalance_status status;

	if (!qp->requests.gate.order.started &&
	    (qp->responses.carries_data ||
	     !sb_steering_free(&qp->responses.fence.steering)))
		return sb_choose_status(&qp->responses.chooser,
					&qp->responses.fence.steering, step);
	status = sb_requests_status(&qp->requests, qp->local.qpn, step);
	if (status != SEQBALANCE_STATUS_CLEAR &&
	    status != SEQBALANCE_STATUS_OWN_QUEUE)
		return status;
	/* Those speak only of the last round. */
	switch (sb_limits_main(qp)) {
	case SEQBALANCE_LIMIT_LOSS:
		return SEQBALANCE_STATUS_RECOVERING;
	case SEQBALANCE_LIMIT_PATH:
		return SEQBALANCE_STATUS_OWN_QUEUE;
	default:
		return status;
	}
}

static bool put_stream(struct sk_buff *skb, const struct sb_qp *qp,
		       const struct sb_step *step)
{
	const struct sb_requests *stream = &qp->requests;
	const struct sb_steering *steering = sb_qp_steering(qp);
	const struct sb_sense *sense = &stream->sense;
	u16 pending = sb_steering_pending(steering);

	return put_qp_u32(skb, SPORT, steering->port) ||
	       put_qp_u32(skb, RESPONSE_SPORT,
			  qp->responses.fence.steering.port) ||
	       put_qp_u32(skb, HOME_SPORT, steering->home_port) ||
	       (pending && put_qp_u32(skb, PENDING_SPORT, pending)) ||
	       (steering->pinned_port &&
		nla_put_flag(skb, SEQBALANCE_A_QP_PINNED)) ||
	       put_qp_u32(skb, STATUS, status_of(qp, step)) ||
	       (sense->rtt_ns &&
		put_qp_u32(skb, RTT_US, sense->rtt_ns / SB_US)) ||
	       (sense->min_rtt_ns &&
		put_qp_u32(skb, MIN_RTT_US, sense->min_rtt_ns / SB_US)) ||
	       (stream->window.size && sb_requests_windowed(stream, step) &&
		put_qp_u32(skb, WINDOW, stream->window.size)) ||
	       put_qp_u32(skb, HELD,
			  skb_queue_len(&qp->held_requests.packets) +
				  skb_queue_len(&qp->held_responses.packets));
}

static int put_own_path(struct sk_buff *skb, const struct sb_qp *qp)
{
	struct sb_peer *peer = sb_qp_peer(qp);
	int err;

	spin_lock_bh(&peer->lock);
	err = put_path(skb, SEQBALANCE_A_QP_PATH, peer,
		       sb_qp_steering(qp)->port);
	spin_unlock_bh(&peer->lock);
	return err;
}

/* Needs RCU. */
int sb_netlink_put_qp(struct sk_buff *skb, void *object)
{
	const struct sb_netlink_view *view = object;
	struct sb_qp *qp = view->object;
	struct sb_step step;
	int result = 0;

	if (!sb_qp_seen_from(qp, sb_netlink_reader(view)))
		return SB_NETLINK_SKIP;
	sb_hold_begin(qp, &step);
	sb_meter_update(&qp->history.meter);
	if (qp->retired || !sb_qp_alive(qp))
		result = SB_NETLINK_SKIP;
	else if (put_identity(skb, qp) ||
		 sb_netlink_put_owner(skb, &qp->owner, view->request) ||
		 put_policy(skb, qp) || put_history(skb, qp, step.now) ||
		 put_stream(skb, qp, &step) || put_own_path(skb, qp))
		result = -EMSGSIZE;
	sb_hold_end(qp, &step);
	return result;
}

int sb_netlink_qp_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	return sb_netlink_dump_xarray(skb, cb, &sb_qps, sb_netlink_put_qp);
}
