// SPDX-License-Identifier: GPL-2.0
/*
 * Matching the two directions of a connection.
 *
 * A packet names only the QP that it goes to, so outgoing packets give us the
 * remote number and incoming ones the local number. The RDMA core knows which
 * belong together, but can be asked only from process context. Guessing from
 * PSNs will not do: many applications start every QP at 0.
 */
#include <linux/llist.h>

#include "control.h"
#include "hold.h"
#include "pairing.h"
#include "testing.h"

/* A responder's QP is tracked once it has answered, a moment after we ask. */
#define ATTEMPTS 3
/* Anyone can send us numbers, and must not crowd out the peers we know. */
#define MAX_FROM_STRANGERS 1024

/**
 * struct question - an incoming QP number that we do not know
 * @key: the addresses that it came with; we hold their namespace
 * @qpn: the number
 * @node: in the table that keeps each question from being asked twice
 * @link: in the list for the work item
 * @rcu: for freeing
 * @device_index: the rxe device that it came to
 * @attempts: times that the QP existed but had sent nothing
 * @nak_port: see struct sb_pairing_news
 * @resend: likewise
 * @ack: the newest response to pass meanwhile: port << 32 | kind << 24 | PSN
 */
struct question {
	struct_group(name, struct sb_peer_key key; unsigned long qpn;);
	struct rhash_head node;
	struct llist_node link;
	struct rcu_head rcu;
	u32 device_index;
	u32 attempts;
	atomic_t nak_port;
	atomic_t resend;
	atomic64_t ack;
};

static const struct rhashtable_params question_params = {
	.key_len = sizeof_field(struct question, name),
	.head_offset = offsetof(struct question, node),
	.automatic_shrinking = true,
};

static struct rhashtable questions;
static LLIST_HEAD(waiting);
static void answer_questions(struct work_struct *work);
static DECLARE_DELAYED_WORK(pairing_work, answer_questions);

static void deliver_news(struct question *question, struct sb_peer *peer,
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
	qp->requests.reads.state = SB_READING_UNKNOWN;
	sb_requests_answer(&qp->requests,
			   sb_answer_is_nak(answer) ? answer : SB_ANSWER_ACK,
			   ack & SB_BTH_NUMBER_MASK, upper_32_bits(ack), &step);
	sb_hold_end(qp, &step);
}

/* From now on, news opens another question. May be repeated. */
static void close_question(struct question *question)
{
	rhashtable_remove_fast(&questions, &question->node, question_params);
}

/* Returns false if it is worth asking again. */
static bool answer(struct question *question, struct sb_owner *owner)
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
	if (qp)
		sb_qp_pair(qp, question->qpn, &attr, owner);
	final = qp || ++question->attempts == ATTEMPTS;
	if (final)
		close_question(question);
	if (peer) {
		deliver_news(question, peer, qp, &attr);
		sb_peer_put(peer);
	}
	rcu_read_unlock();
	return final;
}

static void answer_questions(struct work_struct *work)
{
	struct llist_node *list = llist_reverse_order(llist_del_all(&waiting));
	struct question *question, *next;
	bool answered;

	llist_for_each_entry_safe(question, next, list, link) {
		struct sb_owner owner = {};

		mutex_lock(&sb_devices_mutex);
		answered = answer(question, &owner);
		mutex_unlock(&sb_devices_mutex);
		put_pid(owner.pid);
		if (answered) {
			close_question(question);
			put_net(question->key.net);
			kfree_rcu(question, rcu);
		} else {
			llist_add(&question->link, &waiting);
			queue_delayed_work(system_highpri_wq, &pairing_work, 1);
		}
		cond_resched();
	}
}

static void note(struct question *question, struct sb_pairing_news news)
{
	if (news.ack_port)
		atomic64_set(&question->ack, (u64)news.ack_port << 32 |
						     news.ack_kind << 24 |
						     news.ack_psn);
	if (news.nak_port)
		atomic_set(&question->nak_port, news.nak_port);
	if (news.resend)
		atomic_set(&question->resend, 1);
}

static void ask(const struct question *wanted, struct net_device *netdev,
		struct sb_pairing_news news)
{
	struct sb_peer *peer = sb_peer_find(&wanted->key);
	int limit = peer ? SB_MAX_QPS : MAX_FROM_STRANGERS;
	struct question *question;
	struct sb_device *device;

	device = peer ? peer->device : netdev ? sb_device_of(netdev) : NULL;
	if (!device || atomic_read(&questions.nelems) >= limit)
		return;
	question = sb_may_fail(kzalloc(sizeof(*question), SB_GFP_PACKET));
	if (!question)
		return;

	question->name = wanted->name;
	question->device_index = device->index;
	note(question, news);
	if (!maybe_get_net(question->key.net))
		goto free_question;
	if (rhashtable_lookup_insert_fast(&questions, &question->node,
					  question_params))
		goto put_namespace;
	llist_add(&question->link, &waiting);
	mod_delayed_work(system_highpri_wq, &pairing_work, 0);
	return;

put_namespace:
	put_net(question->key.net);
free_question:
	kfree(question);
}

/*
 * Have the QP with this local number paired. If anything fails, the next packet
 * asks again. Needs RCU. `netdev` may be NULL if the peer is known.
 */
void sb_pairing_request(const struct sb_peer_key *key,
			struct net_device *netdev, u32 qpn,
			struct sb_pairing_news news)
{
	struct question wanted, *question;

	wanted.key = *key;
	wanted.qpn = qpn;
	question = rhashtable_lookup(&questions, &wanted, question_params);
	if (question)
		note(question, news);
	else
		ask(&wanted, netdev, news);
}

/* Wait until all questions asked so far are settled. */
void sb_pairing_flush(void)
{
	int i;

	for (i = 0; i <= ATTEMPTS; i++)
		flush_delayed_work(&pairing_work);
}

int sb_pairing_init(void)
{
	return rhashtable_init(&questions, &question_params);
}

/* The hooks are gone, and their namespaces have been flushed. */
void sb_pairing_exit(void)
{
	cancel_delayed_work_sync(&pairing_work);
	rhashtable_destroy(&questions);
}
