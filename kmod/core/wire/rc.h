/* SPDX-License-Identifier: GPL-2.0 */
/* What the core needs to know of RC's packets, and of how rxe sends them. */
#ifndef SB_CORE_RC_H
#define SB_CORE_RC_H

#include "psn.h"

/* rxe sends no request more than this many PSNs past its oldest open one. */
#define SB_RXE_WINDOW 128
#define SB_SMALLEST_MTU 256
#define SB_LARGEST_MTU 4096

/**
 * struct sb_request - a request packet
 * @psn: its sequence number
 * @bytes: its length on the wire
 * @read_bytes: the length asked for by a READ, else 0
 * @write_bytes: the length of the WRITE that it opens, else 0
 * @asks: it will draw a response
 * @opens_long: it is the first of several packets of a message
 */
struct sb_request {
	u32 psn;
	u32 bytes;
	u32 read_bytes;
	u32 write_bytes;
	bool asks;
	bool opens_long;
};

/**
 * struct sb_response - a response packet that is to be sent
 * @psn: its sequence number
 * @is_data: it is READ data
 * @at_boundary: it opens a message
 */
struct sb_response {
	u32 psn;
	bool is_data;
	bool at_boundary;
};

/* A response that has arrived. */
enum sb_answer {
	SB_ANSWER_ACK,
	SB_ANSWER_READ_FIRST,
	SB_ANSWER_READ_MIDDLE,
	SB_ANSWER_READ_LAST,
	SB_ANSWER_NAK,
	SB_ANSWER_RNR,
};

static inline bool sb_answer_is_nak(enum sb_answer answer)
{
	return answer == SB_ANSWER_NAK || answer == SB_ANSWER_RNR;
}

#endif
