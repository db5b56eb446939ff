// SPDX-License-Identifier: GPL-2.0
/*
 * The netfilter hooks, which sort packets and pass them on.
 *
 * rxe exports nothing, but it sends through ip_local_out() and receives on a
 * UDP socket. We come last in LOCAL_OUT and late in LOCAL_IN, so that the
 * firewall has had its say in both directions.
 */
#include <linux/netfilter_ipv4.h>
#include <linux/netfilter_ipv6.h>
#include <net/ip.h>
#include <net/xfrm.h>

#include "base/packet.h"
#include "core/wire/icrc.h"
#include "rx/cnp.h"
#include "rx/hooks.h"
#include "rx/icmp.h"
#include "rx/probe.h"
#include "tables/devices.h"
#include "tables/pairing.h"
#include "tx/hold.h"

static struct sb_hooks_ops qp_ops __ro_after_init;

/* The length of a plain IP header that UDP follows, or 0. */
static __always_inline u32 udp_offset(const struct sk_buff *skb, bool ipv4)
{
	if (ipv4 && ip_hdr(skb)->protocol == IPPROTO_UDP &&
	    ip_hdr(skb)->ihl == 5)
		return sizeof(struct iphdr);
	if (!ipv4 && ipv6_hdr(skb)->nexthdr == IPPROTO_UDP)
		return sizeof(struct ipv6hdr);
	return 0;
}

/* Any local user can send to port 4791, but not from a kernel socket. */
static __always_inline bool is_rc_from_kernel(const struct sk_buff *skb,
					      bool ipv4)
{
	u32 offset = udp_offset(skb, ipv4);

	return offset && skb_network_header_len(skb) == offset &&
	       skb_headlen(skb) >= offset + SB_HEADERS_LEN &&
	       udp_hdr(skb)->dest == htons(SB_ROCE_PORT) &&
	       sb_packet_bth(skb)->opcode <= SB_OP_RC_LAST && skb->sk &&
	       sk_fullsock(skb->sk) && skb->sk->sk_kern_sock;
}

static __always_inline bool is_patchable(const struct sk_buff *skb)
{
	u32 len = ntohs(udp_hdr(skb)->len);

	return len == skb->len - skb_network_header_len(skb) &&
	       sb_icrc_patchable(len) && !udp_hdr(skb)->check &&
	       !skb_is_nonlinear(skb) && !dst_xfrm(skb_dst(skb));
}

/* RESET keeps a QP's socket, and may connect it to anything else. */
static __always_inline bool
same_connection(const struct sb_qp *qp, const struct sk_buff *skb, bool ipv4)
{
	const struct sb_peer_key *key = &sb_qp_peer(qp)->key;

	if (qp->remote_qpn != sb_bth_qpn(sb_packet_bth(skb)) ||
	    qp->requests.gate.steering.home_port != sb_packet_port(skb))
		return false;
	if (ipv4)
		return key->remote.s6_addr32[3] == ip_hdr(skb)->daddr &&
		       key->local.s6_addr32[3] == ip_hdr(skb)->saddr;
	return ipv6_addr_equal(&key->remote, &ipv6_hdr(skb)->daddr) &&
	       ipv6_addr_equal(&key->local, &ipv6_hdr(skb)->saddr);
}

static noinline struct sb_qp *start_tracking(struct sb_qp *stale,
					     const struct sk_buff *skb,
					     struct net_device *netdev)
{
	if (stale)
		qp_ops.retire(stale);
	/* A VRF takes each packet through the hook twice. */
	if (netif_is_l3_master(netdev) || netif_is_l3_slave(netdev)) {
		sb_count(sb_device_of(netdev), bypassed_packets);
		return NULL;
	}
	return qp_ops.create(skb, netdev);
}

/* Never NF_DROP: rxe fails the QP on any error from the stack. */
static __always_inline unsigned int
transmit(struct sk_buff *skb, const struct nf_hook_state *state, bool ipv4)
{
	struct sb_qp *qp;

	if (!is_rc_from_kernel(skb, ipv4))
		return NF_ACCEPT;

	qp = sb_qp_by_socket(skb->sk);
	/* A clone is a firewall's log or mirror, which must keep its bytes. */
	if (unlikely(!is_patchable(skb) || skb_unclone(skb, GFP_ATOMIC))) {
		if (qp)
			qp_ops.retire(qp);
		sb_count(sb_device_of(state->out), bypassed_packets);
		return NF_ACCEPT;
	}
	if (unlikely(!qp || !same_connection(qp, skb, ipv4))) {
		qp = start_tracking(qp, skb, state->out);
		if (!qp)
			return NF_ACCEPT;
	}

	if (!sb_opcode_is_response(sb_packet_bth(skb)->opcode))
		return sb_hold_request(qp, skb);
	return sb_hold_response(qp, skb);
}

/*
 * An ACK can prove a drain, so it had better be one that rxe accepts too. The
 * ICRC of READ data would cost as much again as rxe spends on it.
 */
static bool is_sound_response(struct sk_buff *skb, enum sb_answer *answer)
{
	return sb_parse_answer(skb_transport_header(skb),
			       ntohs(udp_hdr(skb)->len), answer) &&
	       (sb_packet_bth(skb)->opcode < SB_OP_ACK ||
		sb_packet_icrc_valid(skb));
}

static noinline unsigned int receive_rc(struct sk_buff *skb,
					struct net_device *netdev)
{
	bool response = sb_opcode_is_response(sb_packet_bth(skb)->opcode);
	u32 psn = sb_bth_psn(sb_packet_bth(skb));
	u32 qpn = sb_bth_qpn(sb_packet_bth(skb));
	struct sb_pairing_news news = {};
	u16 port = sb_packet_port(skb);
	struct sb_qp *qp = NULL;
	struct sb_peer_key key;
	enum sb_answer answer;
	struct sb_peer *peer;

