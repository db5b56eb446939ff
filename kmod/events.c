// SPDX-License-Identifier: GPL-2.0
/* Telling the world what a step has done: counters, traces, history, netlink. */
#include "events.h"
#include "netlink.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

#define HISTORY_LEN 4096
#define OLD_FAULTS_LEN 1024
#define DEAD_PATH_FORMAT \
	"seqbalance: %s: dead path: udp src %pISc sport %u dst %pISc dport %u; moved to sport %u\n"

/* It outlives the QP and the device, and holds a reference to `owner.pid`. */
struct event {
	u64 id;
	u64 time_ns;
	struct in6_addr src;
	struct in6_addr dst;
	u32 lqpn;
	u32 rqpn;
	struct sb_owner owner;
	struct sb_event what;
	char device[IB_DEVICE_NAME_MAX];
};

/* Guards all below. Only moves take it, and never with a QP's lock held. */
static DEFINE_SPINLOCK(history_lock);
static struct event history[HISTORY_LEN];
static u64 last_id;
/* Any user can flush `history` with moves. The faults that leave it go here. */
static struct event old_faults[OLD_FAULTS_LEN];
static u64 old_fault_count;

static int put_event(struct sk_buff *skb, void *object)
{
	const struct sb_netlink_view *view = object;
	const struct event *event = view->object;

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

static bool is_routine(const struct sb_event *event)
{
	return event->reason == SEQBALANCE_REASON_CNP ||
	       event->reason == SEQBALANCE_REASON_DELAY ||
	       event->reason == SEQBALANCE_REASON_MANUAL ||
	       event->reason == SEQBALANCE_REASON_RESTORE;
}

static void remember(const struct event *event)
{
	struct event *slot = &history[event->id % HISTORY_LEN];

	if (slot->id && !is_routine(&slot->what)) {
		swap(*slot, old_faults[old_fault_count % OLD_FAULTS_LEN]);
		old_fault_count++;
	}
	put_pid(slot->owner.pid);
	*slot = *event;
}

static void publish(struct sb_qp *qp, const struct sb_event *what)
{
	const struct sb_peer *peer = sb_qp_peer(qp);
	struct event event = {
		.time_ns = ktime_get_real_ns(),
		.src = peer->key.local,
		.dst = peer->key.remote,
		.lqpn = READ_ONCE(qp->local.qpn),
		.rqpn = qp->remote_qpn,
		.what = *what,
	};

	spin_lock_bh(&qp->lock);
	event.owner = qp->owner;
	get_pid(event.owner.pid);
	spin_unlock_bh(&qp->lock);
	strscpy(event.device, peer->device->name, sizeof(event.device));

	/* Sent under the lock, so that listeners get the ids in order. */
	spin_lock_bh(&history_lock);
	event.id = ++last_id;
	remember(&event);
	sb_netlink_notify(SEQBALANCE_CMD_EVENT_NTF, put_event,
			  &(struct sb_netlink_view){ .object = &event });
	spin_unlock_bh(&history_lock);
}

static void count_move(struct sb_device *device, const struct sb_event *event)
{
	if (event->type == SEQBALANCE_EVENT_TYPE_MOVED_IDLE)
		sb_count(device, moves_idle);
	else if (event->type == SEQBALANCE_EVENT_TYPE_MOVED_DRAINED)
		sb_count(device, moves_drained);
	else
		sb_count(device, moves_forced);

	if (event->reason == SEQBALANCE_REASON_CNP)
		sb_count(device, moves_for_cnp);
	else if (event->reason == SEQBALANCE_REASON_DELAY)
		sb_count(device, moves_for_delay);
	else if (event->reason == SEQBALANCE_REASON_MANUAL)
		sb_count(device, moves_for_manual);
	else if (event->reason == SEQBALANCE_REASON_RESTORE)
		sb_count(device, moves_for_restore);
	else
		sb_count(device, moves_for_dead_path);
}

/* Escaping must not hide the fault from those who can repair it. */
static void log_dead_path(const struct sb_qp *qp, const struct sb_event *event)
{
	const struct sb_peer *peer = sb_qp_peer(qp);
	struct sockaddr_storage src, dst;

	sb_peer_addresses(peer, &src, &dst);
	pr_warn_ratelimited(DEAD_PATH_FORMAT, peer->device->name, &src,
			    event->old_port, &dst, SB_ROCE_PORT, event->port);
}

/* Call under RCU, once the step's locks have been dropped. */
void sb_events_report(struct sb_qp *qp, const struct sb_step *step)
{
	struct sb_device *device = sb_qp_peer(qp)->device;
	const struct sb_event *event;

	if (step->outcomes & SB_MOVE_SUPPRESSED)
		sb_count(device, moves_suppressed);
	if (step->outcomes & SB_MOVE_OBSERVED)
		sb_count(device, moves_observed);
	if (step->outcomes & SB_HOLD_EXPIRED)
		sb_count(device, holds_expired);
	if (step->outcomes & SB_HOLD_OVERFLOWED)
		sb_count(device, holds_overflowed);

	for (event = step->events; event < step->events + step->event_count;
	     event++) {
		if (sb_event_is_move(event))
			count_move(device, event);
		else if (event->type == SEQBALANCE_EVENT_TYPE_MOVE_ABORTED)
			sb_count(device, moves_aborted);
		if (event->reason == SEQBALANCE_REASON_DEAD_PATH)
			log_dead_path(qp, event);
		trace_seqbalance_move(qp, event);
		publish(qp, event);
	}
}

int sb_events_get(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *attr = info->attrs[SEQBALANCE_A_QP_EVENT_ID];
	u64 id = attr ? nla_get_u64(attr) : 0;
	struct event event;
	int err = -ENOENT;

	spin_lock_bh(&history_lock);
	event = history[id % HISTORY_LEN];
	get_pid(event.owner.pid);
	spin_unlock_bh(&history_lock);
	if (id && event.id == id)
		err = sb_netlink_reply(info, put_event,
				       &(struct sb_netlink_view){ skb,
								  &event });
	else
		GENL_SET_ERR_MSG(info, "event_id names no recent event");
	put_pid(event.owner.pid);
	return err;
}

/* `sent` and `last` are IDs, and `fault` counts as old_fault_count does. */
struct cursor {
	u64 sent;
	u64 last;
	u64 fault;
};

/* The oldest event that is still to be sent, or NULL. */
static struct event *next_event(struct cursor *cursor)
{
	struct event *event;
	u64 id;

	/* Events that come later are left out, or it might never end. */
	cursor->last = cursor->last ?: last_id;
	cursor->fault =
		max(cursor->fault, sb_excess(old_fault_count, OLD_FAULTS_LEN));
	for (; cursor->fault < old_fault_count; cursor->fault++) {
		event = &old_faults[cursor->fault % OLD_FAULTS_LEN];
		if (event->id > cursor->sent)
			return event->id <= cursor->last ? event : NULL;
	}
	id = max(cursor->sent, sb_excess(last_id, HISTORY_LEN)) + 1;
	return id <= cursor->last ? &history[id % HISTORY_LEN] : NULL;
}

int sb_events_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct sb_netlink_view view = { .request = cb->skb };
	struct cursor *cursor = (void *)cb->ctx;
	struct event *event;
	int err = 0;

	do {
		spin_lock_bh(&history_lock);
		event = next_event(cursor);
		view.object = event;
		if (event)
			err = sb_netlink_dump_one(skb, cb, put_event, &view);
		if (event && !err)
			cursor->sent = event->id;
		spin_unlock_bh(&history_lock);
	} while (event && !err);
	return skb->len ?: err;
}

/* Call once no QP and no reader is left. */
void sb_events_forget(void)
{
	size_t i;

	for (i = 0; i < HISTORY_LEN; i++)
		put_pid(history[i].owner.pid);
	for (i = 0; i < OLD_FAULTS_LEN; i++)
		put_pid(old_faults[i].owner.pid);
}
