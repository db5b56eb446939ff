// SPDX-License-Identifier: GPL-2.0
/* Telling the echoes of our own probes, and answers to our echoes, from forgeries. */
#include <linux/random.h>
#include <linux/siphash.h>

#include "tx/cookie.h"

/* A token is good in the period that it was issued in, and in the next. */
#define TOKEN_PERIOD_SHIFT 31

static_assert(SB_MAX_QPS < 1 << 18);
static_assert(sizeof(struct sb_cookie) ==
	      sizeof_field(struct sb_probe, cookie));

static siphash_key_t secret __read_mostly;
u64 sb_cookie_clock_offset __read_mostly;

void sb_cookie_init(void)
{
	get_random_bytes(&secret, sizeof(secret));
	sb_cookie_clock_offset = get_random_u64();
}

u64 sb_cookie_tag(const struct sb_peer *peer, const struct sb_probe *probe,
		  const struct sb_cookie *cookie)
{
	u32 kind = cookie->qp_id << 9 | cookie->trial << 8 |
		   (probe->flags & SB_PROBE_KIND_FLAGS);

	return siphash_4u64(cookie->sent_at, (unsigned long)peer,
			    (u64)ntohs(probe->port) << 32 | ntohl(probe->qpn),
			    kind, &secret) >>
	       19;
}

/*
 * Only one who has just seen the echo to a check can ask us to act on it, and
 * only until the responses have moved. `moves` is their count.
 */
u32 sb_cookie_token(const struct sb_peer *peer, const struct sb_probe *probe,
		    u8 moves, u64 now)
{
	return siphash_4u64((unsigned long)peer, ntohl(probe->qpn), moves,
			    now >> TOKEN_PERIOD_SHIFT, &secret);
}

bool sb_cookie_token_valid(const struct sb_peer *peer,
			   const struct sb_probe *probe, u8 moves, u64 now)
{
	u32 token = ntohl(probe->arrived_ns);

	return token == sb_cookie_token(peer, probe, moves, now) ||
	       token == sb_cookie_token(peer, probe, moves,
					now - BIT_ULL(TOKEN_PERIOD_SHIFT));
}
