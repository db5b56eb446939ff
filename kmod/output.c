// SPDX-License-Identifier: GPL-2.0
/* Building and routing our own packets. They pass the firewall like any. */
#include <net/ip.h>
#include <net/ip6_route.h>
#include <net/route.h>

#include "compat.h"
#include "output.h"
#include "packet.h"
#include "stats.h"

#define HOP_LIMIT 64

/* The same look-up as rxe's, so that we leave by the same next hop. */
static struct dst_entry *route(const struct sb_peer_key *peer)
{
	struct flowi6 flow6 = {
		.flowi6_oif = peer->ifindex,
		.flowi6_proto = IPPROTO_UDP,
		.saddr = peer->local,
		.daddr = peer->remote,
	};
	struct flowi4 flow4 = {
		.flowi4_oif = peer->ifindex,
		.flowi4_proto = IPPROTO_UDP,
		.saddr = peer->local.s6_addr32[3],
		.daddr = peer->remote.s6_addr32[3],
	};
	struct dst_entry *dst;
	struct rtable *rt;

	if (sb_peer_is_ipv4(peer)) {
		rt = ip_route_output_key(peer->net, &flow4);
		return IS_ERR(rt) ? NULL : &rt->dst;
	}
	dst = ip6_route_output(peer->net, NULL, &flow6);
	if (!dst->error)
		return dst;
	dst_release(dst);
	return NULL;
}

static void push_ip(struct sk_buff *skb, const struct sb_output *output)
{
	const struct sb_peer_key *peer = &output->peer->key;
	struct ipv6hdr *ip6;
	struct iphdr *ip4;

	if (sb_peer_is_ipv4(peer)) {
		ip4 = skb_push(skb, sizeof(*ip4));
		*ip4 = (struct iphdr){
			.version = 4,
			.ihl = sizeof(*ip4) / 4,
			.tos = output->tos,
			.tot_len = htons(skb->len),
			.frag_off = htons(IP_DF),
			.ttl = HOP_LIMIT,
			.protocol = IPPROTO_UDP,
		};
		ip4->saddr = peer->local.s6_addr32[3];
		ip4->daddr = peer->remote.s6_addr32[3];
		skb->protocol = htons(ETH_P_IP);
	} else {
		ip6 = skb_push(skb, sizeof(*ip6));
		ip6_flow_hdr(ip6, output->tos, 0);
		ip6->payload_len = htons(skb->len - sizeof(*ip6));
		ip6->nexthdr = IPPROTO_UDP;
		ip6->hop_limit = HOP_LIMIT;
		ip6->saddr = peer->local;
		ip6->daddr = peer->remote;
		skb->protocol = htons(ETH_P_IPV6);
	}
	skb_reset_network_header(skb);
}

static struct sk_buff *build(const struct sb_output *output, u32 headroom)
{
	u32 len = SB_HEADERS_LEN + output->len + SB_ICRC_LEN;
	struct sk_buff *skb;

	headroom += sizeof(struct ipv6hdr);
	skb = alloc_skb(headroom + len, GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		return NULL;
	skb_reserve(skb, headroom);
	skb_reset_transport_header(skb);
	skb_put_zero(skb, len);

	*udp_hdr(skb) = (struct udphdr){
		.source = htons(output->port),
		.dest = htons(SB_ROCE_PORT),
		.len = htons(len),
	};
	*sb_packet_bth(skb) = (struct sb_bth){
		.opcode = output->opcode,
		.pkey = htons(SB_BTH_DEFAULT_PKEY),
		.qpn = htonl(output->qpn),
	};
	memcpy(skb->data + SB_HEADERS_LEN, output->payload, output->len);
	push_ip(skb, output);
	put_unaligned_le32(sb_packet_icrc(skb),
			   skb_tail_pointer(skb) - SB_ICRC_LEN);
	return skb;
}

/* Needs RCU. Returns false, and counts it, if the packet has not left. */
bool sb_output_send(const struct sb_output *output)
{
	struct dst_entry *dst = route(&output->peer->key);
	struct net *net = output->peer->key.net;
	struct sk_buff *skb;
	int err = -ENOMEM;

	skb = dst ? build(output, LL_RESERVED_SPACE(dst->dev)) : NULL;
	if (skb) {
		skb_dst_set(skb, dst);
		err = sb_peer_is_ipv4(&output->peer->key) ?
			      ip_local_out(net, NULL, skb) :
			      ip6_local_out(net, NULL, skb);
	} else {
		dst_release(dst);
	}
	if (net_xmit_eval(err))
		sb_count(output->peer->device, control_send_errors);
	return !net_xmit_eval(err);
}
