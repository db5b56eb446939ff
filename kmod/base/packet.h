/* SPDX-License-Identifier: GPL-2.0 */
/* Reading and patching RoCEv2 packets whose headers are linear. */
#ifndef SB_PACKET_H
#define SB_PACKET_H

#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>
#include <net/dsfield.h>
#include <net/inet_ecn.h>

#include "core/wire/parse.h"

static inline bool sb_packet_is_ipv4(const struct sk_buff *skb)
{
	return ip_hdr(skb)->version == 4;
}

static inline struct sb_bth *sb_packet_bth(const struct sk_buff *skb)
{
	return (struct sb_bth *)(udp_hdr(skb) + 1);
}

static inline u16 sb_packet_port(const struct sk_buff *skb)
{
	return ntohs(udp_hdr(skb)->source);
}

static inline u8 sb_packet_tos(const struct sk_buff *skb)
{
	return sb_packet_is_ipv4(skb) ? ipv4_get_dsfield(ip_hdr(skb)) :
					ipv6_get_dsfield(ipv6_hdr(skb));
}

static inline struct sb_bth sb_bth(u8 opcode, u32 qpn_word, u32 psn)
{
	return (struct sb_bth){ .opcode = opcode,
				.pkey = htons(SB_BTH_DEFAULT_PKEY),
				.qpn = htonl(qpn_word),
				.psn = htonl(psn) };
}

static inline u32 sb_bth_qpn(const struct sb_bth *bth)
{
	return ntohl(bth->qpn) & SB_BTH_NUMBER_MASK;
}

static inline u32 sb_bth_psn(const struct sb_bth *bth)
{
	return ntohl(bth->psn) & SB_BTH_NUMBER_MASK;
}

static inline bool sb_bth_asks(const struct sb_bth *bth)
{
	return bth->psn & htonl(SB_BTH_PSN_ACK_REQ);
}

static inline bool sb_opcode_is_response(u8 opcode)
{
	return opcode >= SB_OP_READ_RESPONSE_FIRST &&
	       opcode <= SB_OP_ATOMIC_ACK;
}

void sb_packet_set_ect(struct sk_buff *skb);
void sb_packet_rewrite(struct sk_buff *skb, u16 port, bool ask);
u32 sb_packet_icrc(const struct sk_buff *skb);
bool sb_packet_icrc_valid(struct sk_buff *skb);

#endif
