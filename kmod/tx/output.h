/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_OUTPUT_H
#define SB_OUTPUT_H

#include "tables/peer.h"

/**
 * struct sb_output - a RoCEv2 packet of our own
 * @peer: between which addresses
 * @sk: a QP's socket, to queue behind that QP's packets in this host; or NULL
 * @bth: the transport header
 * @payload: what follows it
 * @payload_len: its length, a multiple of 4
 * @udp_len: pad with zeros to this length, as far as the route allows
 * @port: source port
 * @tos: gives the DSCP; the ECN field is always ECT(0)
 */
struct sb_output {
	const struct sb_peer *peer;
	struct sock *sk;
	struct sb_bth bth;
	const void *payload;
	u32 payload_len;
	u32 udp_len;
	u16 port;
	u8 tos;
};

bool sb_output_send(const struct sb_output *output);

#endif
