// SPDX-License-Identifier: GPL-2.0
/* CNPs, probes and echoes. See docs/protocol.md. */
#include <linux/netfilter.h>
#include <linux/siphash.h>

#include "control.h"
#include "hold.h"
#include "output.h"
#include "packet.h"
#include "trace.h"

#define CNP_UDP_LEN (SB_HEADERS_LEN + SB_CNP_PAYLOAD_LEN + SB_ICRC_LEN)
#define PROBE_UDP_LEN (SB_HEADERS_LEN + sizeof(struct sb_probe) + SB_ICRC_LEN)

/* Echoes to one peer: 20,000 a second, in bursts of 256. */
#define ECHO_COST_NS (50 * NSEC_PER_USEC)
#define ECHO_BURST_NS (256 * ECHO_COST_NS)

/* Our use of a probe's cookie: an echo proves itself, with no state kept. */
struct cookie {
	u64 sent_at;
	u64 tag;
};

static siphash_key_t cookie_key __read_mostly;
/* Keeps our uptime off the wire. */
static u64 clock_offset __read_mostly;

void sb_control_init(void)
{
	get_random_bytes(&cookie_key, sizeof(cookie_key));
	clock_offset = get_random_u64();
}

static u64 cookie_tag(const struct sb_peer *peer, const struct sb_probe *probe,
		      u64 sent_at)
{
	return siphash_3u64(sent_at, (unsigned long)peer,
			    (u64)ntohs(probe->port) << 32 | ntohl(probe->qpn),
			    &cookie_key);
}

static u8 with_ect(u8 tos)
{
	return (tos & ~INET_ECN_MASK) | INET_ECN_ECT_0;
}

void sb_control_send_probes(struct sb_qp *qp, const u16 *ports, u32 count)
{
	struct sb_peer *peer = sb_qp_peer(qp);
	struct sb_probe probe = {
		.magic = htons(SB_PROBE_MAGIC),
		.version = SB_PROBE_VERSION,
		.qpn = htonl(qp->remote.qpn),
	};
	/* The QP's own DSCP, so that probes stand in the queues that it does. */
	struct sb_output output = {
		.peer = peer,
		.payload = &probe,
		.len = sizeof(probe),
		.opcode = SB_OP_PROBE,
		.tos = with_ect(qp->tos),
	};
	struct cookie cookie;
	u32 i;

	for (i = 0; i < count; i++) {
		output.port = ports[i];
		probe.port = htons(ports[i]);
		probe.echo_port = htons(qp->requests.steering.home_port);
		cookie.sent_at = ktime_get_ns() + clock_offset;
		cookie.tag = cookie_tag(peer, &probe, cookie.sent_at);
		memcpy(probe.cookie, &cookie, sizeof(cookie));
		if (sb_output_send(&output))
			sb_count(peer->device, probes_sent);
	}
}

/* A packet for `qp` has arrived with a CE mark. */
void sb_control_marked(struct sb_qp *qp, const struct sk_buff *skb)
{
	static const u8 zeros[SB_CNP_PAYLOAD_LEN];
	/* The port tells the sender which of its paths was meant. */
	struct sb_output cnp = {
		.peer = sb_qp_peer(qp),
		.payload = zeros,
		.len = sizeof(zeros),
		.qpn = qp->remote.qpn | SB_BTH_QPN_BECN,
		.port = sb_packet_port(skb),
		.opcode = SB_OP_CNP,
	};
	struct sb_step step;
	bool due;

	sb_hold_begin(qp, &step);
	if (qp->config.mode != SEQBALANCE_MODE_OFF)
		sb_count(sb_qp_peer(qp)->device, np_ecn_marked_roce_packets);
	/* No CNP for less than its own size: an ACK loads no path. */
	due = sb_step_balancing(&step) &&
	      ntohs(udp_hdr(skb)->len) >= CNP_UDP_LEN &&
	      step.now - qp->cnp_sent_at >=
		      (u64)qp->config.cnp_interval_us * NSEC_PER_USEC;
	if (due)
		qp->cnp_sent_at = step.now;
	cnp.tos = with_ect(qp->config.cnp_dscp << 2);
	sb_hold_end(qp, &step);

	if (due && sb_output_send(&cnp)) {
		sb_count(sb_qp_peer(qp)->device, np_cnp_sent);
		trace_seqbalance_cnp(qp, cnp.port, true);
	}
}

