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

/* A token is good in the period that it was issued in, and in the next. */
#define TOKEN_PERIOD_SHIFT 31
/* The headers of the longest RC packet: a WRITE with immediate. */
#define MOST_OVERHEAD (SB_MIN_UDP_LEN + sizeof(struct sb_reth) + sizeof(u32))

/* Our use of a probe's cookie: an echo proves itself, with no state kept. */
struct cookie {
	u64 sent_at;
	u64 qp_id : 18;
	u64 trial : 1;
	u64 tag : 45;
};

static_assert(SB_MAX_QPS < 1 << 18);
static_assert(sizeof(struct cookie) == sizeof_field(struct sb_probe, cookie));

static siphash_key_t secret __read_mostly;
/* Keeps our uptime off the wire. */
static u64 clock_offset __read_mostly;

void sb_probe_init(void)
{
	get_random_bytes(&secret, sizeof(secret));
	clock_offset = get_random_u64();
}

static u64 cookie_tag(const struct sb_peer *peer, const struct sb_probe *probe,
		      const struct cookie *cookie)
{
	u32 kind = cookie->qp_id << 9 | cookie->trial << 8 |
		   (probe->flags & KIND_FLAGS);

	return siphash_4u64(cookie->sent_at, (unsigned long)peer,
			    (u64)ntohs(probe->port) << 32 | ntohl(probe->qpn),
			    kind, &secret) >>
	       19;
}

/*
 * Only one who has just seen the echo to a check can ask us to act on it, and
 * only until the responses have moved. `moves` is their count.
 */
static u32 token_for(const struct sb_peer *peer, const struct sb_probe *probe,
		     u8 moves, u64 now)
{
	return siphash_4u64((unsigned long)peer, ntohl(probe->qpn), moves,
			    now >> TOKEN_PERIOD_SHIFT, &secret);
}

static bool token_is_valid(const struct sb_peer *peer,
			   const struct sb_probe *probe, u8 moves, u64 now)
{
	u32 token = ntohl(probe->arrived_ns);

	return token == token_for(peer, probe, moves, now) ||
	       token == token_for(peer, probe, moves,
				  now - BIT_ULL(TOKEN_PERIOD_SHIFT));
}

