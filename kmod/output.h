/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_OUTPUT_H
#define SB_OUTPUT_H

#include "peer.h"

/**
 * struct sb_output - a RoCEv2 packet of our own
 * @peer: between which addresses
 * @payload: what follows the BTH
 * @len: its length, a multiple of 4
 * @qpn: destination QP, and the bits that share its word
 * @port: source port
 * @opcode: BTH opcode
 * @tos: DSCP and ECN
 */
struct sb_output {
	const struct sb_peer *peer;
	const void *payload;
	u32 len;
	u32 qpn;
	u16 port;
	u8 opcode;
	u8 tos;
};

bool sb_output_send(const struct sb_output *output);

#endif
