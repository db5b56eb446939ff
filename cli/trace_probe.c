// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Finds one hop. The destination never answers on RoCE's port, so when a hop is
 * silent, scouts with the same TTL go to ports that are closed. They show
 * whether the destination or a router is that far away.
 */
#include <errno.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <poll.h>
#include <seqbalance/wire.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* This needs struct timespec first. */
#include <linux/errqueue.h>

#include "cli.h"
#include "trace.h"

/* Together they outlast the second for which a router may hold back ICMP. */
#define TRIES 8
#define TRY_US 200000
/* The least of these is the hop's time. Linux answers six in a row. */
#define SAMPLES 3
/* traceroute's ports. Each scout takes the next, and so may take another path. */
#define SCOUT_PORT 33434
#define OPCODE_UD_SEND_ONLY 0x64
#define DETH_LEN 8

/* To QP 0, which RoCE lacks, so rxe drops it without a word or a count. */
struct packet {
	struct sb_bth bth;
	uint8_t rest[DETH_LEN + SB_ICRC_LEN];
};

/* The search for one hop. */
struct search {
	int sock;
	const struct tuple *tuple;
	int ttl;
	int try;
	uint64_t sent_us[TRIES];
	struct hop hop;
};

uint64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

static bool is_ipv4(const struct tuple *tuple)
{
	return tuple->dst.any.sa_family == AF_INET;
}

union endpoint endpoint_of(const void *bytes, size_t size)
{
	union endpoint endpoint = {};

	if (size == sizeof(endpoint.v4.sin_addr)) {
		endpoint.v4.sin_family = AF_INET;
		memcpy(&endpoint.v4.sin_addr, bytes, size);
	} else if (size == sizeof(endpoint.v6.sin6_addr)) {
		endpoint.v6.sin6_family = AF_INET6;
		memcpy(&endpoint.v6.sin6_addr, bytes, size);
	}
	return endpoint;
}

bool same_address(const union endpoint *a, const union endpoint *b)
{
	if (a->any.sa_family != b->any.sa_family)
		return false;
	if (a->any.sa_family == AF_INET)
		return a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr;
	return IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr);
}

/* Both families keep the port in the same place. */
static union endpoint with_port(union endpoint endpoint, uint16_t port)
{
	endpoint.v4.sin_port = htons(port);
	return endpoint;
}

static void set_option(int sock, int level, int name, int value)
{
	if (setsockopt(sock, level, name, &value, sizeof(value)))
		die(EXIT_FAILURE, "cannot set up the socket: %s",
		    strerror(errno));
}