static bool receive_cnp(struct sb_peer *peer, const struct sk_buff *skb)
{
	struct sb_qp *qp = sb_qp_by_local(peer, sb_bth_qpn(sb_packet_bth(skb)));
	struct sb_step step;

	if (ntohs(udp_hdr(skb)->len) != CNP_UDP_LEN)
		return false;
	if (!qp) {
		sb_count(peer->device, rp_cnp_ignored);
		return true;
	}

	trace_seqbalance_cnp(qp, sb_packet_port(skb), false);
	sb_hold_begin(qp, &step);
	qp->history.cnps++;
	step.paths->cnp_at = step.now;
	if (sb_requests_cnp(&qp->requests, sb_packet_port(skb), &step))
		sb_count(peer->device, rp_cnp_handled);
	else
		sb_count(peer->device, rp_cnp_ignored);
	sb_hold_end(qp, &step);
	return true;
}

static bool may_echo(struct sb_peer *peer, u64 now)
{
	bool allowed;

	spin_lock_bh(&peer->lock);
	allowed = peer->echo_clock < now + ECHO_BURST_NS;
	if (allowed)
		peer->echo_clock = max(peer->echo_clock, now) + ECHO_COST_NS;
	spin_unlock_bh(&peer->lock);
	return allowed;
}

static bool receive_probe(struct sb_peer *peer, const struct sk_buff *skb,
			  struct sb_probe *probe)
{
	u8 tos = sb_packet_tos(skb);
	struct sb_output echo = {
		.peer = peer,
		.payload = probe,
		.len = sizeof(*probe),
		.port = ntohs(probe->echo_port),
		.opcode = SB_OP_ECHO,
		.tos = with_ect(tos),
	};
	u64 now = ktime_get_ns();
	struct sb_config config;

	if (!may_echo(peer, now))
		return false;
	sb_config_get(&config, peer->device, &peer->key.remote, tos, NULL);
	if (config.mode != SEQBALANCE_MODE_BALANCE)
		return true;

	probe->version = SB_PROBE_VERSION;
	probe->flags = INET_ECN_is_ce(tos) ? SB_PROBE_MARKED : 0;
	probe->arrived_ns = htonl(now + clock_offset);
	if (sb_output_send(&echo))
		sb_count(peer->device, echoes_sent);
	return true;
}

static void trace_echo(struct sb_qp *qp, u16 port, const struct sb_step *step)
{
	const struct sb_path *path = &qp->requests.steering.policy.own;

	if (path->port != port)
		path = sb_paths_find(step->paths, port);
	if (path)
		trace_seqbalance_path(qp, path, step);
}

static bool receive_echo(struct sb_peer *peer, const struct sb_probe *probe)
{
	struct cookie cookie;
	struct sb_step step;
	struct sb_echo echo;
	struct sb_qp *qp;

	memcpy(&cookie, probe->cookie, sizeof(cookie));
	if (cookie.tag != cookie_tag(peer, probe, cookie.sent_at))
		return false;
	sb_count(peer->device, echoes_received);
	qp = sb_qp_by_remote(peer, ntohl(probe->qpn));
	if (!qp)
		return true;

	echo.sent_at = cookie.sent_at - clock_offset;
	echo.delay = ntohl(probe->arrived_ns) - echo.sent_at;
	echo.port = ntohs(probe->port);
	echo.marked = probe->flags & SB_PROBE_MARKED;
	sb_hold_begin(qp, &step);
	sb_paths_echo(step.paths, &echo, step.now);
	sb_requests_echo(&qp->requests, &echo, &step);
	if (trace_seqbalance_path_enabled())
		trace_echo(qp, echo.port, &step);
	sb_hold_end(qp, &step);
	return true;
}

static bool handle(struct sb_peer *peer, struct sk_buff *skb)
{
	struct sb_probe probe;

	if (!sb_packet_icrc_valid(skb))
		return false;
	if (sb_packet_bth(skb)->opcode == SB_OP_CNP)
		return receive_cnp(peer, skb);

	if (ntohs(udp_hdr(skb)->len) < PROBE_UDP_LEN)
		return false;
	memcpy(&probe, skb_transport_header(skb) + SB_HEADERS_LEN,
	       sizeof(probe));
	if (probe.magic != htons(SB_PROBE_MAGIC) || !probe.version)
		return false;
	if (sb_packet_bth(skb)->opcode == SB_OP_PROBE)
		return receive_probe(peer, skb, &probe);
	return receive_echo(peer, &probe);
}

/* Returns the netfilter verdict for an incoming packet that is not RC. */
unsigned int sb_control_receive(struct sk_buff *skb, struct net_device *netdev)
{
	u8 opcode = sb_packet_bth(skb)->opcode;
	struct sb_peer_key key;
	struct sb_peer *peer;

	if (opcode != SB_OP_CNP && opcode != SB_OP_PROBE &&
	    opcode != SB_OP_ECHO)
		return NF_ACCEPT;

	sb_peer_key_of(&key, skb, netdev, false);
	peer = sb_peer_find(&key);
	if (!peer || !handle(peer, skb))
		sb_count(peer ? peer->device : NULL, control_rejected);
	/* rxe drops all three without a word, and so frees them for us. */
	return NF_ACCEPT;
}
