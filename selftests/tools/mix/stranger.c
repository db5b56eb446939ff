// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Plays the peer's shim: with the key, with another, and from a recording. */
#include <netinet/in.h>
#include <unistd.h>

#include "cases.h"
#include "shaper/exchange.h"
#include "split.h"

#define TRIES 4

struct voice {
	int socket;
	struct sb_end own, shim;
};

static struct sockaddr_in address_of(const struct sb_end *end,
				     const struct sb_end *other)
{
	struct sockaddr_in address = { .sin_family = AF_INET };

	address.sin_port = htons(sb_exchange_port(end, other));
	memcpy(&address.sin_addr, &end->gid[12], sizeof(address.sin_addr));
	return address;
}

/* Connects the pair anew, and returns the first thing that the shim says. */
static struct sb_message meet(struct pair *pair, struct voice *voice)
{
	struct sockaddr_in local = address_of(&voice->own, &voice->shim);
	struct sockaddr_in remote = address_of(&voice->shim, &voice->own);
	struct sb_message hello;

	end_move(&pair->src, IBV_QPS_RESET);
	end_move(&pair->dst, IBV_QPS_RESET);
	usleep(100000);
	if (voice->socket)
		close(voice->socket);
	voice->socket = socket(AF_INET, SOCK_DGRAM, 0);
	check(!bind(voice->socket, (void *)&local, sizeof(local)),
	      "cannot bind");
	check(!connect(voice->socket, (void *)&remote, sizeof(remote)),
	      "cannot connect");
	pair_connect(pair);
	check(recv(voice->socket, &hello, sizeof(hello), 0) == sizeof(hello),
	      "no hello");
	return hello;
}

/* The shim repeats itself, so there is always something to hear. */
static bool gets_lanes(const struct voice *voice,
		       const struct sb_message *message)
{
	struct sb_message answer;

	for (int i = 0; i < TRIES; i++) {
		send(voice->socket, message, sizeof(*message), 0);
		usleep(50000);
		check(recv(voice->socket, &answer, sizeof(answer), 0) > 0,
		      "no answer");
		do {
			if (answer.stage != SB_STAGE_HELLO || answer.offer.qpn)
				return true;
		} while (recv(voice->socket, &answer, sizeof(answer),
			      MSG_DONTWAIT) > 0);
	}
	return false;
}

static struct sb_message offer(const struct voice *voice,
			       const struct sb_key *key,
			       const struct sb_message *hello)
{
	struct sb_exchange exchange;

	sb_exchange_begin(&exchange, key, &voice->own, &voice->shim);
	exchange.own.lane_count = LANES;
	exchange.own.stage = SB_STAGE_OFFER;
	return sb_exchange_write(&exchange, hello);
}

void case_stranger(const char *unused __attribute__((unused)))
{
	struct sb_message hello, recorded, forged;
	struct sb_key key, other_key = {};
	struct voice voice = {};
	struct pair pair = {};
	struct cause cause;

	check(sb_key_read(getenv("SEQBALANCE_KEY_FILE") ?: "", &key, &cause),
	      "%s", cause.text);
	pair_create(&pair);
	split_ask(&pair.src);
	voice.own.qpn = htonl(pair.dst.qp->qp_num);
	voice.shim.qpn = htonl(pair.src.qp->qp_num);
	memcpy(voice.own.gid, &pair.dst.gid.gid, sizeof(voice.own.gid));
	memcpy(voice.shim.gid, &pair.src.gid.gid, sizeof(voice.shim.gid));

	hello = meet(&pair, &voice);
	forged = offer(&voice, &other_key, &hello);
	check(!gets_lanes(&voice, &forged), "a stranger has got lanes");
	recorded = offer(&voice, &key, &hello);
	check(gets_lanes(&voice, &recorded),
	      "a stranger has locked the true peer out");

	hello = meet(&pair, &voice);
	check(!gets_lanes(&voice, &recorded), "a replay has got lanes");
	check(!gets_lanes(&voice, &hello), "an echo has got lanes");
	recorded = offer(&voice, &key, &hello);
	check(gets_lanes(&voice, &recorded),
	      "a replay has locked the true peer out");
	pair_destroy(&pair);
}
