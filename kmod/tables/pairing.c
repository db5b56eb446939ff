// SPDX-License-Identifier: GPL-2.0
/* Incoming QP numbers that wait for rx/pairing_worker.c to look them up. */
#include "base/faults.h"
#include "tables/devices.h"
#include "tables/pairing.h"
#include "tables/qp.h"

/* Anyone can send us numbers, and must not crowd out the peers we know. */
#define MAX_FROM_STRANGERS 1024

static const struct rhashtable_params question_params = {
	.key_len = sizeof_field(struct sb_question, name),
	.head_offset = offsetof(struct sb_question, node),
	.automatic_shrinking = true,
};

static struct rhashtable questions;
static LLIST_HEAD(waiting);
static struct delayed_work pairing_work;

/* From now on, news opens another question. May be repeated. */
void sb_pairing_close(struct sb_question *question)
{
	rhashtable_remove_fast(&questions, &question->node, question_params);
}

/* The questions that wait, oldest first. Each must be finished or put back. */
struct llist_node *sb_pairing_take(void)
{
	return llist_reverse_order(llist_del_all(&waiting));
}

void sb_pairing_finish(struct sb_question *question)
{
	sb_pairing_close(question);
	put_net(question->key.net);
	kfree_rcu(question, rcu);
}

void sb_pairing_put_back(struct sb_question *question)
{
	llist_add(&question->link, &waiting);
	queue_delayed_work(system_highpri_wq, &pairing_work, 1);
}

static void note(struct sb_question *question, struct sb_pairing_news news)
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

static void ask(const struct sb_question *wanted, struct net_device *netdev,
		struct sb_pairing_news news)
{
	struct sb_peer *peer = sb_peer_find(&wanted->key);
	int limit = peer ? SB_MAX_QPS : MAX_FROM_STRANGERS;
	struct sb_question *question;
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
	struct sb_question wanted, *question;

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

	for (i = 0; i <= SB_PAIRING_ATTEMPTS; i++)
		flush_delayed_work(&pairing_work);
}

/* `worker` runs whenever questions wait. */
int sb_pairing_init(work_func_t worker)
{
	INIT_DELAYED_WORK(&pairing_work, worker);
	return rhashtable_init(&questions, &question_params);
}

/* The hooks are gone, and their namespaces have been flushed. */
void sb_pairing_exit(void)
{
	cancel_delayed_work_sync(&pairing_work);
	rhashtable_destroy(&questions);
}
