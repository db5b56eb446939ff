// SPDX-License-Identifier: GPL-2.0
/*
 * ICMP that calls a RoCE packet too big.
 *
 * The stack would cache that MTU for the peer's address, for ten minutes, and
 * rxe fails every QP whose packets exceed it. But it is the MTU of one path,
 * which we may have chosen ourselves and can avoid. So the stack never sees it.
 */
#include <linux/icmp.h>
#include <linux/icmpv6.h>

#include "base/packet.h"
#include "rx/icmp.h"
#include "tables/path.h"

#define TOO_BIG_FORMAT \
	"seqbalance: %s: path MTU %u is too small: udp src %pISc sport %u dst %pISc dport %u\n"

/* The start of the packet that the ICMP is about. */
struct quote {
	struct sb_peer_key key;
	struct udphdr udp;
	struct sb_bth bth;
	bool has_bth;
	u32 mtu;
};

/* These two return the offset of the quoted UDP header, or 0. */
static u32 parse_ipv4(const struct sk_buff *skb, struct quote *quote)
{
	u32 offset = skb_transport_offset(skb);
	struct {
		struct icmphdr icmp;
		struct iphdr ip;
	} head;

	if (skb_copy_bits(skb, offset, &head, sizeof(head)) ||
	    head.icmp.type != ICMP_DEST_UNREACH ||
	    head.icmp.code != ICMP_FRAG_NEEDED || head.ip.ihl != 5 ||
	    head.ip.protocol != IPPROTO_UDP)
		return 0;
	ipv6_addr_set_v4mapped(head.ip.saddr, &quote->key.local);
	ipv6_addr_set_v4mapped(head.ip.daddr, &quote->key.remote);
	quote->mtu = ntohs(head.icmp.un.frag.mtu);
	return offset + sizeof(head);
}

static u32 parse_ipv6(const struct sk_buff *skb, struct quote *quote)
{
	u32 offset = skb_transport_offset(skb);
	struct {
		struct icmp6hdr icmp;
		struct ipv6hdr ip;
	} head;

	if (skb_copy_bits(skb, offset, &head, sizeof(head)) ||
	    head.icmp.icmp6_type != ICMPV6_PKT_TOOBIG ||
	    head.ip.nexthdr != IPPROTO_UDP)
		return 0;
	quote->key.local = head.ip.saddr;
	quote->key.remote = head.ip.daddr;
	quote->mtu = ntohl(head.icmp.icmp6_mtu);
	return offset + sizeof(head);
}

static bool parse(const struct sk_buff *skb, struct quote *quote)
{
	u32 offset = sb_packet_is_ipv4(skb) ? parse_ipv4(skb, quote) :
					      parse_ipv6(skb, quote);

	if (!offset ||
	    skb_copy_bits(skb, offset, &quote->udp, sizeof(quote->udp)))
		return false;
	/* An IPv4 router need not quote more than the UDP header. */
	quote->has_bth = !skb_copy_bits(skb, offset + sizeof(quote->udp),
					&quote->bth, sizeof(quote->bth));
	return quote->udp.dest == htons(SB_ROCE_PORT);
}

static bool is_ours(const struct sb_peer *peer, const struct quote *quote)
{
	u8 opcode = quote->bth.opcode;

	if (quote->has_bth && opcode > SB_OP_RC_LAST)
		return opcode == SB_OP_PROBE || opcode == SB_OP_ECHO;
	/* After a change of mode, streams may still be on ports of ours. */
	return READ_ONCE(peer->balanced);
}

static void report(const struct sb_peer *peer, const struct quote *quote)
{
	struct sockaddr_storage src, dst;

	sb_peer_addresses(peer, &src, &dst);
	sb_count(peer->device, icmp_too_big);
	pr_warn_ratelimited(TOO_BIG_FORMAT, peer->device->name, quote->mtu,
			    &src, ntohs(quote->udp.source), &dst, SB_ROCE_PORT);
}

/* Takes any ICMP. Returns true if the stack must not see it. */
bool sb_icmp_receive(const struct sk_buff *skb, struct net_device *netdev)
{
	struct quote quote = { .key.net = dev_net(netdev),
			       .key.ifindex = netdev->ifindex };
	struct sb_peer *peer;

	if (!parse(skb, &quote))
		return false;
	peer = sb_peer_find(&quote.key);
	if (!peer || !is_ours(peer, &quote))
		return false;

	sb_paths_note_mtu(&peer->paths, ntohs(quote.udp.source),
			  SB_TRIAL_TOO_BIG);
	sb_path_note_narrow(peer, ntohs(quote.udp.source));
	report(peer, &quote);
	return true;
}