	if (response && !is_sound_response(skb, &answer))
		return NF_ACCEPT;

	sb_peer_key_of(&key, skb, netdev, false);
	peer = sb_peer_find(&key);
	if (peer)
		qp = sb_qp_by_local(peer, qpn);
	if (!qp) {
		if (response)
			news = (struct sb_pairing_news){ psn, port, answer };
		if (response && peer && sb_answer_is_nak(answer))
			sb_peer_note_stray(peer);
		sb_pairing_request(&key, netdev, qpn, news);
		return NF_ACCEPT;
	}

	if (port && READ_ONCE(qp->peer_port) != port)
		WRITE_ONCE(qp->peer_port, port);
	if (INET_ECN_is_ce(sb_packet_tos(skb)))
		sb_cnp_marked(qp, skb);
	if (!response || sb_hold_answer(qp, answer, psn, port))
		return NF_ACCEPT;
	sb_count(peer->device, stragglers_dropped);
	return NF_DROP;
}

static noinline void receive_control(struct sk_buff *skb,
				     struct net_device *netdev)
{
	u8 opcode = sb_packet_bth(skb)->opcode;
	struct sb_peer_key key;
	struct sb_peer *peer;
	bool taken;

	if (opcode != SB_OP_CNP && opcode != SB_OP_PROBE &&
	    opcode != SB_OP_ECHO)
		return;

	sb_peer_key_of(&key, skb, netdev, false);
	peer = sb_peer_find(&key);
	if (!sb_packet_icrc_valid(skb))
		taken = false;
	else if (opcode == SB_OP_CNP)
		taken = peer && sb_cnp_receive(peer, skb);
	else
		taken = sb_probe_receive(peer, &key, skb, netdev);
	if (!taken)
		sb_count(peer ? peer->device : NULL, control_rejected);
}

/* Most requests tell us nothing, and are not worth a look-up. */
static __always_inline bool is_news(const struct sk_buff *skb)
{
	const struct sb_bth *bth = sb_packet_bth(skb);

	if (INET_ECN_is_ce(sb_packet_tos(skb)))
		return true;
	return sb_bth_asks(bth) || sb_opcode_is_response(bth->opcode);
}

static __always_inline bool is_icmp(const struct sk_buff *skb, bool ipv4)
{
	return ipv4 ? ip_hdr(skb)->protocol == IPPROTO_ICMP :
		      ipv6_hdr(skb)->nexthdr == IPPROTO_ICMPV6;
}

/* This runs before UDP's checks and rxe's, so nothing is to be trusted. */
static __always_inline unsigned int
receive(struct sk_buff *skb, const struct nf_hook_state *state, bool ipv4)
{
	u32 offset = udp_offset(skb, ipv4);

	if (unlikely(is_icmp(skb, ipv4)))
		return sb_icmp_receive(skb, state->in) ? NF_DROP : NF_ACCEPT;
	if (!offset || skb_network_offset(skb) ||
	    skb_network_header_len(skb) != offset ||
	    !pskb_may_pull(skb, offset + SB_MIN_UDP_LEN) ||
	    udp_hdr(skb)->dest != htons(SB_ROCE_PORT) ||
	    ntohs(udp_hdr(skb)->len) != skb->len - offset)
		return NF_ACCEPT;

	if (unlikely(sb_packet_bth(skb)->opcode > SB_OP_RC_LAST))
		receive_control(skb, state->in);
	else if (is_news(skb))
		return receive_rc(skb, state->in);
	/* rxe drops our own packets without a word, and so frees them for us. */
	return NF_ACCEPT;
}

static unsigned int transmit4(void *unused, struct sk_buff *skb,
			      const struct nf_hook_state *state)
{
	return transmit(skb, state, true);
}

static unsigned int transmit6(void *unused, struct sk_buff *skb,
			      const struct nf_hook_state *state)
{
	return transmit(skb, state, false);
}

static unsigned int receive4(void *unused, struct sk_buff *skb,
			     const struct nf_hook_state *state)
{
	return receive(skb, state, true);
}

static unsigned int receive6(void *unused, struct sk_buff *skb,
			     const struct nf_hook_state *state)
{
	return receive(skb, state, false);
}

#define SB_HOOK(function, family, number, place)                   \
	{                                                          \
		.hook = function, .pf = family, .hooknum = number, \
		.priority = place                                  \
	}

/* Conntrack's confirmation must stay the last thing in LOCAL_IN. */
static const struct nf_hook_ops hooks[] = {
	SB_HOOK(transmit4, NFPROTO_IPV4, NF_INET_LOCAL_OUT, NF_IP_PRI_LAST),
	SB_HOOK(transmit6, NFPROTO_IPV6, NF_INET_LOCAL_OUT, NF_IP6_PRI_LAST),
	SB_HOOK(receive4, NFPROTO_IPV4, NF_INET_LOCAL_IN, NF_IP_PRI_LAST - 1),
	SB_HOOK(receive6, NFPROTO_IPV6, NF_INET_LOCAL_IN, NF_IP6_PRI_LAST - 1),
};

int sb_hooks_register(struct net *net)
{
	return nf_register_net_hooks(net, hooks, ARRAY_SIZE(hooks));
}

/* Hooks may still be running until a grace period has passed. */
void sb_hooks_unregister(struct net *net)
{
	nf_unregister_net_hooks(net, hooks, ARRAY_SIZE(hooks));
}

void sb_hooks_init(struct sb_hooks_ops ops)
{
	qp_ops = ops;
}
