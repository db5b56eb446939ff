/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What SeqBalance reads and writes on the wire. See docs/protocol.md. */
#ifndef SEQBALANCE_WIRE_H
#define SEQBALANCE_WIRE_H

#include <linux/types.h>

#define SB_ROCE_PORT 4791
#define SB_ICRC_LEN 4

/* The UDP ports on which the Shaper's two ends meet. */
#define SB_EXCHANGE_FIRST_PORT 27910
#define SB_EXCHANGE_PORTS 256

/* InfiniBand's base transport header, which follows the UDP header. */
struct sb_bth {
	__u8 opcode;
	__u8 flags;
	__be16 pkey;
	__be32 qpn;
	__be32 psn;
};

#define SB_BTH_NUMBER_MASK 0x00ffffffU
#define SB_BTH_QPN_BECN 0x40000000U
#define SB_BTH_PSN_ACK_REQ 0x80000000U
#define SB_BTH_DEFAULT_PKEY 0xffff

/* Follows the BTH of a READ request. */
struct sb_reth {
	__be32 address[2];
	__be32 rkey;
	__be32 length;
};

/* The first byte after the BTH of an ACK tells an ACK from a NAK. */
#define SB_AETH_LEN 4
#define SB_AETH_KIND_MASK 0xe0
#define SB_AETH_ACK 0x00
#define SB_AETH_RNR_NAK 0x20
#define SB_AETH_SEQUENCE_NAK 0x60

enum sb_opcode {
	SB_OP_SEND_FIRST = 0x00,
	SB_OP_WRITE_FIRST = 0x06,
	SB_OP_WRITE_ONLY = 0x0a,
	SB_OP_READ_REQUEST = 0x0c,
	SB_OP_READ_RESPONSE_FIRST = 0x0d,
	SB_OP_READ_RESPONSE_MIDDLE = 0x0e,
	SB_OP_READ_RESPONSE_LAST = 0x0f,
	SB_OP_READ_RESPONSE_ONLY = 0x10,
	SB_OP_ACK = 0x11,
	SB_OP_ATOMIC_ACK = 0x12,
	SB_OP_RC_LAST = 0x1f,
	/* The kernel's IB_OPCODE_CNP is InfiniBand's 0x80, not RoCEv2's. */
	SB_OP_CNP = 0x81,
	/* 0xc0 to 0xff are left to manufacturers. */
	SB_OP_PROBE = 0xf5,
	SB_OP_ECHO = 0xf6,
};

#define SB_CNP_PAYLOAD_LEN 16

#define SB_PROBE_MAGIC 0x5342 /* "SB" */
#define SB_PROBE_VERSION 1

/* Set in an echo whose probe arrived with a CE mark. */
#define SB_PROBE_MARKED 0x01
/* Follows a response stream's packets; echoed in every mode. */
#define SB_PROBE_FENCE 0x02
/*
 * Looks for a dead path. The echo is as large and carries a token. If the QP's
 * responses may be moved, its PSN is the number of the QP that they go to.
 */
#define SB_PROBE_CHECK 0x04
/* In a check: echo from the port of the QP's responses, if it has sent any. */
#define SB_PROBE_AS_RESPONSE 0x08
/* Instead of an echo, send a NAK that makes the prober's QP retransmit. */
#define SB_PROBE_RESTART 0x10
/* In a restart: first move the QP's responses to echo_port. */
#define SB_PROBE_MOVE 0x20

/**
 * struct sb_probe - payload of a probe and of its echo
 * @magic: SB_PROBE_MAGIC
 * @version: SB_PROBE_VERSION; later versions may only append fields
 * @flags: SB_PROBE_*; unknown bits are ignored
 * @port: source port that the probe was sent from
 * @echo_port: source port that the echo must be sent from
 * @qpn: a QP on the echoing host that is connected to the prober
 * @arrived_ns: in an echo, the low bits of the echoing host's clock; in the
 *	echo to a check and in a restart, the token
 * @cookie: opaque to the echoing host, which copies it
 */
struct sb_probe {
	__be16 magic;
	__u8 version;
	__u8 flags;
	__be16 port;
	__be16 echo_port;
	__be32 qpn;
	__be32 arrived_ns;
	__u8 cookie[16];
};

#endif
