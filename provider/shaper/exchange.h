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
	/* The sender has created the control QP that it names. */
	SB_STAGE_OFFER,
	/* That QP is connected. */
	SB_STAGE_READY,
	/* It has seen READY. */
	SB_STAGE_DONE,
	/* It cannot have lanes. */
	SB_STAGE_DECLINED,
};

enum sb_right {
	SB_RIGHT_WRITE = 0x1,
	SB_RIGHT_READ = 0x2,
	/* The length of a WRITE with immediate will be restored. */
	SB_RIGHT_IMMEDIATE = 0x4,
};

static inline uint8_t sb_rights_of(unsigned int access)
{
	return (access & IBV_ACCESS_REMOTE_WRITE ? SB_RIGHT_WRITE : 0) |
	       (access & IBV_ACCESS_REMOTE_READ ? SB_RIGHT_READ : 0);
}

struct sb_offer {
	__be32 qpn, psn;
	/* READs that a QP may have outstanding. */
	__be32 reads;
	/* Of the mailbox. */
	__be32 rkey;
	__be64 address;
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
	/* What may be split towards the sender. */
	uint8_t rights;
	struct sb_end from, to;
	uint8_t nonce[SB_NONCE_BYTES];
	uint8_t echo[SB_NONCE_BYTES];
	struct sb_offer offer;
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
