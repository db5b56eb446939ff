// SPDX-License-Identifier: GPL-2.0
/*
 * The Shaper's two ends meet over UDP, between their QPs' addresses. A container
 * that uses the host's device has no socket that can. So we lend it one: for a QP
 * of its own, to that QP's peer, on the exchange's ports alone. All of this is
 * under sb_app_mutex.
 */
#include <rdma/ib_cache.h>

#include "tables/app.h"
#include "tx/relay.h"

#define MAX_RELAYS_PER_USER 1024
/* The Shaper asks at least every two seconds while it waits. */
#define IDLE_LIFETIME (5 * HZ)
/* A few datagrams, which is all that an exchange has under way. */
#define RECEIVE_BYTES 4096

struct relay {
	struct list_head link;
	struct sb_relay_ends ends;
	struct socket *socket;
	unsigned long used_at;
};

static LIST_HEAD(relays);

static bool is_exchange_port(u32 port)
{
	return port - SB_EXCHANGE_FIRST_PORT < SB_EXCHANGE_PORTS;
}

/* Fills in the addresses. Returns false if `ends` may have no relay. */
bool sb_relay_address(const struct sb_device *device,
		      const struct ib_qp_attr *attr, struct sb_relay_ends *ends)
{
	const struct ib_global_route *route = rdma_ah_read_grh(&attr->ah_attr);
	const struct ib_gid_attr *gid;
	struct net_device *netdev;

	if (attr->qp_state < IB_QPS_RTR || attr->qp_state == IB_QPS_ERR ||
	    !is_exchange_port(ends->port) || !is_exchange_port(ends->peer_port))
		return false;
	gid = rdma_get_gid_attr(device->ibdev, 1, route->sgid_index);
	if (IS_ERR(gid))
		return false;
	memcpy(&ends->local, &gid->gid, sizeof(ends->local));
	memcpy(&ends->remote, &route->dgid, sizeof(ends->remote));
	rcu_read_lock();
	netdev = rcu_dereference(gid->ndev);
	if (netdev && net_eq(dev_net(netdev), &init_net))
		ends->ifindex = netdev->ifindex;
	rcu_read_unlock();
	rdma_put_gid_attr(gid);
	return ends->ifindex;
}

/* An IPv6 socket takes IPv4-mapped addresses too, but may be missing. */
static int address_of(const struct in6_addr *ip, u16 port, u32 ifindex,
		      struct sockaddr_storage *address)
{
	if (ipv6_addr_v4mapped(ip)) {
		*(struct sockaddr_in *)address =
			(struct sockaddr_in){ AF_INET,
					      htons(port),
					      { ip->s6_addr32[3] } };
		return sizeof(struct sockaddr_in);
	}
	*(struct sockaddr_in6 *)address =
		(struct sockaddr_in6){ AF_INET6, htons(port), 0, *ip, ifindex };
	return sizeof(struct sockaddr_in6);
}

/* As the Shaper's own sockets, these share ports and get only their peer's mail. */
static int open_socket(struct relay *relay)
{
	const struct sb_relay_ends *ends = &relay->ends;
	struct sockaddr_storage address;
	int len = address_of(&ends->local, ends->port, ends->ifindex, &address);
	int err = sock_create_kern(&init_net, address.ss_family, SOCK_DGRAM,
				   IPPROTO_UDP, &relay->socket);

	if (err)
		return err;
	sock_set_reuseaddr(relay->socket->sk);
	sock_set_rcvbuf(relay->socket->sk, RECEIVE_BYTES);
	err = kernel_bind(relay->socket, (void *)&address, len);
	len = address_of(&ends->remote, ends->peer_port, ends->ifindex,
			 &address);
	err = err ?: kernel_connect(relay->socket, (void *)&address, len, 0);
	if (err)
		sock_release(relay->socket);
	return err;
}

static void drop(struct relay *relay)
{
	list_del(&relay->link);
	sock_release(relay->socket);
	kfree(relay);
}

/* A QP has one at most. */
static struct relay *get(const struct sb_relay_ends *ends)
{
	struct relay *relay, *next;
	u32 count = 0;
	int err;

	list_for_each_entry_safe(relay, next, &relays, link) {
		if (!memcmp(&relay->ends, ends, sizeof(*ends)))
			return relay;
		if (relay->ends.device_index == ends->device_index &&
		    relay->ends.qpn == ends->qpn)
			drop(relay);
		else if (uid_eq(relay->ends.uid, ends->uid) &&
			 ++count == MAX_RELAYS_PER_USER)
			return ERR_PTR(-E2BIG);
	}
	relay = kzalloc(sizeof(*relay), GFP_KERNEL_ACCOUNT);
	if (!relay)
		return ERR_PTR(-ENOMEM);
	relay->ends = *ends;
	err = open_socket(relay);
	if (err) {
		kfree(relay);
		return ERR_PTR(err);
	}
	list_add(&relay->link, &relays);
	return relay;
}

/* Either datagram may be empty. What is lost, the Shaper repeats. */
int sb_relay_exchange(const struct sb_relay_ends *ends, struct kvec *out,
		      struct kvec *in)
{
	struct msghdr sent = { .msg_flags = MSG_DONTWAIT }, received = {};
	struct relay *relay = get(ends);
	int len;

	lockdep_assert_held(&sb_app_mutex);
	if (IS_ERR(relay))
		return PTR_ERR(relay);
	relay->used_at = jiffies;
	if (out->iov_len)
		kernel_sendmsg(relay->socket, &sent, out, 1, out->iov_len);
	len = in->iov_len ? kernel_recvmsg(relay->socket, &received, in, 1,
					   in->iov_len, MSG_DONTWAIT) :
			    0;
	in->iov_len = max(len, 0);
	return 0;
}

void sb_relay_collect(void)
{
	struct relay *relay, *next;

	if (!mutex_trylock(&sb_app_mutex))
		return;
	list_for_each_entry_safe(relay, next, &relays, link)
		if (time_is_before_jiffies(relay->used_at + IDLE_LIFETIME))
			drop(relay);
	mutex_unlock(&sb_app_mutex);
}

/* Call once nothing else can. */
void sb_relay_purge(void)
{
	struct relay *relay, *next;

	list_for_each_entry_safe(relay, next, &relays, link)
		drop(relay);
}