static void send_one(struct sb_qp *qp, const struct sb_probe_order *order)
{
	struct sb_peer *peer = sb_qp_peer(qp);
	struct sb_probe probe = {
		.magic = htons(SB_PROBE_MAGIC),
		.version = SB_PROBE_VERSION,
		.flags = order->flags,
		.port = htons(order->port),
		.echo_port =
			htons(order->echo_port ?: READ_ONCE(qp->peer_port)),
		.qpn = htonl(qp->remote_qpn),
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
	struct cookie cookie = {
		.sent_at = ktime_get_ns() + clock_offset,
		.qp_id = qp->id,
		.trial = order->size == SB_SIZE_TRIAL,
	};

	if (order->size == SB_SIZE_DATA)
		output.udp_len = READ_ONCE(qp->longest_udp_len);
	else if (order->size == SB_SIZE_TRIAL)
		output.udp_len =
			READ_ONCE(qp->requests.order.mtu) + MOST_OVERHEAD;
	/* Fences, checks and restarts keep their place among the QP's packets. */
	if (order->flags)
		output.sk = qp->sk;
	if (order->flags & SB_PROBE_RESTART)
		probe.arrived_ns = htonl(READ_ONCE(qp->requests.escape.token));
	cookie.tag = cookie_tag(peer, &probe, &cookie);
	memcpy(probe.cookie, &cookie, sizeof(cookie));
	if (sb_output_send(&output))
		sb_count(peer->device, probes_sent);
}

void sb_probe_send(struct sb_qp *qp, const struct sb_step *step)
{
	u32 i;

	for (i = 0; i < step->probe_count; i++)
		send_one(qp, &step->probes[i]);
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

static void answer_check(struct sb_probe *probe, struct sb_output *output,
			 struct sb_qp *qp)
{
	struct sb_step step;
	u32 token;
	u16 port;

	sb_hold_begin(qp, &step);
	port = sb_responses_check_port(&qp->responses, ntohs(probe->echo_port),
				       probe->flags, &step);
	probe->echo_port = htons(port);
	token = token_for(output->peer, probe, qp->responses.moves, step.now);
	probe->arrived_ns = htonl(token);
	if (sb_responses_movable(&qp->responses, &step))
		output->bth.psn = htonl(qp->remote_qpn);
	sb_hold_end(qp, &step);
	/* Behind the QP's own responses, however many are waiting. */
	output->sk = qp->sk;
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
		output.udp_len = ntohs(udp_hdr(skb)->len);
		qp = sb_qp_by_local(peer, ntohl(probe->qpn));
		if (qp)
			answer_check(probe, &output, qp);
		else
			probe->arrived_ns =
				htonl(token_for(peer, probe, 0, now));
	}
	output.port = ntohs(probe->echo_port);
	if (sb_output_send(&output))
		sb_count(peer->device, echoes_sent);
}

static bool restart(struct sb_peer *peer, const struct sb_probe *probe,
		    struct net_device *netdev, u64 now)
{
	struct sb_qp *qp = sb_qp_by_local(peer, ntohl(probe->qpn));
	struct sb_pairing_news news = { .nak_port = ntohs(probe->echo_port) };
	struct sb_step step;
	bool valid;

	if (qp) {
		sb_hold_begin(qp, &step);
		valid = token_is_valid(peer, probe, qp->responses.moves,
				       step.now);
		if (valid && probe->flags & SB_PROBE_MOVE)
			sb_responses_escape(&qp->responses, news.nak_port,
					    &step);
		sb_hold_end(qp, &step);
	} else {
		valid = token_is_valid(peer, probe, 0, now);
	}
	if (valid)
		sb_pairing_request(&peer->key, netdev, ntohl(probe->qpn), news);
	return valid;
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
		return restart(peer, probe, netdev, now);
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

/* `responses_to` is the QP of ours whose responses the peer would move, or 0. */
static bool receive_echo(struct sb_peer *peer, const struct sb_probe *probe,
			 u32 responses_to)
{
	struct cookie cookie;
	struct sb_step step;
	struct sb_echo echo;
	struct sb_qp *qp;

	memcpy(&cookie, probe->cookie, sizeof(cookie));
	if (cookie.tag != cookie_tag(peer, probe, &cookie))
		return false;
	sb_count(peer->device, echoes_received);
	qp = xa_load(&sb_qps, cookie.qp_id);
	if (!qp || !sb_qp_alive(qp) || sb_qp_peer(qp) != peer ||
	    qp->remote_qpn != ntohl(probe->qpn))
		return true;
	/* If its first responses are lost, nothing else would pair the QP. */
	if (responses_to && !READ_ONCE(qp->local.qpn))
		sb_pairing_request(&peer->key, NULL, responses_to,
				   (struct sb_pairing_news){});

	echo.sent_at = cookie.sent_at - clock_offset;
	echo.token = ntohl(probe->arrived_ns);
	echo.delay = echo.token - echo.sent_at;
	echo.port = ntohs(probe->port);
	echo.echo_port = ntohs(probe->echo_port);
	echo.flags = probe->flags;
	sb_hold_begin(qp, &step);
	echo.mtu = cookie.trial ? step.mtu : 0;
	echo.movable = responses_to &&
		       (!qp->local.qpn || qp->local.qpn == responses_to);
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
		return peer && receive_echo(peer, &probe,
					    sb_bth_psn(sb_packet_bth(skb)));
	if (peer)
		return receive_probe(peer, skb, &probe, netdev);

	/* If its QP's very first path is dead, this is how we meet a peer. */
	sb_pairing_request(key, netdev, ntohl(probe.qpn),
			   (struct sb_pairing_news){});
	return false;
}
