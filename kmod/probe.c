// SPDX-License-Identifier: GPL-2.0
/* Sending probes, echoing the peer's, and taking the echoes of our own. */
#include <linux/siphash.h>

#include "control.h"
#include "hold.h"
#include "output.h"
#include "packet.h"
#include "pairing.h"
#include "trace.h"

/* The flags that an echo repeats. */
#define KIND_FLAGS (SB_PROBE_FENCE | SB_PROBE_CHECK | SB_PROBE_AS_RESPONSE)

/* Echoes to one peer: 20,000 a second, in bursts of 512. */
#define ECHO_COST_NS (50 * NSEC_PER_USEC)
#define ECHO_BURST_NS (512 * ECHO_COST_NS)

/* Our use of a probe's cookie: an echo proves itself, with no state kept. */
struct cookie {
	u64 sent_at;
	u64 tag;
};

static siphash_key_t secret __read_mostly;
/* Keeps our uptime off the wire. */
static u64 clock_offset __read_mostly;

void sb_probe_init(void)
{
	get_random_bytes(&secret, sizeof(secret));
	clock_offset = get_random_u64();
}

static u64 cookie_tag(const struct sb_peer *peer, const struct sb_probe *probe,
		      u64 sent_at)
{
	return siphash_4u64(sent_at, (unsigned long)peer,
			    (u64)ntohs(probe->port) << 32 | ntohl(probe->qpn),
			    probe->flags & KIND_FLAGS, &secret);
}

/* Only one who has seen the echo to a check can ask us to act on it. */
static u32 token_for(const struct sb_peer *peer, const struct sb_probe *probe)
{
	return siphash_2u64((unsigned long)peer, ntohl(probe->qpn), &secret);
}

static void send_one(struct sb_qp *qp, const struct sb_probe_order *order,
		     bool large)
{
	struct sb_peer *peer = sb_qp_peer(qp);
	struct sb_probe probe = {
		.magic = htons(SB_PROBE_MAGIC),
		.version = SB_PROBE_VERSION,
		.flags = order->flags,
		.port = htons(order->port),
		.echo_port =
			htons(order->echo_port ?: READ_ONCE(qp->peer_port)),
		.qpn = htonl(qp->remote.qpn),
	};
	/* The QP's own DSCP, so that probes stand in the queues that it does. */
	struct sb_output output = {
		.peer = peer,
		.bth = sb_bth(SB_OP_PROBE, 0, 0),
		.payload = &probe,
		.payload_len = sizeof(probe),
		.port = order->port,
		.tos = READ_ONCE(qp->tos),
	};
	struct cookie cookie = { .sent_at = ktime_get_ns() + clock_offset };

	if (order->large || (large && !order->flags))
		output.udp_len = READ_ONCE(qp->longest_udp_len);
	if (order->flags & (SB_PROBE_FENCE | SB_PROBE_CHECK))
		output.sk = qp->sk;
	if (order->flags & SB_PROBE_RESTART)
		probe.arrived_ns = htonl(READ_ONCE(qp->requests.escape.token));
	cookie.tag = cookie_tag(peer, &probe, cookie.sent_at);
	memcpy(probe.cookie, &cookie, sizeof(cookie));
	if (sb_output_send(&output))
		sb_count(peer->device, probes_sent);
}

void sb_probe_send(struct sb_qp *qp, const struct sb_step *step, bool large)
{
	u32 i;

	for (i = 0; i < step->probe_count; i++)
		send_one(qp, &step->probes[i], large);
}

static bool may_echo(struct sb_peer *peer, u64 now)
{
	bool allowed;

	spin_lock_bh(&peer->lock);
	peer->paths.probes_us = true;
	allowed = peer->echo_clock < now + ECHO_BURST_NS;
	if (allowed)
		peer->echo_clock = max(peer->echo_clock, now) + ECHO_COST_NS;
	spin_unlock_bh(&peer->lock);
	return allowed;
}

