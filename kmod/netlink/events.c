// SPDX-License-Identifier: GPL-2.0
/* Events as netlink messages. */
#include "netlink/events.h"

#define EVENT_MESSAGE_SIZE 320

static bool seen_from(const struct sb_event_record *event,
		      const struct net *net)
{
	return event->net == net->net_cookie ||
	       event->owner.net == net->net_cookie;
}

static int put_event(struct sk_buff *skb, void *object)
{
	const struct sb_netlink_view *view = object;
	const struct sb_event_record *event = view->object;

	if (view->request && !seen_from(event, sb_netlink_reader(view)))
		return SB_NETLINK_SKIP;
	if (nla_put_u32(skb, SEQBALANCE_A_QP_EVENT_TYPE, event->what.type) ||
	    nla_put_u64_64bit(skb, SEQBALANCE_A_QP_EVENT_ID, event->id,
			      SEQBALANCE_A_QP_PAD) ||
	    nla_put_u64_64bit(skb, SEQBALANCE_A_QP_EVENT_TIME_NS,
			      event->time_ns, SEQBALANCE_A_QP_PAD) ||
	    nla_put_string(skb, SEQBALANCE_A_QP_DEV_NAME, event->device) ||
	    (event->lqpn &&
	     nla_put_u32(skb, SEQBALANCE_A_QP_LQPN, event->lqpn)) ||
	    nla_put_u32(skb, SEQBALANCE_A_QP_RQPN, event->rqpn) ||
	    sb_netlink_put_address(skb, SEQBALANCE_A_QP_SRC, &event->src) ||
	    sb_netlink_put_address(skb, SEQBALANCE_A_QP_DST, &event->dst) ||
	    sb_netlink_put_owner(skb, &event->owner, view->request) ||
	    nla_put_u32(skb, SEQBALANCE_A_QP_OLD_SPORT, event->what.old_port) ||
	    nla_put_u32(skb, SEQBALANCE_A_QP_SPORT, event->what.port) ||
	    (event->what.responses &&
	     nla_put_flag(skb, SEQBALANCE_A_QP_RESPONSES)) ||
	    nla_put_u32(skb, SEQBALANCE_A_QP_REASON, event->what.reason))
		return -EMSGSIZE;
	return 0;
}

static void notify(struct net *net, struct sb_event_record *event)
{
	struct sk_buff *skb;

	if (!genl_has_listeners(&sb_family, net, 0))
		return;
	skb = sb_netlink_build(SEQBALANCE_CMD_EVENT_NTF, EVENT_MESSAGE_SIZE,
			       put_event,
			       &(struct sb_netlink_view){ .object = event });
	if (skb)
		genlmsg_multicast_netns(&sb_family, net, skb, 0, 0, GFP_ATOMIC);
	else
		genl_set_err(&sb_family, net, 0, 0, -ENOBUFS);
}

/* Needs RCU. The initial namespace comes first, and is usually the only one. */
void sb_netlink_event_notify(struct sb_event_record *event)
{
	int left = 1 + (event->owner.net && event->owner.net != event->net);
	struct net *net;

	for_each_net_rcu(net) {
		if (!seen_from(event, net))
			continue;
		notify(net, event);
		if (!--left)
			break;
	}
}

int sb_netlink_event_get(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *attr = info->attrs[SEQBALANCE_A_QP_EVENT_ID];
	u64 id = attr ? nla_get_u64(attr) : 0;
	struct sb_event_record event;
	int err = -ENOENT;

	if (sb_events_find(id, &event) &&
	    seen_from(&event, genl_info_net(info)))
		err = sb_netlink_reply(info, put_event,
				       &(struct sb_netlink_view){ skb,
								  &event });
	else
		GENL_SET_ERR_MSG(info, "event_id names no recent event");
	put_pid(event.owner.pid);
	return err;
}

int sb_netlink_event_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct sb_netlink_view view = { .request = cb->skb };
	struct sb_event_cursor *cursor = (void *)cb->ctx;
	struct sb_event_record *event;
	int err = 0;

	do {
		spin_lock_bh(&sb_events_lock);
		event = sb_events_next(cursor);
		view.object = event;
		if (event)
			err = sb_netlink_dump_one(skb, cb, put_event, &view);
		if (event && !err)
			cursor->sent = event->id;
		spin_unlock_bh(&sb_events_lock);
	} while (event && !err);
	return skb->len ?: err;
}
