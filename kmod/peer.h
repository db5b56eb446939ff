/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_PEER_H
#define SB_PEER_H

#include <linux/refcount.h>
#include <linux/rhashtable.h>
#include <net/ipv6.h>

#include "config.h"
#include "device.h"

#define SB_MAX_PEERS 16384

/* IPv4 addresses are IPv4-mapped, as in a GID. There is no padding. */
struct sb_peer_key {
	struct in6_addr local;
	struct in6_addr remote;
	struct net *net;
	unsigned long ifindex;
};

/**
 * struct sb_peer - one pair of addresses that RC QPs run between
 * @key: the addresses, and the interface that they meet on
 * @node: in the table of peers
 * @device: the rxe device; it outlives its peers
 * @users: one for each QP, and one for the table
 * @id: index in sb_peers
 * @unused_since: jiffies when a reference was last dropped
 * @balanced: one of its QPs has been in mode balance
 * @rcu: for freeing
 * @lock: guards the fields below; nests inside a QP's lock
 * @echo_clock: the time up to which echoes have been paid for
 * @paths: the congestion table
 */
struct sb_peer {
	struct sb_peer_key key;
	struct rhash_head node;
	struct sb_device *device;
	refcount_t users;
	u32 id;
	unsigned long unused_since;
	bool balanced;
	struct rcu_head rcu;

	spinlock_t lock; /* see above */
	u64 echo_clock;
	struct sb_paths paths;
};

extern struct xarray sb_peers;

static inline bool sb_peer_is_ipv4(const struct sb_peer_key *key)
{
	return ipv6_addr_v4mapped(&key->remote);
}

void sb_peer_key_of(struct sb_peer_key *key, const struct sk_buff *skb,
		    struct net_device *netdev, bool outgoing);
void sb_peer_addresses(const struct sb_peer *peer, struct sockaddr_storage *src,
		       struct sockaddr_storage *dst);
struct sb_peer *sb_peer_find(const struct sb_peer_key *key);
struct sb_peer *sb_peer_get(const struct sb_peer_key *key,
			    struct sb_device *device, u32 seed);
void sb_peer_put(struct sb_peer *peer);
void sb_peer_collect(void);
bool sb_peer_any_within(const struct sb_device *device, const struct net *net);
void sb_peer_purge(const struct sb_device *device, const struct net *net);
int sb_peer_init(void);
void sb_peer_exit(void);

/* It has sent a NAK to a QP that is not paired. */
static inline void sb_peer_note_stray(struct sb_peer *peer)
{
	spin_lock_bh(&peer->lock);
	peer->paths.stray_at = ktime_get_ns();
	spin_unlock_bh(&peer->lock);
}

/* Does the peer belong to this device, or else to this namespace? */
static inline bool sb_peer_within(const struct sb_peer *peer,
				  const struct sb_device *device,
				  const struct net *net)
{
	return peer->device == device || peer->key.net == net;
}

#endif
