// SPDX-License-Identifier: GPL-2.0
/*
 * Matching the two directions of a connection.
 *
 * A packet names only the QP that it goes to, so outgoing packets give us the
 * remote number and incoming ones the local number. The RDMA core knows which
 * belong together, but can be asked only from process context. Guessing from
 * PSNs will not do: many applications start every QP at 0.
 */
#include "rx/pairing_worker.h"
#include "tables/app.h"
#include "tables/devices.h"
#include "tables/group.h"
#include "tables/pairing.h"
#include "tx/hold.h"
#include "tx/orders.h"
#include "tx/restart.h"

static void deliver_news(struct sb_question *question, struct sb_peer *peer,
			 struct sb_qp *qp, const struct ib_qp_attr *attr)
{
	u16 nak_port = atomic_xchg(&question->nak_port, 0);
	u64 ack = atomic64_read(&question->ack);
	bool paired = qp && READ_ONCE(qp->local.qpn) == question->qpn;
	enum sb_answer answer = lower_32_bits(ack) >> 24;
	struct sb_step step;

	if (nak_port)
		sb_restart_send_nak(peer, qp, attr, nak_port);
	if (!paired)
		return;
	if (atomic_xchg(&question->resend, 0))
		sb_restart_resend(qp, attr);
	if (!ack)
		return;

	sb_hold_begin(qp, &step);
	/* This may be READ data, of which the rest has passed unseen. */
	qp->requests.recovery.reads.state = SB_READING_UNKNOWN;
	sb_requests_answer(&qp->requests,
			   sb_answer_is_nak(answer) ? answer : SB_ANSWER_ACK,
			   ack & SB_BTH_NUMBER_MASK, upper_32_bits(ack), &step);
	/* rxe has had this NAK already, so what we hold may be its retry. */
	step.outcomes &= ~SB_DISCARD_HELD;
	sb_hold_end(qp, &step);
}

/* Without memory for these, each QP keeps to the caps by itself. */
static void make_groups(struct sb_device *device, u32 qpn, struct pid *owner)
{
	const struct sb_app_policy *policy;
	u32 lane_of;

	rcu_read_lock();
	policy = xa_load(&device->policies, qpn);
	lane_of = policy ? policy->lane_of : 0;
	rcu_read_unlock();
	sb_group_get_process(owner);
	if (lane_of && sb_verbs_owns(device, lane_of, owner))
		sb_group_get_qp(device, lane_of, owner);
}

/* The administrator may have pinned it before we knew it. */
static void take_pin(struct sb_qp *qp)
{
	struct sb_step step;
	u16 pin;

	sb_hold_begin(qp, &step);
	pin = sb_group_pin_of(qp);
	if (pin && !qp->config.pinned_by_admin) {
		/* That takes back an application's mode off. */
		qp->config.pinned_by_admin = true;
		sb_orders_load(qp, &step);
		sb_orders_move(qp, pin, true, &step);
	}
	sb_hold_end(qp, &step);
}

/* Returns false if it is worth asking again. */
static bool answer(struct sb_question *question, struct sb_owner *owner)
{
	struct sb_device *device = xa_load(&sb_devices, question->device_index);
	struct ib_qp_attr attr = {};
	struct sb_qp *qp = NULL;
	struct sb_config config;
	struct sb_peer *peer;
	bool final;

	if (!device || sb_verbs_query(device, question->qpn, &attr, owner) ||
	    attr.qp_state < IB_QPS_RTR || attr.qp_state == IB_QPS_ERR ||
	    !sb_verbs_leads_to(&attr, &question->key.remote))
		return true;

	rcu_read_lock();
	sb_config_get(&config, device, &question->key.remote, 0, NULL);
	peer = sb_peer_get(&question->key, device, config.seed);
	if (peer)
		qp = sb_qp_by_verbs(peer, question->qpn, attr.dest_qp_num);
	if (qp) {
		sb_qp_pair(qp, question->qpn, &attr, owner);
		take_pin(qp);
	}
	final = qp || ++question->attempts == SB_PAIRING_ATTEMPTS;
	if (final)
		sb_pairing_close(question);
	if (peer) {
		deliver_news(question, peer, qp, &attr);
		sb_peer_put(peer);
	}
	rcu_read_unlock();
	/* Last, since a policy that comes before the question is closed asks no new one. */
	make_groups(device, question->qpn, owner->pid);
	return final;
}

static void answer_questions(struct work_struct *work)
{
	struct llist_node *list = sb_pairing_take();
	struct sb_question *question, *next;
	bool answered;

	llist_for_each_entry_safe(question, next, list, link) {
		struct sb_owner owner = {};

		mutex_lock(&sb_devices_mutex);
		answered = answer(question, &owner);
		mutex_unlock(&sb_devices_mutex);
		put_pid(owner.pid);
		if (answered)
			sb_pairing_finish(question);
		else
			sb_pairing_put_back(question);
		cond_resched();
	}
}

int sb_pairing_worker_init(void)
{
	return sb_pairing_init(answer_questions);
}
