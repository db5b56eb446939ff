/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef FORGE_PACKET_H
#define FORGE_PACKET_H

#include <netinet/ip.h>
#include <netinet/udp.h>
#include <seqbalance/wire.h>
#include <stdbool.h>

/* Lengths count from the BTH to the ICRC. */
#define BARE_LEN (sizeof(struct sb_bth) + SB_ICRC_LEN)
#define MAX_LEN 65000

struct packet {
	struct iphdr ip;
	struct udphdr udp;
	struct sb_bth bth;
	union {
		struct sb_probe probe;
		uint8_t payload[MAX_LEN];
	};
};

/* Completes the headers, and ends `len` bytes with an ICRC if there is room. */
void packet_seal(struct packet *packet, size_t len, bool right_icrc);

void packet_send(const struct packet *packet);

#endif
