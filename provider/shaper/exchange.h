/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What two shims say to each other; see docs/protocol.md. Nothing here does I/O. */
#ifndef SB_SHAPER_EXCHANGE_H
#define SB_SHAPER_EXCHANGE_H

#include <infiniband/seqbalancedv.h>

#include "key.h"

#define SB_NONCE_BYTES 16

/* Each stage but the last includes those before it. */
enum sb_stage {
	SB_STAGE_HELLO,
	/* The sender has created the lanes that it lists. */
	SB_STAGE_OFFER,
	/* Its inbound lanes are connected. */
	SB_STAGE_READY,
	/* It has seen READY. */
	SB_STAGE_DONE,
	/* It has no lanes to offer. */
	SB_STAGE_DECLINED,
};

struct sb_end {
	uint8_t gid[16];
	__be32 qpn;
};

struct sb_message {
	uint8_t magic[4];
	uint8_t version;
	uint8_t stage;
	/* How many the sender wants. The lower wish holds. */
	uint8_t lane_count;
	/* The sender's QP allows remote writes. */
	uint8_t writable;
	struct sb_end from, to;
	uint8_t nonce[SB_NONCE_BYTES];
	uint8_t echo[SB_NONCE_BYTES];
	struct sb_lane_offer {
		__be32 out_qpn;
		__be32 out_psn;
		__be32 in_qpn;
	} lanes[SEQBALANCEDV_MAX_LANES];
	uint8_t mac[crypto_auth_BYTES];
};

struct sb_exchange {
	const struct sb_key *key;
	struct sb_message own;
	/* The peer has echoed our nonce, and own.echo holds its own for good. */
	bool proven;
};

enum sb_verdict {
	SB_VERDICT_IGNORE,
	SB_VERDICT_WRONG_KEY,
	/* Made with the key, but at any time. It gets an answer and no more. */
	SB_VERDICT_UNPROVEN,
	SB_VERDICT_FRESH,
};

void sb_exchange_begin(struct sb_exchange *exchange, const struct sb_key *key,
		       const struct sb_end *own, const struct sb_end *peer);
/* The UDP port from which @from talks to @to. */
uint16_t sb_exchange_port(const struct sb_end *from, const struct sb_end *to);

enum sb_verdict sb_exchange_read(struct sb_exchange *exchange,
				 const void *bytes, size_t len,
				 struct sb_message *message);
/* @heard is the message that this one answers, or NULL. */
struct sb_message sb_exchange_write(const struct sb_exchange *exchange,
				    const struct sb_message *heard);

#endif