static int open_socket(const struct tuple *tuple, uint16_t sport)
{
	int sock =
		socket(tuple->dst.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	union endpoint src = with_port(tuple->src, sport);

	if (sock < 0)
		die(EXIT_FAILURE, "cannot open a socket: %s", strerror(errno));
	if (!bind(sock, &src.any, sizeof(src)))
		return sock;
	if (errno == EADDRINUSE && sport) {
		close(sock);
		return -1;
	}
	if (errno == EADDRNOTAVAIL)
		die(EXIT_FAILURE, "src is not an address of this host");
	die(EXIT_FAILURE, "cannot send from port %u: %s", tuple->sport,
	    strerror(errno));
}

/* Connecting sends nothing, but finds the route and with it the source. */
static void resolve_source(struct tuple *tuple)
{
	union endpoint dst = with_port(tuple->dst, SB_ROCE_PORT);
	socklen_t size = sizeof(tuple->src);
	int sock = open_socket(tuple, 0);

	if (connect(sock, &dst.any, sizeof(dst)) ||
	    getsockname(sock, &tuple->src.any, &size))
		die(EXIT_FAILURE, "no route to dst: %s", strerror(errno));
	close(sock);
}

int trace_open(struct tuple *tuple)
{
	int sock;

	resolve_source(tuple);
	sock = open_socket(tuple, tuple->sport);
	if (sock < 0)
		return -1;
	if (is_ipv4(tuple)) {
		set_option(sock, SOL_IP, IP_RECVERR, 1);
		set_option(sock, SOL_IP, IP_TOS, tuple->dscp << 2);
	} else {
		set_option(sock, SOL_IPV6, IPV6_RECVERR, 1);
		set_option(sock, SOL_IPV6, IPV6_TCLASS, tuple->dscp << 2);
		/* rxe sends a flow label of 0, and switches may hash on it. */
		set_option(sock, SOL_IPV6, IPV6_AUTOFLOWLABEL, 0);
	}
	return sock;
}

/* The PSN names the TTL and the try, since most routers quote it back. */
static void send_packet(const struct search *search, uint16_t dport)
{
	union endpoint dst = with_port(search->tuple->dst, dport);
	struct packet packet = {
		.bth.opcode = OPCODE_UD_SEND_ONLY,
		.bth.pkey = htons(SB_BTH_DEFAULT_PKEY),
		.bth.psn = htonl(search->ttl * TRIES + search->try),
	};

	/* A send fails once for an ICMP error that has just come in. */
	for (int i = 0; i < TRIES; i++)
		if (sendto(search->sock, &packet, sizeof(packet), 0, &dst.any,
			   sizeof(dst)) >= 0)
			return;
	die(EXIT_FAILURE, "cannot send: %s", strerror(errno));
}

static enum answer classify(const struct tuple *tuple,
			    const struct sock_extended_err *error,
			    const union endpoint *from)
{
	if (error->ee_type ==
	    (is_ipv4(tuple) ? ICMP_TIME_EXCEEDED : ICMP6_TIME_EXCEEDED))
		return ANSWER_ROUTER;
	if (same_address(from, &tuple->dst))
		return ANSWER_DESTINATION;
	return ANSWER_UNREACHABLE;
}

static void record(struct search *search, const struct sock_extended_err *error,
		   uint16_t dport, int try)
{
	struct hop *hop = &search->hop;
	union endpoint from = {};
	enum answer answer;

	memcpy(&from, SO_EE_OFFENDER(error),
	       is_ipv4(search->tuple) ? sizeof(from.v4) : sizeof(from.v6));
	answer = classify(search->tuple, error, &from);
	if (dport == SB_ROCE_PORT) {
		hop->answer = answer;
		hop->from = from;
		hop->error = error->ee_errno;
		hop->rtt_us = now_us() - search->sent_us[try];
	} else if (answer != ANSWER_UNREACHABLE && answer > hop->scouted) {
		/* A firewall that rejects a scout says nothing about RoCE. */
		hop->scouted = answer;
	}
}

static void receive_error(struct search *search)
{
	union {
		struct cmsghdr header;
		char bytes[256];
	} control;
	const struct sock_extended_err *error;
	union endpoint target;
	struct sb_bth quote;
	struct iovec iov = { &quote, sizeof(quote) };
	struct msghdr message = {
		.msg_name = &target,
		.msg_namelen = sizeof(target),
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t quoted = recvmsg(search->sock, &message, MSG_ERRQUEUE);
	uint32_t try = search->try;

	if (quoted < 0 || !CMSG_FIRSTHDR(&message))
		return;
	error = (const void *)CMSG_DATA(&control.header);
	if (error->ee_origin == SO_EE_ORIGIN_LOCAL)
		return;
	if (quoted == sizeof(quote))
		try = ntohl(quote.psn) - search->ttl * TRIES;
	/* Any other is a late answer about an earlier hop. */
	if (try <= (uint32_t)search->try)
		record(search, error, ntohs(target.v4.sin_port), try);
}

static void await_answer(struct search *search)
{
	uint64_t deadline_us = search->sent_us[search->try] + TRY_US;
	struct pollfd errors = { .fd = search->sock };

	for (uint64_t now = now_us(); !search->hop.answer && now < deadline_us;
	     now = now_us())
		if (poll(&errors, 1, (deadline_us - now + 999) / 1000) > 0)
			receive_error(search);
}

static struct search begin_search(int sock, const struct tuple *tuple, int ttl)
{
	if (is_ipv4(tuple))
		set_option(sock, SOL_IP, IP_TTL, ttl);
	else
		set_option(sock, SOL_IPV6, IPV6_UNICAST_HOPS, ttl);
	return (struct search){ .sock = sock, .tuple = tuple, .ttl = ttl };
}

/* One sample may have met a queue that the next does not. */
static struct hop quickest(struct search *search)
{
	struct hop best = search->hop;

	for (int i = 1;
	     i < SAMPLES && search->hop.answer && ++search->try < TRIES; i++) {
		search->hop = (struct hop){};
		search->sent_us[search->try] = now_us();
		send_packet(search, SB_ROCE_PORT);
		await_answer(search);
		if (search->hop.answer && search->hop.rtt_us < best.rtt_us)
			best.rtt_us = search->hop.rtt_us;
	}
	return best;
}

struct hop trace_hop(int sock, const struct tuple *tuple, int ttl)
{
	struct search search = begin_search(sock, tuple, ttl);

	for (; search.try < TRIES; search.try++) {
		search.sent_us[search.try] = now_us();
		send_packet(&search, SB_ROCE_PORT);
		/* Second, so that it does not use up a router's ICMP budget. */
		if (search.try && !search.hop.scouted)
			send_packet(&search, SCOUT_PORT + search.try);
		await_answer(&search);
		if (search.hop.answer ||
		    search.hop.scouted == ANSWER_DESTINATION)
			break;
	}
	return quickest(&search);
}

void trace_ask(int sock, const struct tuple *tuple, int ttl)
{
	struct search search = begin_search(sock, tuple, ttl);

	send_packet(&search, SB_ROCE_PORT);
}

struct hop trace_answer(int sock, const struct tuple *tuple, int ttl)
{
	struct search search = { .sock = sock, .tuple = tuple, .ttl = ttl };
	struct pollfd errors = { .fd = sock };

	for (int i = 0;
	     i < TRIES && !search.hop.answer && poll(&errors, 1, 0) > 0; i++)
		receive_error(&search);
	return search.hop;
}
