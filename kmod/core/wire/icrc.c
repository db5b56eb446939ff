// SPDX-License-Identifier: GPL-2.0
/*
 * Patching the ICRC without reading the payload.
 *
 * A CRC is linear: flipping one bit of a message flips a set of CRC bits that
 * depends only on the distance from that bit to the end. We change 17 bits at
 * most, at fixed offsets from the UDP header, so 17 words for each packet
 * length describe every patch.
 */
#include "icrc.h"

#define CRC32_POLYNOMIAL 0xedb88320U
#define PORT_BITS 16
#define ACK_REQ_BIT PORT_BITS
#define ACK_REQ_OFFSET 16 /* from the UDP header */
#define ICRC_LEN 4

static u32 flips[SB_ICRC_MAX_UDP_LEN / 4 + 1][PORT_BITS + 1];

static u32 append_zeros(u32 crc, u32 bytes)
{
	u32 bit;

	for (bit = 0; bit < bytes * 8; bit++)
		crc = (crc >> 1) ^ (crc & 1 ? CRC32_POLYNOMIAL : 0);
	return crc;
}

static void fill_column(u32 column, u32 offset, u8 mask)
{
	u32 crc = append_zeros(mask, SB_ICRC_MIN_UDP_LEN - ICRC_LEN - offset);
	u32 len;

	for (len = SB_ICRC_MIN_UDP_LEN; len <= SB_ICRC_MAX_UDP_LEN; len += 4) {
		flips[len / 4][column] = crc;
		crc = append_zeros(crc, 4);
	}
}

void sb_icrc_init(void)
{
	u32 bit;

	/* The port is big-endian: its low byte comes second. */
	for (bit = 0; bit < PORT_BITS; bit++)
		fill_column(bit, bit < 8 ? 1 : 0, 1U << (bit % 8));
	fill_column(ACK_REQ_BIT, ACK_REQ_OFFSET, 0x80);
}

/* What to XOR into the little-endian ICRC of a packet of patchable length. */
u32 sb_icrc_delta(u32 udp_len, u16 port_xor, bool flip_ack_req)
{
	const u32 *row = flips[udp_len / 4];
	u32 delta = flip_ack_req ? row[ACK_REQ_BIT] : 0;
	u32 bits;

	for (bits = port_xor; bits; bits &= bits - 1)
		delta ^= row[__ffs(bits)];
	return delta;
}
