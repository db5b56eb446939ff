// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An input is a series of datagrams. Each is a byte of options, and then bytes
 * that are XORed onto a true answer from the peer.
 */
#include <endian.h>

#include "fuzz.h"
#include "shaper/exchange.h"

enum option {
	/* It is signed anew, as by a faulty peer that has the key. */
	SIGN = 1,
	SHORTEN = 2,
	/* The bytes stand for themselves. */
	RAW = 4,
};

static const struct sb_key key = { { 1 } };
static const struct sb_end ends[] = { { { 1 }, 0 }, { { 2 }, 0 } };

static void judge(enum sb_verdict verdict, const struct sb_exchange *before,
		  const struct sb_exchange *after,
		  const struct sb_message *heard)
{
	if (verdict != SB_VERDICT_FRESH) {
		require(!memcmp(&before->own, &after->own,
				sizeof(after->own)) &&
				before->proven == after->proven,
			"a message that is not fresh has changed the exchange");
		return;
	}
	require(!memcmp(heard->echo, before->own.nonce, SB_NONCE_BYTES),
		"a replay is fresh");
	require(!before->proven || !memcmp(before->own.echo, after->own.echo,
					   SB_NONCE_BYTES),
		"the peer has been replaced");
	require(heard->lane_count - 1U < SEQBALANCEDV_MAX_LANES,
		"the count is out of range");
	require(heard->stage <= SB_STAGE_DECLINED, "the stage is out of range");
	require(be32toh(heard->offer.qpn) < 1 << 24,
		"the QP number is out of range");
}

static void deliver(struct sb_exchange *own, const struct sb_message *answer,
		    uint8_t options, const uint8_t *data, size_t size)
{
	struct sb_message message = {}, heard;
	size_t len = options & SHORTEN ? size : sizeof(message);
	struct sb_exchange before = *own;
	enum sb_verdict verdict;

	if (!(options & RAW))
		message = *answer;
	for (size_t i = 0; i < size; i++)
		((uint8_t *)&message)[i] ^= data[i];
	if (options & SIGN)
		crypto_auth(message.mac, (uint8_t *)&message,
			    offsetof(struct sb_message, mac), key.bytes);
	verdict = sb_exchange_read(own, &message, len, &heard);
	if (verdict > SB_VERDICT_WRONG_KEY && !(options & SIGN))
		require(!memcmp(&message, answer, sizeof(message)),
			"a forgery has passed");
	judge(verdict, &before, own, &heard);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sb_exchange own, peer;
	struct sb_message answer;

	sb_exchange_begin(&own, &key, &ends[0], &ends[1]);
	sb_exchange_begin(&peer, &key, &ends[1], &ends[0]);
	memset(own.own.nonce, 1, SB_NONCE_BYTES);
	memset(peer.own.nonce, 2, SB_NONCE_BYTES);
	peer.own.lane_count = 4;
	answer = sb_exchange_write(&peer, &own.own);

	for (size_t len; size; data += 1 + len, size -= 1 + len) {
		len = size - 1 < sizeof(answer) ? size - 1 : sizeof(answer);
		deliver(&own, &answer, data[0], data + 1, len);
	}
	return 0;
}
