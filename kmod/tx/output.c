// SPDX-License-Identifier: GPL-2.0
/* Building and routing our own packets. They pass the firewall like any. */
#include <net/ip.h>
#include <net/ip6_route.h>
#include <net/route.h>

#include "base/compat.h"
#include "base/faults.h"
#include "base/packet.h"
#include "tx/output.h"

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
	u8 tos = (output->tos & ~INET_ECN_MASK) | INET_ECN_ECT_0;
	struct ipv6hdr *ip6;
	struct iphdr *ip4;

	if (sb_peer_is_ipv4(peer)) {
		ip4 = skb_push(skb, sizeof(*ip4));
		*ip4 = (struct iphdr){
			.version = 4,
			.ihl = sizeof(*ip4) / 4,
			.tos = tos,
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
		ip6_flow_hdr(ip6, tos, 0);
		ip6->payload_len = htons(skb->len - sizeof(*ip6));
		ip6->nexthdr = IPPROTO_UDP;
		ip6->hop_limit = HOP_LIMIT;
		ip6->saddr = peer->local;
		ip6->daddr = peer->remote;
		skb->protocol = htons(ETH_P_IPV6);
	}
	skb_reset_network_header(skb);
}

static struct sk_buff *build(const struct sb_output *output,
			     const struct dst_entry *dst)
{
	u32 ip_len = sb_peer_is_ipv4(&output->peer->key) ?
			     sizeof(struct iphdr) :
			     sizeof(struct ipv6hdr);
	u32 headroom = LL_RESERVED_SPACE(dst->dev) + ip_len;
	u32 len = sb_max(SB_MIN_UDP_LEN + output->payload_len,
			 round_down(sb_min(output->udp_len,
					   sb_excess(dst_mtu(dst), ip_len)),
				    4));
	struct sk_buff *skb;

	skb = sb_may_fail(alloc_skb(headroom + len, SB_GFP_PACKET));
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
	*sb_packet_bth(skb) = output->bth;
	if (output->payload_len)
		memcpy(skb->data + SB_HEADERS_LEN, output->payload,
		       output->payload_len);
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

	skb = dst ? build(output, dst) : NULL;
	if (skb) {
		sb_count_many(output->peer->device, control_bytes,
			      skb->len + ETH_HLEN);
		skb_dst_set(skb, dst);
		if (output->sk)
			skb_set_owner_w(skb, output->sk);
		err = sb_peer_is_ipv4(&output->peer->key) ?
			      ip_local_out(net, output->sk, skb) :
			      ip6_local_out(net, output->sk, skb);
	} else {
		dst_release(dst);
	}
	if (net_xmit_eval(err))
		sb_count(output->peer->device, control_send_errors);
	return !net_xmit_eval(err);
}
