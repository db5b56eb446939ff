// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* RoCEv2 over IPv4, through a raw socket. */
#include "packet.h"

#include <err.h>
#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

/* What fits the fabric's MTU. */
#define FRAGMENT_LEN 4176
#define HOP_LIMIT 64

/* Ones stand in for InfiniBand's route header and all that routers change. */
static uint32_t icrc(const struct packet *packet, size_t len)
{
	static const uint64_t route_header = UINT64_MAX;
	struct {
		struct iphdr ip;
		struct udphdr udp;
		struct sb_bth bth;
	} masked = { packet->ip, packet->udp, packet->bth };
	uint32_t crc;

	masked.ip.tos = 0xff;
	masked.ip.ttl = 0xff;
	masked.ip.check = 0xffff;
	masked.udp.check = 0xffff;
	masked.bth.qpn |= htonl(~SB_BTH_NUMBER_MASK);
	crc = crc32(0, (const void *)&route_header, sizeof(route_header));
	crc = crc32(crc, (const void *)&masked, sizeof(masked));
	return crc32(crc, packet->payload, len - BARE_LEN);
}

void packet_seal(struct packet *packet, size_t len, bool right_icrc)
{
	static uint16_t sealed;
	uint32_t crc;

	packet->ip.version = 4;
	packet->ip.ihl = sizeof(packet->ip) / 4;
	packet->ip.tot_len = htons(offsetof(struct packet, bth) + len);
	/* The kernel would replace an ID of 0, which the ICRC covers. */
	packet->ip.id = htons(0x8000 | sealed++);
	packet->ip.frag_off = 0;
	packet->ip.ttl = HOP_LIMIT;
	packet->ip.protocol = IPPROTO_UDP;
	packet->udp.dest = htons(SB_ROCE_PORT);
	packet->udp.len = htons(sizeof(packet->udp) + len);
	packet->udp.check = 0;
	if (len < BARE_LEN)
		return;
	crc = htole32(icrc(packet, len) ^ !right_icrc);
	memcpy(packet->payload + len - BARE_LEN, &crc, sizeof(crc));
}

void packet_send(const struct packet *packet)
{
	struct sockaddr_in to = { .sin_family = AF_INET,
				  .sin_addr.s_addr = packet->ip.daddr };
	size_t len = ntohs(packet->ip.tot_len) - sizeof(packet->ip);
	struct iphdr ip = packet->ip;
	struct iovec parts[2] = { { &ip, sizeof(ip) } };
	struct msghdr message = { .msg_name = &to,
				  .msg_namelen = sizeof(to),
				  .msg_iov = parts,
				  .msg_iovlen = 2 };
	static int fd = -1;

	if (fd < 0)
		fd = socket(AF_INET, SOCK_RAW, IPPROTO_RAW);
	if (fd < 0)
		err(EXIT_FAILURE, "cannot open a raw socket");
	for (size_t at = 0; at < len; at += FRAGMENT_LEN) {
		parts[1].iov_base = (char *)&packet->udp + at;
		parts[1].iov_len = MIN(len - at, FRAGMENT_LEN);
		ip.frag_off =
			htons(at / 8 | (len - at > FRAGMENT_LEN ? IP_MF : 0));
		if (sendmsg(fd, &message, 0) < 0 && errno != ENOBUFS)
			err(EXIT_FAILURE, "cannot send");
	}
}
