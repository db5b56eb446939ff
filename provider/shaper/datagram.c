// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "datagram.h"

#include <netinet/in.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

#include "policy/module.h"

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static atomic_uint open_sockets;

static union address address_of(const struct sb_end *end,
				const struct sb_end *other, uint32_t ifindex)
{
	uint16_t port = htons(sb_exchange_port(end, other));
	struct in6_addr ip;

	memcpy(&ip, end->gid, sizeof(ip));
	if (IN6_IS_ADDR_V4MAPPED(&ip))
		return (union address){
			.v4 = { AF_INET, port, { ip.s6_addr32[3] }, {} }
		};
	return (union address){ .v6 = { AF_INET6, port, 0, ip, ifindex } };
}

/* Sockets share ports. Each is connected, and so gets only its own peer's mail. */
static int open_socket(const struct sb_meeting *meeting, struct sb_task *task)
{
	const struct sb_message *own = &meeting->exchange.own;
	union address local =
		address_of(&own->from, &own->to, meeting->ifindex);
	union address remote =
		address_of(&own->to, &own->from, meeting->ifindex);
	int fd = socket(local.any.sa_family,
			SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int yes = 1;

	if (fd >= 0 &&
	    (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) ||
	     bind(fd, &local.any, sizeof(local)) ||
	     connect(fd, &remote.any, sizeof(remote)) ||
	     (task && sb_engine_watch(fd, task)))) {
		close(fd);
		return -1;
	}
	return fd;
}

unsigned int sb_datagram_path_mtu(const struct sb_meeting *meeting)
{
	int fd = open_socket(meeting, NULL);
	socklen_t size = sizeof(int);
	unsigned int mtu = 0;

	if (fd < 0)
		return 0;
	/* An IPv4 socket refuses the first. */
	if (getsockopt(fd, IPPROTO_IPV6, IPV6_MTU, &mtu, &size))
		getsockopt(fd, IPPROTO_IP, IP_MTU, &mtu, &size);
	close(fd);
	return mtu;
}

/* Returns the length, or -1 with the cause. */
static ssize_t relay(struct sb_shaper *shaper, void *bytes, size_t len,
		     bool send, struct cause *cause)
{
	const struct sb_message *own = &shaper->meeting.exchange.own;
	/* The application may be destroying its own. */
	struct ibv_qp name = { .context = shaper->context->ibv,
			       .qp_num = shaper->qp_num };
	struct sb_relayed relayed = {
		.port = sb_exchange_port(&own->from, &own->to),
		.peer_port = sb_exchange_port(&own->to, &own->from),
		.bytes = bytes,
		.len = len,
	};

	return sb_module_relay(&name, &relayed, send, cause) ?
		       -1 :
		       (ssize_t)relayed.len;
}

bool sb_datagram_open(struct sb_shaper *shaper, struct cause *cause)
{
	struct sb_meeting *meeting = &shaper->meeting;
	struct cause refusal;
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files) &&
	    open_sockets >= files.rlim_cur / 4)
		return refuse(cause, "too many QPs connect; raise 'ulimit -n'");
	meeting->socket = open_socket(meeting, &shaper->setup);
	meeting->open = meeting->socket >= 0;
	if (meeting->open) {
		open_sockets++;
		return true;
	}
	/* These mean that the QP's address is in another network namespace. */
	if (errno != EADDRNOTAVAIL && errno != ENETUNREACH && errno != ENODEV)
		return refuse(cause,
			      "cannot open a UDP socket to the peer: %m");
	meeting->open = relay(shaper, NULL, 0, true, &refusal) >= 0;
	return meeting->open ||
	       refuse(cause,
		      "this network namespace cannot reach the peer, and %.150s",
		      refusal.text);
}

void sb_datagram_close(struct sb_shaper *shaper)
{
	struct sb_meeting *meeting = &shaper->meeting;

	if (meeting->open && meeting->socket >= 0) {
		sb_engine_unwatch(meeting->socket, &shaper->setup);
		close(meeting->socket);
		open_sockets--;
	}
	meeting->open = false;
}

void sb_datagram_send(struct sb_shaper *shaper, void *bytes, size_t len)
{
	struct cause unused;

	if (shaper->meeting.socket < 0)
		relay(shaper, bytes, len, true, &unused);
	else
		send(shaper->meeting.socket, bytes, len, 0);
}

ssize_t sb_datagram_receive(struct sb_shaper *shaper, void *bytes, size_t size)
{
	struct cause unused;

	if (shaper->meeting.socket < 0)
		return relay(shaper, bytes, size, false, &unused) ?: -1;
	return recv(shaper->meeting.socket, bytes, size, 0);
}
