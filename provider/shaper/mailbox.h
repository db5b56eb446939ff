/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A shaper's own registered memory. docs/protocol.md says what its peer sees of it. */
#ifndef SB_SHAPER_MAILBOX_H
#define SB_SHAPER_MAILBOX_H

#include "objects/domain.h"

#define SB_LARGEST_MTU 4096
/* Split WRITEs with immediate whose completions the peer has yet to poll. */
#define SB_LENGTHS 128
#define SB_INBOX 32
#define SB_OUTBOX 64

enum sb_word_type {
	/* Destroy this lane, and connect a new one to `value` unless that is 0. */
	SB_WORD_OPEN,
	/* Done. `value` is the new QP, or 0. */
	SB_WORD_OPENED,
	/* Put the remote key `value` on the notice, if it is relaxed. */
	SB_WORD_ASK,
	SB_WORD_LISTED,
};

/* What a SEND on the control QP holds. */
struct sb_word {
	uint8_t type;
	uint8_t lane;
	uint8_t zero[2];
	__be32 value;
	__be32 psn;
};

struct sb_notice {
	/* WRITEs with immediate whose completions have been polled. */
	__be32 immediates;
	__be32 relaxed_keys[SB_LISTED_KEYS];
};

/* The length of the WRITE with immediate that has this number, from 0. */
struct sb_length {
	__be32 number;
	__be32 bytes;
};

struct sb_mailbox {
	/* For data that nobody looks at. */
	uint8_t scratch[SB_LARGEST_MTU];
	struct sb_notice notice;
	struct sb_length lengths[SB_LENGTHS];

	/* Our copies of the peer's. */
	struct sb_notice peer_notice;
	struct sb_length peer_lengths[SB_LENGTHS];
	struct sb_word inbox[SB_INBOX], outbox[SB_OUTBOX];
};

#endif