static void echo(struct sb_peer *peer, const struct sk_buff *skb,
		 struct sb_probe *probe, u64 now)
{
	struct sb_output output = {
		.peer = peer,
		.bth = sb_bth(SB_OP_ECHO, 0, 0),
		.payload = probe,
		.payload_len = sizeof(*probe),
		.tos = sb_packet_tos(skb),
	};
	struct sb_qp *qp;

	probe->version = SB_PROBE_VERSION;
	probe->arrived_ns = htonl(now + clock_offset);
	probe->flags &= KIND_FLAGS;
	if (INET_ECN_is_ce(output.tos))
		probe->flags |= SB_PROBE_MARKED;

	if (probe->flags & SB_PROBE_CHECK) {
		probe->arrived_ns = htonl(token_for(peer, probe));
		output.udp_len = ntohs(udp_hdr(skb)->len);
		qp = sb_qp_by_local(peer, ntohl(probe->qpn));
		/* Behind the QP's own responses, however many are waiting. */
		output.sk = qp ? qp->sk : NULL;
		if (qp && probe->flags & SB_PROBE_AS_RESPONSE)
			probe->echo_port =
				htons(READ_ONCE(qp->responses.steering.port));
	}
	output.port = ntohs(probe->echo_port);
	if (sb_output_send(&output))
		sb_count(peer->device, echoes_sent);
}

static bool restart(struct sb_peer *peer, const struct sb_probe *probe,
		    struct net_device *netdev)
{
	struct sb_qp *qp = sb_qp_by_local(peer, ntohl(probe->qpn));
	struct sb_pairing_news news = { .nak_port = ntohs(probe->echo_port) };
	bool move = probe->flags & SB_PROBE_MOVE;

	if (ntohl(probe->arrived_ns) != token_for(peer, probe))
		return false;

	if (move && qp)
		sb_recovery_move_responses(qp, news.nak_port);
	else if (move)
		news.move_port = news.nak_port;
	sb_pairing_request(&peer->key, netdev, ntohl(probe->qpn), news);
	return true;
}

static bool receive_probe(struct sb_peer *peer, const struct sk_buff *skb,
			  struct sb_probe *probe, struct net_device *netdev)
{
	u64 now = ktime_get_ns();
	struct sb_config config;

	if (!probe->echo_port || !may_echo(peer, now))
		return false;
	sb_config_get(&config, peer->device, &peer->key.remote,
		      sb_packet_tos(skb), NULL);

	/* Streams that moved while we balanced need a fence to get home. */
	if (config.mode != SEQBALANCE_MODE_BALANCE &&
	    probe->flags != SB_PROBE_FENCE)
		return true;
	if (probe->flags & SB_PROBE_RESTART)
		return restart(peer, probe, netdev);
	echo(peer, skb, probe, now);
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
	echo.token = ntohl(probe->arrived_ns);
	echo.delay = echo.token - echo.sent_at;
	echo.port = ntohs(probe->port);
	echo.echo_port = ntohs(probe->echo_port);
	echo.flags = probe->flags;
	sb_hold_begin(qp, &step);
	sb_paths_echo(step.paths, &echo, step.now);
	sb_requests_echo(&qp->requests, &echo, &step);
	sb_responses_echo(&qp->responses, &echo, &step);
	if (trace_seqbalance_path_enabled())
		trace_echo(qp, echo.port, &step);
	sb_hold_end(qp, &step);
	return true;
}

/* A linear probe or echo; `peer` is NULL for a stranger's. False rejects it. */
bool sb_probe_receive(struct sb_peer *peer, const struct sb_peer_key *key,
		      const struct sk_buff *skb, struct net_device *netdev)
{
	struct sb_probe probe;

	if (!sb_parse_probe(skb_transport_header(skb), ntohs(udp_hdr(skb)->len),
			    &probe))
		return false;
	if (sb_packet_bth(skb)->opcode == SB_OP_ECHO)
		return peer && receive_echo(peer, &probe);
	if (peer)
		return receive_probe(peer, skb, &probe, netdev);

	/* If its QP's very first path is dead, this is how we meet a peer. */
	sb_pairing_request(key, netdev, ntohl(probe.qpn),
			   (struct sb_pairing_news){});
	return false;
}
