// SPDX-License-Identifier: GPL-2.0
#include "parse.h"

#define RETH_LENGTH_OFFSET (SB_HEADERS_LEN + offsetof(struct sb_reth, length))

static u32 word_at(const u8 *bytes)
{
	return (u32)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

struct sb_request sb_parse_request(const u8 *udp, u32 len)
{
	u32 psn_word = word_at(udp + SB_UDP_LEN + offsetof(struct sb_bth, psn));
	u8 opcode = udp[SB_UDP_LEN];
	struct sb_request request = {
		.psn = psn_word & SB_BTH_NUMBER_MASK,
		.bytes = len,
		.asks = psn_word & SB_BTH_PSN_ACK_REQ,
		.opens_long = opcode == SB_OP_SEND_FIRST ||
			      opcode == SB_OP_WRITE_FIRST,
	};

	if (len < SB_MIN_UDP_LEN + sizeof(struct sb_reth))
		return request;
	if (opcode == SB_OP_READ_REQUEST)
		request.read_bytes = word_at(udp + RETH_LENGTH_OFFSET);
	else if (opcode == SB_OP_WRITE_FIRST)
		request.write_bytes = word_at(udp + RETH_LENGTH_OFFSET);
	return request;
}

/* Returns false unless it is a response, and as long as its opcode demands. */
bool sb_parse_answer(const u8 *udp, u32 len, enum sb_answer *answer)
{
	u8 kind = udp[SB_HEADERS_LEN] & SB_AETH_KIND_MASK;
	u32 body = len - SB_MIN_UDP_LEN;

	*answer = SB_ANSWER_ACK;
	switch (udp[SB_UDP_LEN]) {
	case SB_OP_ACK:
		if (kind != SB_AETH_ACK)
			*answer = kind == SB_AETH_RNR_NAK ? SB_ANSWER_RNR :
							    SB_ANSWER_NAK;
		return body == SB_AETH_LEN;
	case SB_OP_ATOMIC_ACK:
		return body == SB_AETH_LEN + sizeof(u64);
	case SB_OP_READ_RESPONSE_FIRST:
		*answer = SB_ANSWER_READ_FIRST;
		break;
	case SB_OP_READ_RESPONSE_MIDDLE:
		*answer = SB_ANSWER_READ_MIDDLE;
		break;
	case SB_OP_READ_RESPONSE_LAST:
		*answer = SB_ANSWER_READ_LAST;
		break;
	case SB_OP_READ_RESPONSE_ONLY:
		break;
	default:
		return false;
	}
	return body >= SB_AETH_LEN && body % 4 == 0;
}

/* Takes the payload of a probe or an echo. Later versions may be longer. */
bool sb_parse_probe(const u8 *udp, u32 len, struct sb_probe *probe)
{
	const u8 *payload = udp + SB_HEADERS_LEN;

	if (len < SB_MIN_UDP_LEN + sizeof(*probe) || len % 4 ||
	    word_at(payload) >> 16 != SB_PROBE_MAGIC)
		return false;
	memcpy(probe, payload, sizeof(*probe));
	return probe->version;
}
