/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reading RoCEv2 packets. Each function takes the UDP header and the length
 * that it claims, which the caller has checked to be the real one and at least
 * SB_MIN_UDP_LEN.
 */
#ifndef SB_CORE_PARSE_H
#define SB_CORE_PARSE_H

#include "rc.h"

#define SB_UDP_LEN 8
#define SB_HEADERS_LEN (SB_UDP_LEN + sizeof(struct sb_bth))
/* sb_parse_answer() reads no further than this. */
#define SB_MIN_UDP_LEN (SB_HEADERS_LEN + SB_ICRC_LEN)

struct sb_request sb_parse_request(const u8 *udp, u32 len);
bool sb_parse_answer(const u8 *udp, u32 len, enum sb_answer *answer);
bool sb_parse_probe(const u8 *udp, u32 len, struct sb_probe *probe);

#endif
