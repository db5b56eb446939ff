/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_TX_COOKIE_H
#define SB_TX_COOKIE_H

#include "tables/qp.h"

/* The flags that an echo repeats. */
#define SB_PROBE_KIND_FLAGS \
	(SB_PROBE_FENCE | SB_PROBE_CHECK | SB_PROBE_AS_RESPONSE)

/* Our use of a probe's cookie: an echo proves itself, with no state kept. */
struct sb_cookie {
	u64 sent_at;
	u64 qp_id : 18;
	u64 trial : 1;
	u64 tag : 45;
};

/* Added to times that go on the wire, to keep our uptime off it. */
extern u64 sb_cookie_clock_offset;

void sb_cookie_init(void);
u64 sb_cookie_tag(const struct sb_peer *peer, const struct sb_probe *probe,
		  const struct sb_cookie *cookie);
u32 sb_cookie_token(const struct sb_peer *peer, const struct sb_probe *probe,
		    u8 moves, u64 now);
bool sb_cookie_token_valid(const struct sb_peer *peer,
			   const struct sb_probe *probe, u8 moves, u64 now);

#endif
