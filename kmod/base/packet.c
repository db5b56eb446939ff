// SPDX-License-Identifier: GPL-2.0
#include <linux/crc32.h>

#include "base/compat.h"
#include "base/packet.h"
#include "core/wire/icrc.h"

/*
 * The ICRC leaves the ECN field out. A CE that the application has set itself
 * is replaced too, or every packet would draw a CNP.
 */
void sb_packet_set_ect(struct sk_buff *skb)
{
	if (sb_packet_is_ipv4(skb))
		ipv4_change_dsfield(ip_hdr(skb), ~INET_ECN_MASK & 0xff,
				    INET_ECN_ECT_0);
	else
		ipv6_change_dsfield(ipv6_hdr(skb), ~INET_ECN_MASK & 0xff,
				    INET_ECN_ECT_0);
}

/* Give a linear packet of patchable length this port, and AckReq if `ask`. */
void sb_packet_rewrite(struct sk_buff *skb, u16 port, bool ask)
{
	struct sb_bth *bth = sb_packet_bth(skb);
	u16 port_xor = port ^ sb_packet_port(skb);
	bool flip = ask && !sb_bth_asks(bth);
	struct udphdr *udp = udp_hdr(skb);
	u32 len = ntohs(udp->len);
	u8 *icrc = (u8 *)udp + len - SB_ICRC_LEN;

	if (flip)
		bth->psn |= htonl(SB_BTH_PSN_ACK_REQ);
	if (port_xor) {
		udp->source = htons(port);
		/* Bonds and qdiscs must see the new five-tuple. */
		skb_clear_hash(skb);
	}
	put_unaligned_le32(get_unaligned_le32(icrc) ^
				   sb_icrc_delta(len, port_xor, flip),
			   icrc);
}

/*
 * The whole ICRC of a linear packet without IP options: a CRC-32 with ones in
 * place of InfiniBand's local route header and of all that routers may change.
 */
u32 sb_packet_icrc(const struct sk_buff *skb)
{
	u32 ip_len = skb_network_header_len(skb);
	struct {
		__be32 route_header[2];
		union {
			struct iphdr v4;
			struct ipv6hdr v6;
		};
	} network;
	struct {
		struct udphdr udp;
		struct sb_bth bth;
	} transport;
	u32 crc;

	memset(network.route_header, 0xff, sizeof(network.route_header));
	if (sb_packet_is_ipv4(skb)) {
		network.v4 = *ip_hdr(skb);
		network.v4.tos = 0xff;
		network.v4.ttl = 0xff;
		network.v4.check = CSUM_MANGLED_0;
	} else {
		network.v6 = *ipv6_hdr(skb);
		network.v6.priority = 0xf;
		memset(network.v6.flow_lbl, 0xff, sizeof(network.v6.flow_lbl));
		network.v6.hop_limit = 0xff;
	}
	transport.udp = *udp_hdr(skb);
	transport.udp.check = CSUM_MANGLED_0;
	transport.bth = *sb_packet_bth(skb);
	transport.bth.qpn |= htonl(~SB_BTH_NUMBER_MASK);

	crc = crc32_le(~0, (u8 *)&network,
		       sizeof(network.route_header) + ip_len);
	crc = crc32_le(crc, (u8 *)&transport, sizeof(transport));
	return ~crc32_le(crc, (u8 *)(sb_packet_bth(skb) + 1),
			 ntohs(transport.udp.len) - SB_HEADERS_LEN -
				 SB_ICRC_LEN);
}

/* For an incoming packet whose lengths agree. It may move the headers. */
bool sb_packet_icrc_valid(struct sk_buff *skb)
{
	return !skb_linearize(skb) &&
	       get_unaligned_le32(skb_tail_pointer(skb) - SB_ICRC_LEN) ==
		       sb_packet_icrc(skb);
}
