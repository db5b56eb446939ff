/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Locks, outermost first:
 *
 *   sb_app_mutex, sb_devices_mutex, RCU, qp->lock, peer->lock or group->lock
 *
 * No packet is sent or freed under a spinlock. A QP is found under RCU and has
 * no reference count: it is freed a grace period after it is retired, once
 * its timer has stopped. It holds its peer, and a device outlives its peers.
 */
#ifndef SB_QP_H
#define SB_QP_H

#include <linux/hash.h>
#include <linux/hrtimer.h>
#include <linux/llist.h>
#include <net/sock.h>

#include "base/meter.h"
#include "base/verbs.h"
#include "core/requests.h"
#include "core/responses.h"
#include "tables/peer.h"

#define SB_MAX_QPS 131072

/* A QP's entry in one of the two tables that are keyed by a peer and a number. */
struct sb_qp_name {
	struct sb_peer *peer;
	union {
		u32 qpn;
		unsigned long key;
	};
	struct rhash_head node;
};

/**
 * struct sb_hold - packets of one stream that wait their turn
 * @packets: oldest first; guarded by the QP's lock, not by its own
 * @sending: a CPU is sending from @packets, so newer ones must queue up
 */
struct sb_hold {
	struct sk_buff_head packets;
	bool sending;
};

#define SB_LIMITS (SEQBALANCE_LIMIT_PEER + 1)

/* What people ask about a QP. */
struct sb_qp_history {
	u64 packets;
	u64 bytes;
	struct sb_meter meter;
	u64 moved_at;
	u32 cnps;
	u32 moves : 28;
	u32 reason : 4;
	u32 retransmissions;
	/* The low bits of jiffies; see tx/limits.c. */
	u32 lost_at;
	u32 sampled_at;
	u16 waited[SB_LIMITS];
};

/**
 * struct sb_qp - the local end of one RC connection
 * @sk: the socket that rxe gives this QP alone; we hold a reference
 * @by_socket: in the table that outgoing packets look in
 * @verbs: what rxe has noted in @sk to tell whose socket it is
 * @local: the QP number that incoming packets carry; 0 until paired
 * @remote_qpn: the one that outgoing packets carry
 * @id: index in sb_qps
 * @lock: guards @local and the fields below
 * @retired: the QP is out of the tables, and holds nothing back
 * @tos: DSCP and ECN of its packets
 * @peer_port: source port of a recent packet from the peer
 * @longest_udp_len: of the packets that it has sent or asked for
 * @timeout_ns: see struct sb_step
 * @config_generation: of @config
 * @config: the settings in force
 * @lane_of: as in its application's policy
 * @cnp_sent_at: when we last sent a CNP for it
 * @requests: state of its request stream
 * @held_requests: that stream's waiting packets
 * @responses: state of its response stream
 * @held_responses: that stream's waiting packets
 * @copy: the first packet of a retransmission, until that makes progress
 * @timer: ends a hold at its deadline
 * @owner: known once it is paired
 * @history: its totals
 * @rcu: waits for a grace period before freeing
 * @free_link: in the list for the work item that then frees it
 * @test_packets: packets since the last move that a test has asked for
 * @test_rounds: congested rounds in a row
 */
struct sb_qp {
	struct sock *sk;
	struct rhash_head by_socket;
	struct sb_qp_name verbs;
	struct sb_qp_name local;
	u32 remote_qpn;
	u32 id;

	spinlock_t lock; /* see above */
	bool retired;
	u8 tos;
	u16 peer_port;
	u16 longest_udp_len;
	u32 timeout_ns;
	u32 config_generation;
	struct sb_config config;
	u32 lane_of;
	u64 cnp_sent_at;
	struct sb_requests requests;
	struct sb_hold held_requests;
	struct sb_responses responses;
	struct sb_hold held_responses;
	struct sb_copy *copy;
	struct hrtimer timer;
	struct sb_owner owner;
	struct sb_qp_history history;
	union {
		struct rcu_head rcu;
		struct llist_node free_link;
	};
#ifdef CONFIG_SEQBALANCE_TEST
	u32 test_packets;
	u32 test_rounds;
#endif
};

extern struct xarray sb_qps;
extern struct rhashtable sb_qps_by_socket;

static inline u32 sb_qp_hash_socket(const void *key, u32 len, u32 seed)
{
	return hash_long(*(const unsigned long *)key ^ seed, 32);
}

static inline int sb_qp_compare_socket(struct rhashtable_compare_arg *arg,
				       const void *object)
{
	return *(struct sock *const *)arg->key !=
	       ((const struct sb_qp *)object)->sk;
}

static const struct rhashtable_params sb_qp_socket_params = {
	.key_offset = offsetof(struct sb_qp, sk),
	.key_len = sizeof(struct sock *),
	.head_offset = offsetof(struct sb_qp, by_socket),
	.hashfn = sb_qp_hash_socket,
	.obj_cmpfn = sb_qp_compare_socket,
	.automatic_shrinking = true,
};

static __always_inline struct sb_qp *sb_qp_by_socket(const struct sock *sk)
{
	return rhashtable_lookup(&sb_qps_by_socket, &sk, sb_qp_socket_params);
}

static inline struct sb_peer *sb_qp_peer(const struct sb_qp *qp)
{
	return qp->local.peer;
}

static inline bool sb_qp_alive(const struct sb_qp *qp)
{
	return !sock_flag(qp->sk, SOCK_DEAD);
}

static inline bool sb_qp_seen_from(const struct sb_qp *qp,
				   const struct net *net)
{
	return net_eq(sb_qp_peer(qp)->key.net, net) ||
	       READ_ONCE(qp->owner.net) == net->net_cookie;
}

/* The stream that people mean when they speak of the QP's port. */
static inline const struct sb_steering *sb_qp_steering(const struct sb_qp *qp)
{
	return qp->requests.gate.order.started ? &qp->requests.gate.steering :
						 &qp->responses.fence.steering;
}

struct sb_qp *sb_qp_by_local(struct sb_peer *peer, u32 qpn);
struct sb_qp *sb_qp_by_verbs(struct sb_peer *peer, u32 qpn, u32 remote_qpn);
int sb_qp_publish(struct sb_qp *qp);
void sb_qp_unpublish(struct sb_qp *qp);
void sb_qp_pair(struct sb_qp *qp, u32 qpn, const struct ib_qp_attr *attr,
		const struct sb_owner *owner);
int sb_qp_init(void);
void sb_qp_exit(void);

#endif
