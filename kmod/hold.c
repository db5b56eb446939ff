// SPDX-License-Identifier: GPL-2.0
/*
 * A packet that we accept leaves only after the hook has returned, and one that
 * we hold leaves from whichever CPU brings the news that frees it. Two things
 * keep them in order. rxe hands over a stream's packets one at a time, so an
 * accepted packet has left before the next arrives. And while a CPU is sending
 * held packets, it owns the stream: newer packets queue up behind.
 */
#include <linux/netfilter.h>
#include <net/dst.h>

#include "compat.h"
#include "control.h"
#include "events.h"
#include "hold.h"
#include "packet.h"
#include "testing.h"

/* After this many packets, the timer takes over from a CPU that has work. */
#define RELEASE_BUDGET 128

static void load_config(struct sb_qp *qp)
{
	const struct sb_peer *peer = sb_qp_peer(qp);

	qp->config_generation =
		sb_config_get(&qp->config, peer->device, &peer->key.remote,
			      qp->tos, &qp->rule);
}

static void refresh_config(struct sb_qp *qp)
{
	if (qp->config_generation != READ_ONCE(sb_config_generation))
		load_config(qp);
}

/* The firewall may change a QP's DSCP, and with it the rule that it matches. */
static void follow_tos(struct sb_qp *qp, const struct sk_buff *skb)
{
	if (qp->tos == sb_packet_tos(skb))
		return;
	WRITE_ONCE(qp->tos, sb_packet_tos(skb));
	load_config(qp);
}

static void count_packet(struct sb_qp *qp, const struct sk_buff *skb)
{
	qp->history.packets++;
	qp->history.bytes += skb->len;
}

/* Lock a QP and its peer for one call into the core. */
void sb_hold_begin(struct sb_qp *qp, struct sb_step *step)
{
	struct sb_peer *peer = sb_qp_peer(qp);
	struct dst_entry *route;

	spin_lock_bh(&qp->lock);
	spin_lock(&peer->lock);
	/* sparse cannot follow a lock from one function to another. */
	__release(&peer->lock);
	__release(&qp->lock);
	refresh_config(qp);
	route = rcu_dereference(qp->sk->sk_dst_cache);
	step->now = ktime_get_ns();
	step->config = &qp->config;
	step->paths = &peer->paths;
	step->host_queue =
		route ? sb_device_backlog(READ_ONCE(route->dev), qp->sk) : 0;
	step->outcomes = 0;
	step->event_count = 0;
	step->probe_count = 0;
}

static void note_moves(struct sb_qp *qp, const struct sb_step *step)
{
	u32 i;

	for (i = 0; i < step->event_count; i++) {
		if (!sb_event_is_move(&step->events[i]))
			continue;
		qp->history.moves++;
		qp->history.moved_at = step->now;
		qp->history.reason = step->events[i].reason;
	}
}

/* Unlock, and do what the core has asked for. BH stays off for the caller. */
static void finish_step(struct sb_qp *qp, struct sb_step *step)
{
	note_moves(qp, step);
	__acquire(&qp->lock);
	__acquire(&sb_qp_peer(qp)->lock);
	spin_unlock(&sb_qp_peer(qp)->lock);
	spin_unlock(&qp->lock);
	if (unlikely(step->outcomes || step->event_count))
		sb_events_report(qp, step);
	if (unlikely(step->probe_count))
		sb_control_send_probes(qp, step->probes, step->probe_count);
}

/* A timer that fires too early costs less than moving it for every packet. */
static void wake_by(struct sb_qp *qp, u64 deadline)
{
	lockdep_assert_held(&qp->lock);
	if (qp->timer_at && qp->timer_at <= deadline)
		return;
	qp->timer_at = deadline;
	hrtimer_start(&qp->timer, deadline, HRTIMER_MODE_ABS_SOFT);
}

static void mark_ect(const struct sb_qp *qp, struct sk_buff *skb)
{
	u8 ecn = sb_packet_tos(skb) & INET_ECN_MASK;

	if ((ecn == INET_ECN_NOT_ECT || ecn == INET_ECN_CE) &&
	    READ_ONCE(qp->config.mode) == SEQBALANCE_MODE_BALANCE)
		sb_packet_set_ect(skb);
}

/* If the core lets `skb` go, make it ready to. Else see to its deadline. */
static bool admit(struct sb_qp *qp, struct sk_buff *skb, struct sb_step *step)
{
	struct sb_request request = sb_packet_request(skb);

	/* Later packets will pass untouched, and these must go the same way. */
	if (qp->retired)
		return true;
	if (!sb_requests_admit(&qp->requests, &request, step)) {
		wake_by(qp, qp->requests.deadline);
		return false;
	}
	mark_ect(qp, skb);
	sb_packet_rewrite(skb, qp->requests.steering.port, request.asks);
	return true;
}

