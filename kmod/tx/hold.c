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

#include "base/compat.h"
#include "base/cpu.h"
#include "base/packet.h"
#include "tables/group.h"
#include "tables/pairing.h"
#include "tx/hold.h"
#include "tx/limits.h"
#include "tx/orders.h"
#include "tx/probe.h"
#include "tx/report.h"
#include "tx/restart.h"
#include "tx/testing.h"

/* After this many packets, the timer takes over from a CPU that has work. */
#define RELEASE_BUDGET 128
/* Response packets held by all QPs together: 64 MiB of READ data. */
#define MAX_HELD_RESPONSES 16384

static atomic_t held_responses;

static bool config_is_stale(const struct sb_qp *qp)
{
	return qp->config_generation != READ_ONCE(sb_config_generation);
}

/* What probes need to know in order to pass for the QP's own packets. */
static void learn_from(struct sb_qp *qp, const struct sk_buff *skb, u32 udp_len,
		       struct sb_step *step)
{
	if (udp_len > qp->longest_udp_len)
		WRITE_ONCE(qp->longest_udp_len, udp_len);
	if (udp_len > READ_ONCE(sb_qp_peer(qp)->longest_udp_len) &&
	    qp->local.qpn)
		WRITE_ONCE(sb_qp_peer(qp)->longest_udp_len, udp_len);
	if (qp->tos == sb_packet_tos(skb))
		return;
	/* The firewall has changed the DSCP, and perhaps with it the rule. */
	WRITE_ONCE(qp->tos, sb_packet_tos(skb));
	sb_orders_load(qp, step);
}

static void take_in(struct sb_qp *qp, struct sk_buff *skb)
{
	/* fq sorts by rxe's stamp, so a held packet would jump others' queue. */
	skb->tstamp = 0;
	qp->history.packets++;
	qp->history.bytes += skb->len;
	qp->history.meter.bytes += skb->len;
	sb_count_many(sb_qp_peer(qp)->device, tx_bytes, skb->len);
}

