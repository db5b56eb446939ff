/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_PEER_H
#define SB_PEER_H

#include <linux/refcount.h>
#include <linux/rhashtable.h>
#include <net/ipv6.h>

#include "base/config.h"
#include "base/device.h"

#define SB_MAX_PEERS 16384
#define SB_PATH_SLOTS 32

/* IPv4 addresses are IPv4-mapped, as in a GID. There is no padding. */
struct sb_peer_key {
	struct in6_addr local;
	struct in6_addr remote;
	struct net *net;
	unsigned long ifindex;
};

/**
 * struct sb_path - what has been seen of one source port
 * @used_at: when anything was last noted here
 * @probed_at: when the newest echoed probe left, or 0
 * @fault_at: when @fault was found
 * @delay: that probe's one-way delay, plus the offset between two clocks
 * @base: the lowest @delay of this port
 * @marks: marked probes, and CNPs while a stream was on it
 * @port: the source port, or 0 in an empty slot
 * @tos: the DSCP that @fault was found with
 * @fault: the state dead, slow or lossy until it is seen repaired; else 0
 * @marked: the newest probe met a CE mark
 */
struct sb_path {
	u64 used_at;
	u64 probed_at;
	u64 fault_at;
	u32 delay;
	u32 base;
	u32 marks;
	u16 port;
	u8 tos;
	u8 fault;
	bool marked;
};

/**
 * struct sb_peer - one pair of addresses that RC QPs run between
 * @key: the addresses, and the interface that they meet on
 * @node: in the table of peers
 * @device: the rxe device; it outlives its peers
 * @users: one for each QP, and one for the table
 * @id: index in sb_peers
 * @unused_since: jiffies when a reference was last dropped
 * @longest_udp_len: that its QPs have sent, or one that any path carries
 * @balanced: one of its QPs has been in mode balance
 * @rcu: for freeing
 * @paths: what its QPs tell one another; see there for why it has no lock
 * @lock: guards the fields below, and no data packet or ACK takes it
 * @echo_clock: the time up to which echoes have been paid for
 * @faults: how many of @table have one; also read without the lock
 * @table: the ports last heard of; see path.c
 */
struct sb_peer {
	struct sb_peer_key key;
	struct rhash_head node;
	struct sb_device *device;
	refcount_t users;
	u32 id;
	unsigned long unused_since;
	u16 longest_udp_len;
	bool balanced;
	struct rcu_head rcu;
	struct sb_paths paths;

	spinlock_t lock; /* see above */
	u64 echo_clock;
	u8 faults;
	struct sb_path table[SB_PATH_SLOTS];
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
	WRITE_ONCE(peer->paths.stray_at, ktime_get_ns());
}

/* Does the peer belong to this device, or else to this namespace? */
static inline bool sb_peer_within(const struct sb_peer *peer,
				  const struct sb_device *device,
				  const struct net *net)
{
	return peer->device == device || peer->key.net == net;
}

#endif
