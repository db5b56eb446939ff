/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_PAIRING_H
#define SB_PAIRING_H

#include <linux/llist.h>
#include <linux/workqueue.h>

#include "tables/peer.h"

/* A responder's QP is tracked once it has answered, a moment after we ask. */
#define SB_PAIRING_ATTEMPTS 3

/**
 * struct sb_pairing_news - what to do once the QP is known
 * @ack_psn: tell it of a response with this PSN
 * @ack_port: from this port; or 0 for no response
 * @ack_kind: its enum sb_answer
 * @nak_port: send its peer a NAK, by default from this port; or 0 for none
 * @resend: send its copy of a retransmission again
 */
struct sb_pairing_news {
	u32 ack_psn;
	u16 ack_port;
	u8 ack_kind;
	u16 nak_port;
	bool resend;
};

/**
 * struct sb_question - an incoming QP number that we do not know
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
struct sb_question {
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

void sb_pairing_request(const struct sb_peer_key *key,
			struct net_device *netdev, u32 qpn,
			struct sb_pairing_news news);
struct llist_node *sb_pairing_take(void);
void sb_pairing_close(struct sb_question *question);
void sb_pairing_finish(struct sb_question *question);
void sb_pairing_put_back(struct sb_question *question);
void sb_pairing_flush(void);
int sb_pairing_init(work_func_t worker);
void sb_pairing_exit(void);

#endif
