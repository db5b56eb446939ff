/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_ICRC_H
#define SB_CORE_ICRC_H

#include "../base.h"

/* UDP lengths: the bare headers, and a 4096-byte payload with the longest. */
#define SB_ICRC_MIN_UDP_LEN 24
#define SB_ICRC_MAX_UDP_LEN 4160

static inline bool sb_icrc_patchable(u32 udp_len)
{
	return udp_len >= SB_ICRC_MIN_UDP_LEN &&
	       udp_len <= SB_ICRC_MAX_UDP_LEN && udp_len % 4 == 0;
}

void sb_icrc_init(void);
u32 sb_icrc_delta(u32 udp_len, u16 port_xor, bool flip_ack_req);

#endif