/* Lock a QP for one call into the core. */
void sb_hold_begin(struct sb_qp *qp, struct sb_step *step)
{
	struct net_device *netdev = NULL;
	struct dst_entry *route;

	spin_lock_bh(&qp->lock);
	/* sparse cannot follow a lock from one function to another. */
	__release(&qp->lock);
	step->now = ktime_get_ns();
	route = rcu_dereference(qp->sk->sk_dst_cache);
	if (route)
		netdev = sb_device_below_vlan(READ_ONCE(route->dev));
	step->config = &qp->config;
	step->paths = &sb_qp_peer(qp)->paths;
	step->lanes_clock = NULL;
	step->process_clock = NULL;
	step->host_queue = netdev ? sb_device_backlog(netdev, qp->sk) : 0;
	step->timeout_ns = qp->timeout_ns;
	step->mtu = qp->requests.gate.order.mtu;
	step->cpu_saturated = sb_cpu_saturated(step->now);
	step->round = SB_ROUND_NONE;
	step->outcomes = 0;
	step->event_count = 0;
	step->probe_count = 0;
	if (unlikely(qp->history.sampled_at != (u32)jiffies))
		sb_limits_sample(qp, step);
	if (unlikely(config_is_stale(qp)))
		sb_orders_load(qp, step);
	if (unlikely(sb_config_capped(&qp->config)))
		sb_group_find_clocks(qp, step);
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

/* A timer that fires too early costs less than moving it for every packet. */
static void wake_by(struct sb_qp *qp, u64 deadline)
{
	lockdep_assert_held(&qp->lock);
	if (!deadline || qp->retired ||
	    (hrtimer_is_queued(&qp->timer) &&
	     hrtimer_get_expires(&qp->timer) <= deadline))
		return;
	hrtimer_start(&qp->timer, deadline, HRTIMER_MODE_ABS_SOFT);
}

/* Unlock, and do what the core has asked for. BH stays off for the caller. */
static void finish_step(struct sb_qp *qp, struct sb_step *step)
{
	bool resend = qp->copy && step->outcomes & SB_SEND_COPY;

	note_moves(qp, step);
	wake_by(qp, qp->requests.recovery.escape.check_at);
	if (unlikely(qp->copy) && step->outcomes & SB_DROP_COPY) {
		kfree(qp->copy);
		qp->copy = NULL;
	}
	__acquire(&qp->lock);
	spin_unlock(&qp->lock);

	if (unlikely(step->outcomes & ~SB_DROP_COPY || step->event_count))
		sb_report_step(qp, step);
	if (unlikely(step->probe_count))
		sb_probe_send(qp, step);
	/*
	 * Resend after the probe that gets the peer's responses off a dead
	 * path. Pairing again also reads an MTU and timeout that have changed.
	 */
	if (unlikely(resend || step->outcomes & SB_PSN_JUMPED) &&
	    READ_ONCE(qp->local.qpn))
		sb_pairing_request(&sb_qp_peer(qp)->key, NULL,
				   READ_ONCE(qp->local.qpn),
				   (struct sb_pairing_news){ .resend =
								     resend });
}

static void mark_ect(const struct sb_qp *qp, struct sk_buff *skb)
{
	u8 ecn = sb_packet_tos(skb) & INET_ECN_MASK;

	if ((ecn == INET_ECN_NOT_ECT || ecn == INET_ECN_CE) &&
	    READ_ONCE(qp->config.mode) == SEQBALANCE_MODE_BALANCE)
		sb_packet_set_ect(skb);
}

static struct sb_request request_of(const struct sk_buff *skb)
{
	return sb_parse_request(skb_transport_header(skb),
				ntohs(udp_hdr(skb)->len));
}

static struct sb_response response_of(const struct sk_buff *skb)
{
	u8 opcode = sb_packet_bth(skb)->opcode;

	return (struct sb_response){
		.psn = sb_bth_psn(sb_packet_bth(skb)),
		.is_data = opcode < SB_OP_ACK,
		.at_boundary = opcode != SB_OP_READ_RESPONSE_MIDDLE &&
			       opcode != SB_OP_READ_RESPONSE_LAST,
	};
}

static bool admit_request(struct sb_qp *qp, struct sk_buff *skb,
			  struct sb_step *step)
{
	struct sb_request request = request_of(skb);

	if (!sb_requests_admit(&qp->requests, &request, step)) {
		wake_by(qp, sb_requests_due(&qp->requests));
		return false;
	}
	if (unlikely(step->outcomes & SB_KEEP_COPY)) {
		step->outcomes &= ~(SB_KEEP_COPY | SB_DROP_COPY);
		sb_limits_note_retry(qp);
		kfree(qp->copy);
		qp->copy =
			sb_step_balancing(step) ? sb_restart_copy(skb) : NULL;
	}
	sb_packet_rewrite(skb, qp->requests.gate.steering.port, request.asks);
	return true;
}

static bool admit_response(struct sb_qp *qp, struct sk_buff *skb,
			   struct sb_step *step)
{
	if (!sb_responses_admit(&qp->responses, response_of(skb), step)) {
		wake_by(qp, sb_fence_deadline(&qp->responses.fence));
		return false;
	}
	sb_packet_rewrite(skb, qp->responses.fence.steering.port, false);
	return true;
}

/* If the core lets `skb` go, make it ready to. Else see to its deadline. */
static bool admit(struct sb_qp *qp, const struct sb_hold *hold,
		  struct sk_buff *skb, struct sb_step *step)
{
	/* Later packets will pass untouched, and these must go the same way. */
	if (qp->retired)
		return true;
	if (hold == &qp->held_requests ? !admit_request(qp, skb, step) :
					 !admit_response(qp, skb, step))
		return false;
	mark_ect(qp, skb);
	return true;
}

/* The oldest held packet if it may go; the caller then owns the stream. */
static struct sk_buff *take(struct sb_qp *qp, struct sb_hold *hold,
			    struct sb_step *step)
{
	struct sk_buff *skb = skb_peek(&hold->packets);

	if (!skb || hold->sending || !admit(qp, hold, skb, step))
		return NULL;
	if (hold == &qp->held_responses)
		atomic_dec(&held_responses);
	hold->sending = true;
	return __skb_dequeue(&hold->packets);
}

static void transmit(const struct sb_qp *qp, struct sk_buff *skb)
{
	/* Only the route holds a reference to the device. */
	skb->dev = skb_dst(skb)->dev;
	dst_output(sb_qp_peer(qp)->key.net, skb->sk, skb);
}

/* End a step begun with sb_hold_begin(), and send all that it has freed. */
void sb_hold_end(struct sb_qp *qp, struct sb_step *step)
{
	int budget = RELEASE_BUDGET;
	struct sb_hold *hold;
	struct sk_buff *skb;

	do {
		hold = &qp->held_requests;
		skb = take(qp, hold, step);
		if (!skb) {
			hold = &qp->held_responses;
			skb = take(qp, hold, step);
		}
		if (!skb)
			break;

		finish_step(qp, step);
		transmit(qp, skb);
		/* In this order: preempted, the owner would block the deadline. */
		sb_hold_begin(qp, step);
		local_bh_enable();
		hold->sending = false;
	} while (--budget > 0 || qp->retired);

	if (skb)
		wake_by(qp, step->now);
	finish_step(qp, step);
	local_bh_enable();
}

void sb_hold_release(struct sb_qp *qp)
{
	struct sb_step step;

	sb_hold_begin(qp, &step);
	sb_hold_end(qp, &step);
}

/*
 * Take the held requests out if the core says so. One that another CPU is
 * sending has left the hold already. A retired QP leaves all of its own to rxe.
 */
static void take_discards(struct sb_qp *qp, struct sb_step *step,
			  struct sk_buff_head *discards)
{
	__skb_queue_head_init(discards);
	if (unlikely(step->outcomes & SB_DISCARD_HELD) && !qp->retired)
		skb_queue_splice_init(&qp->held_requests.packets, discards);
	step->outcomes &= ~SB_DISCARD_HELD;
}

/* Call with no lock held: rxe's destructor schedules the QP's task. */
static void free_discards(const struct sb_qp *qp, struct sk_buff_head *discards)
{
	if (likely(skb_queue_empty(discards)))
		return;
	sb_count_many(sb_qp_peer(qp)->device, held_discarded,
		      skb_queue_len(discards));
	__skb_queue_purge(discards);
}

static enum hrtimer_restart timer_fired(struct hrtimer *timer)
{
	struct sb_qp *qp = container_of(timer, struct sb_qp, timer);
	struct sk_buff_head discards;
	struct sb_step step;

	rcu_read_lock();
	sb_hold_begin(qp, &step);
	if (!qp->retired && sb_qp_alive(qp))
		sb_requests_tick(&qp->requests, &step);
	else
		sb_escape_disarm(&qp->requests.recovery.escape);
	take_discards(qp, &step, &discards);
	sb_hold_end(qp, &step);
	free_discards(qp, &discards);
	rcu_read_unlock();
	return HRTIMER_NORESTART;
}

void sb_hold_init(struct sb_qp *qp)
{
	__skb_queue_head_init(&qp->held_requests.packets);
	__skb_queue_head_init(&qp->held_responses.packets);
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
	struct sb_request request = request_of(skb);
	struct sk_buff_head discards;
	struct sb_step step;
	u32 read_len;
	bool passes;

	sb_hold_begin(qp, &step);
	read_len = min_t(u32, request.read_bytes,
			 qp->requests.gate.order.mtu ?: SB_LARGEST_MTU);
	learn_from(qp, skb,
		   max_t(u32, request.bytes,
			 SB_MIN_UDP_LEN + SB_AETH_LEN + read_len),
		   &step);
	qp->history.meter.bytes += request.read_bytes;
	sb_meter_update(&qp->history.meter);
	sb_testing_request(qp, &step);
	sb_requests_offer(&qp->requests, &request,
			  skb_queue_len(&hold->packets), &step);
	take_discards(qp, &step, &discards);
	passes = hold_is_empty(hold) && admit(qp, hold, skb, &step);
	if (!passes)
		__skb_queue_tail(&hold->packets, skb);
	sb_hold_end(qp, &step);
	free_discards(qp, &discards);
	return passes ? NF_ACCEPT : NF_STOLEN;
}

/* Returns the netfilter verdict for a request packet from rxe. */
unsigned int sb_hold_request(struct sb_qp *qp, struct sk_buff *skb)
{
	const struct sb_bth *bth = sb_packet_bth(skb);
	bool passes;
	u16 port;

	spin_lock_bh(&qp->lock);
	passes = !qp->retired && !config_is_stale(qp) &&
		 hold_is_empty(&qp->held_requests) && !sb_testing_active() &&
		 sb_requests_pass(&qp->requests, sb_bth_psn(bth),
				  sb_bth_asks(bth));
	port = qp->requests.gate.steering.port;
	take_in(qp, skb);
	spin_unlock_bh(&qp->lock);
	if (unlikely(!passes))
		return consider_request(qp, skb);

	mark_ect(qp, skb);
	if (port != sb_packet_port(skb))
		sb_packet_rewrite(skb, port, false);
	return NF_ACCEPT;
}

/* A response has arrived from `port`. Returns false if rxe must not see it. */
bool sb_hold_answer(struct sb_qp *qp, enum sb_answer answer, u32 psn, u16 port)
{
	struct sk_buff_head discards;
	struct sb_step step;
	bool glimpsed, passes;

	if (answer == SB_ANSWER_READ_MIDDLE && psn % SB_READ_STRIDE) {
		spin_lock_bh(&qp->lock);
		glimpsed = sb_requests_glimpse(&qp->requests, psn, port);
		spin_unlock_bh(&qp->lock);
		if (glimpsed)
			return true;
	}

	sb_hold_begin(qp, &step);
	passes = sb_requests_answer(&qp->requests, answer, psn, port, &step);
	take_discards(qp, &step, &discards);
	sb_testing_round(qp, &step);
	sb_hold_end(qp, &step);
	free_discards(qp, &discards);
	return passes;
}

/*
 * Away from home, we send a response ourselves even if it need not wait. Then
 * an empty hold means that all have left, and sb_hold_go_home() can fence.
 */
static noinline unsigned int consider_response(struct sb_qp *qp,
					       struct sk_buff *skb)
{
	struct sb_hold *hold = &qp->held_responses;
	struct sb_step step;

	sb_hold_begin(qp, &step);
	learn_from(qp, skb, ntohs(udp_hdr(skb)->len), &step);
	if (response_of(skb).is_data)
		sb_testing_read_data(qp, &step);
	__skb_queue_tail(&hold->packets, skb);
	if (atomic_inc_return(&held_responses) > MAX_HELD_RESPONSES ||
	    skb_queue_len(&hold->packets) > SB_RESPONSES_MAX_HELD)
		sb_responses_overflow(&qp->responses, &step);
	sb_hold_end(qp, &step);
	return NF_STOLEN;
}

/* Returns the netfilter verdict for a response packet from rxe. */
unsigned int sb_hold_response(struct sb_qp *qp, struct sk_buff *skb)
{
	struct sb_hold *hold = &qp->held_responses;
	bool passes, away;
	u16 port;

	spin_lock_bh(&qp->lock);
	passes = !qp->retired && !config_is_stale(qp) && hold_is_empty(hold) &&
		 !sb_testing_active() &&
		 ntohs(udp_hdr(skb)->len) <= qp->longest_udp_len &&
		 sb_responses_pass(&qp->responses, response_of(skb));
	port = qp->responses.fence.steering.port;
	away = port != sb_packet_port(skb);
	hold->sending |= passes && away;
	take_in(qp, skb);
	spin_unlock_bh(&qp->lock);
	if (unlikely(!passes))
		return consider_response(qp, skb);

	mark_ect(qp, skb);
	if (!away)
		return NF_ACCEPT;

	sb_packet_rewrite(skb, port, false);
	transmit(qp, skb);
	/* Only we add to this hold, so it is still empty. */
	spin_lock_bh(&qp->lock);
	hold->sending = false;
	spin_unlock_bh(&qp->lock);
	return NF_STOLEN;
}

/* When unloading: a silent response stream has no packet to start a move. */
void sb_hold_go_home(struct sb_qp *qp)
{
	struct sb_step step;

	sb_hold_begin(qp, &step);
	if (!qp->retired && hold_is_empty(&qp->held_responses))
		sb_responses_go_home(&qp->responses, &step);
	sb_hold_end(qp, &step);
}

/* Are we unloading, and would the QP's packets stay in order without us? */
bool sb_hold_dispensable(struct sb_qp *qp)
{
	lockdep_assert_held(&qp->lock);
	return READ_ONCE(sb_unloading) && !config_is_stale(qp) &&
	       qp->config.mode == SEQBALANCE_MODE_OFF &&
	       hold_is_empty(&qp->held_requests) &&
	       hold_is_empty(&qp->held_responses) &&
	       sb_requests_at_home(&qp->requests) &&
	       sb_responses_at_home(&qp->responses);
}
