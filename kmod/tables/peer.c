// SPDX-License-Identifier: GPL-2.0
/* The table of address pairs. Readers use RCU. */
#include <linux/jhash.h>
#include <linux/random.h>
#include <rdma/ib_addr.h>

#include "base/faults.h"
#include "base/packet.h"
#include "tables/peer.h"

/* What has been learnt about paths is worth keeping for the next QP. */
#define UNUSED_LIFETIME (60 * HZ)
/* With no traffic a repair cannot be seen, and the peer may be gone for good. */
#define FAULTY_LIFETIME (24 * 60 * 60 * HZ)

#define SAFE_UDP_LEN 1024

DEFINE_XARRAY_FLAGS(sb_peers, XA_FLAGS_ALLOC1 | XA_FLAGS_LOCK_BH);
static struct rhashtable table;

/* Only local QPs add entries, so a cheap fold of the addresses is safe. */
static u32 hash_key(const void *data, u32 len, u32 seed)
{
	const struct sb_peer_key *key = data;

	return jhash_2words(ipv6_addr_hash(&key->local),
			    ipv6_addr_hash(&key->remote), seed);
}

static int compare_key(struct rhashtable_compare_arg *arg, const void *object)
{
	const struct sb_peer_key *a = arg->key, *b = object;

	return !ipv6_addr_equal(&a->remote, &b->remote) ||
	       !ipv6_addr_equal(&a->local, &b->local) || a->net != b->net ||
	       a->ifindex != b->ifindex;
}

static const struct rhashtable_params table_params = {
	.key_offset = offsetof(struct sb_peer, key),
	.key_len = sizeof(struct sb_peer_key),
	.head_offset = offsetof(struct sb_peer, node),
	.hashfn = hash_key,
	.obj_cmpfn = compare_key,
	.automatic_shrinking = true,
};

void sb_peer_key_of(struct sb_peer_key *key, const struct sk_buff *skb,
		    struct net_device *netdev, bool outgoing)
{
	struct in6_addr *source = outgoing ? &key->local : &key->remote;
	struct in6_addr *destination = outgoing ? &key->remote : &key->local;

	if (sb_packet_is_ipv4(skb)) {
		ipv6_addr_set_v4mapped(ip_hdr(skb)->saddr, source);
		ipv6_addr_set_v4mapped(ip_hdr(skb)->daddr, destination);
	} else {
		*source = ipv6_hdr(skb)->saddr;
		*destination = ipv6_hdr(skb)->daddr;
	}
	key->net = dev_net(netdev);
	key->ifindex = netdev->ifindex;
}

/* In the form that %pISc prints. */
void sb_peer_addresses(const struct sb_peer *peer, struct sockaddr_storage *src,
		       struct sockaddr_storage *dst)
{
	rdma_gid2ip((struct sockaddr *)src,
		    (const union ib_gid *)&peer->key.local);
	rdma_gid2ip((struct sockaddr *)dst,
		    (const union ib_gid *)&peer->key.remote);
}

struct sb_peer *sb_peer_find(const struct sb_peer_key *key)
{
	return rhashtable_lookup(&table, key, table_params);
}

static struct sb_peer *create(const struct sb_peer_key *key,
			      struct sb_device *device, u32 seed)
{
	struct sb_peer *peer =
		sb_may_fail(kzalloc(sizeof(*peer), SB_GFP_PACKET));

	if (!peer)
		return NULL;
	peer->key = *key;
	peer->device = device;
	peer->longest_udp_len = SAFE_UDP_LEN;
	refcount_set(&peer->users, 2);
	spin_lock_init(&peer->lock);
	sb_paths_init(&peer->paths,
		      seed ? hash_key(key, 0, seed) : get_random_u32());

	if (xa_alloc_bh(&sb_peers, &peer->id, peer, XA_LIMIT(1, SB_MAX_PEERS),
			SB_GFP_PACKET)) {
		kfree(peer);
		return NULL;
	}
	if (rhashtable_lookup_insert_fast(&table, &peer->node, table_params)) {
		xa_erase_bh(&sb_peers, peer->id);
		kfree_rcu(peer, rcu);
		return NULL;
	}
	atomic_inc(&device->peers);
	return peer;
}

/* Find or create a peer, and take a reference. Needs RCU. */
struct sb_peer *sb_peer_get(const struct sb_peer_key *key,
			    struct sb_device *device, u32 seed)
{
	struct sb_peer *peer = sb_peer_find(key);

	if (!peer) {
		peer = create(key, device, seed);
		if (peer)
			return peer;
		/* Another CPU may have been quicker. */
		peer = sb_peer_find(key);
	}
	if (!peer || peer->device != device ||
	    !refcount_inc_not_zero(&peer->users))
		return NULL;
	return peer;
}

void sb_peer_put(struct sb_peer *peer)
{
	WRITE_ONCE(peer->unused_since, jiffies);
	refcount_dec(&peer->users);
}

static void remove_if_unused(struct sb_peer *peer)
{
	if (!refcount_dec_if_one(&peer->users))
		return;
	atomic_dec(&peer->device->peers);
	rhashtable_remove_fast(&table, &peer->node, table_params);
	xa_erase_bh(&sb_peers, peer->id);
	kfree_rcu(peer, rcu);
}

void sb_peer_collect(void)
{
	struct sb_peer *peer;
	unsigned long id;

	rcu_read_lock();
	xa_for_each(&sb_peers, id, peer)
		if (time_is_before_jiffies(READ_ONCE(peer->unused_since) +
					   (READ_ONCE(peer->faults) ?
						    FAULTY_LIFETIME :
						    UNUSED_LIFETIME)))
			remove_if_unused(peer);
	rcu_read_unlock();
}

bool sb_peer_any_within(const struct sb_device *device, const struct net *net)
{
	struct sb_peer *peer;
	unsigned long id;

	rcu_read_lock();
	xa_for_each(&sb_peers, id, peer)
		if (sb_peer_within(peer, device, net))
			break;
	rcu_read_unlock();
	return peer;
}

/* Their QPs must have been freed.  */
void sb_peer_purge(const struct sb_device *device, const struct net *net)
{
	struct sb_peer *peer;
	unsigned long id;

	rcu_read_lock();
	xa_for_each(&sb_peers, id, peer)
		if (sb_peer_within(peer, device, net))
			remove_if_unused(peer);
	rcu_read_unlock();
}

int sb_peer_init(void)
{
	return rhashtable_init(&table, &table_params);
}

void sb_peer_exit(void)
{
	WARN_ON(!xa_empty(&sb_peers));
	rhashtable_destroy(&table);
}
