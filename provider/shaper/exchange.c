// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "exchange.h"

#include <endian.h>
#include <seqbalance/wire.h>

#define VERSION 2
#define MAX_24_BITS 0xffffff
#define SIGNED_BYTES offsetof(struct sb_message, mac)

_Static_assert(sizeof(struct sb_message) == 136, "the format has no padding");

void sb_exchange_begin(struct sb_exchange *exchange, const struct sb_key *key,
		       const struct sb_end *own, const struct sb_end *peer)
{
	*exchange = (struct sb_exchange){
		.key = key,
		.own = { .magic = { 'S', 'Q', 'B', 'L' },
			 .version = VERSION,
			 .from = *own,
			 .to = *peer },
	};
	randombytes_buf(exchange->own.nonce, SB_NONCE_BYTES);
}

/* No daemon hands out ports, so a pair of them stands for a pair of QPs. */
uint16_t sb_exchange_port(const struct sb_end *from, const struct sb_end *to)
{
	static const uint8_t no_key[crypto_shorthash_KEYBYTES];
	const struct sb_end ends[] = { *from, *to };
	uint8_t hash[crypto_shorthash_BYTES];

	crypto_shorthash(hash, (const uint8_t *)ends, sizeof(ends), no_key);
	return SB_EXCHANGE_FIRST_PORT + hash[0] % SB_EXCHANGE_PORTS;
}

static bool is_for_us(const struct sb_message *own,
		      const struct sb_message *message)
{
	return !memcmp(message->magic, own->magic, sizeof(own->magic)) &&
	       message->version == own->version &&
	       !memcmp(&message->from, &own->to, sizeof(own->to)) &&
	       !memcmp(&message->to, &own->from, sizeof(own->from));
}

static bool makes_sense(const struct sb_message *message)
{
	__be32 all = message->offer.qpn | message->offer.psn;

	return be32toh(all) <= MAX_24_BITS && message->lane_count &&
	       message->lane_count <= SEQBALANCEDV_MAX_LANES &&
	       message->stage <= SB_STAGE_DECLINED;
}

enum sb_verdict sb_exchange_read(struct sb_exchange *exchange,
				 const void *bytes, size_t len,
				 struct sb_message *message)
{
	struct sb_message *own = &exchange->own;

	if (len != sizeof(*message))
		return SB_VERDICT_IGNORE;
	memcpy(message, bytes, len);
	if (!is_for_us(own, message))
		return SB_VERDICT_IGNORE;
	if (crypto_auth_verify(message->mac, bytes, SIGNED_BYTES,
			       exchange->key->bytes))
		return exchange->proven ? SB_VERDICT_IGNORE :
					  SB_VERDICT_WRONG_KEY;
	if (!makes_sense(message) ||
	    (exchange->proven &&
	     memcmp(message->nonce, own->echo, SB_NONCE_BYTES) != 0))
		return SB_VERDICT_IGNORE;
	if (memcmp(message->echo, own->nonce, SB_NONCE_BYTES) != 0)
		return SB_VERDICT_UNPROVEN;

	exchange->proven = true;
	memcpy(own->echo, message->nonce, SB_NONCE_BYTES);
	return SB_VERDICT_FRESH;
}

struct sb_message sb_exchange_write(const struct sb_exchange *exchange,
				    const struct sb_message *heard)
{
	struct sb_message message = exchange->own;

	if (heard)
		memcpy(message.echo, heard->nonce, SB_NONCE_BYTES);
	crypto_auth(message.mac, (const uint8_t *)&message, SIGNED_BYTES,
		    exchange->key->bytes);
	return message;
}