/* The oldest held packet if it may go; the caller then owns the stream. */
static struct sk_buff *next_to_send(struct sb_qp *qp, struct sb_step *step)
{
	struct sb_hold *hold = &qp->held_requests;
	struct sk_buff *skb = skb_peek(&hold->packets);

	hold->sending = skb && admit(qp, skb, step);
	return hold->sending ? __skb_dequeue(&hold->packets) : NULL;
}

/* End a step begun with sb_hold_begin(), and send all that it has freed. */
void sb_hold_end(struct sb_qp *qp, struct sb_step *step)
{
	struct sk_buff *skb = NULL;
	int budget = RELEASE_BUDGET;

	if (!qp->held_requests.sending)
		skb = next_to_send(qp, step);
	finish_step(qp, step);

	while (skb) {
		/* Only the route holds a reference to the device. */
		skb->dev = skb_dst(skb)->dev;
		dst_output(sb_qp_peer(qp)->key.net, skb->sk, skb);
		local_bh_enable();

		sb_hold_begin(qp, step);
		if (--budget > 0 || qp->retired) {
			skb = next_to_send(qp, step);
		} else {
			skb = NULL;
			qp->held_requests.sending = false;
			wake_by(qp, step->now);
		}
		finish_step(qp, step);
	}
	local_bh_enable();
}

void sb_hold_release(struct sb_qp *qp)
{
	struct sb_step step;

	sb_hold_begin(qp, &step);
	sb_hold_end(qp, &step);
}

static enum hrtimer_restart timer_fired(struct hrtimer *timer)
{
	struct sb_qp *qp = container_of(timer, struct sb_qp, timer);
	struct sb_step step;

	rcu_read_lock();
	sb_hold_begin(qp, &step);
	qp->timer_at = 0;
	sb_hold_end(qp, &step);
	rcu_read_unlock();
	return HRTIMER_NORESTART;
}

void sb_hold_init(struct sb_qp *qp)
{
	__skb_queue_head_init(&qp->held_requests.packets);
	hrtimer_setup(&qp->timer, timer_fired, CLOCK_MONOTONIC,
		      HRTIMER_MODE_ABS_SOFT);
}

static bool hold_is_empty(const struct sb_hold *hold)
{
	return !hold->sending && skb_queue_empty(&hold->packets);
}

static noinline unsigned int consider_request(struct sb_qp *qp,
					      struct sk_buff *skb)
{
	struct sb_hold *hold = &qp->held_requests;
	struct sb_step step;
	bool passes;

	sb_hold_begin(qp, &step);
	follow_tos(qp, skb);
	sb_testing_request(qp, &step);
	sb_requests_offer(&qp->requests, sb_bth_psn(sb_packet_bth(skb)),
			  skb_queue_len(&hold->packets), &step);
	passes = hold_is_empty(hold) && admit(qp, skb, &step);
	if (!passes)
		__skb_queue_tail(&hold->packets, skb);
	sb_hold_end(qp, &step);
	return passes ? NF_ACCEPT : NF_STOLEN;
}

/* Returns the netfilter verdict for a request packet from rxe. */
unsigned int sb_hold_request(struct sb_qp *qp, struct sk_buff *skb)
{
	const struct sb_bth *bth = sb_packet_bth(skb);
	bool passes;
	u16 port;

	spin_lock_bh(&qp->lock);
	passes = !qp->retired &&
		 qp->config_generation == READ_ONCE(sb_config_generation) &&
		 hold_is_empty(&qp->held_requests) && !sb_testing_active() &&
		 sb_requests_pass(&qp->requests, sb_bth_psn(bth),
				  sb_bth_asks(bth));
	port = qp->requests.steering.port;
	count_packet(qp, skb);
	spin_unlock_bh(&qp->lock);
	if (unlikely(!passes))
		return consider_request(qp, skb);

	mark_ect(qp, skb);
	if (port != sb_packet_port(skb))
		sb_packet_rewrite(skb, port, false);
	return NF_ACCEPT;
}

void sb_hold_response(struct sb_qp *qp, struct sk_buff *skb)
{
	spin_lock_bh(&qp->lock);
	refresh_config(qp);
	follow_tos(qp, skb);
	count_packet(qp, skb);
	spin_unlock_bh(&qp->lock);
	mark_ect(qp, skb);
}

/* Are we unloading, and would the QP's packets stay in order without us? */
bool sb_hold_dispensable(struct sb_qp *qp)
{
	lockdep_assert_held(&qp->lock);
	refresh_config(qp);
	return READ_ONCE(sb_unloading) &&
	       qp->config.mode == SEQBALANCE_MODE_OFF &&
	       hold_is_empty(&qp->held_requests) &&
	       sb_requests_at_home(&qp->requests);
}
