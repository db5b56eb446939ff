// SPDX-License-Identifier: GPL-2.0
/* Echoing the peer's probes, and taking the echoes of our own. */
#include "base/packet.h"
#include "rx/probe.h"
#include "tables/pairing.h"
#include "tables/path.h"
#include "tx/cookie.h"
#include "tx/hold.h"
#include "tx/output.h"
#include "tx/trace.h"

/* Echoes to one peer: 20,000 a second, in bursts of 512. */
#define ECHO_COST_NS (50 * NSEC_PER_USEC)
#define ECHO_BURST_NS (512 * ECHO_COST_NS)

static sb_echo_listener *listener __ro_after_init;

static bool may_echo(struct sb_peer *peer, u64 now)
{
	bool allowed;

	WRITE_ONCE(peer->paths.probed_us, true);
	spin_lock_bh(&peer->lock);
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
	token = sb_cookie_token(output->peer, probe, qp->responses.fence.moves,
				step.now);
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
	probe->arrived_ns = htonl(now + sb_cookie_clock_offset);
	probe->flags &= SB_PROBE_KIND_FLAGS;
	if (INET_ECN_is_ce(output.tos))
		probe->flags |= SB_PROBE_MARKED;

	if (probe->flags & SB_PROBE_CHECK) {
		output.udp_len = ntohs(udp_hdr(skb)->len);
		qp = sb_qp_by_local(peer, ntohl(probe->qpn));
		if (qp)
			answer_check(probe, &output, qp);
		else
			probe->arrived_ns =
				htonl(sb_cookie_token(peer, probe, 0, now));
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
		valid = sb_cookie_token_valid(peer, probe,
					      qp->responses.fence.moves,
					      step.now);
		if (valid && probe->flags & SB_PROBE_MOVE)
			sb_responses_escape(&qp->responses, news.nak_port,
					    &step);
		sb_hold_end(qp, &step);
	} else {
		valid = sb_cookie_token_valid(peer, probe, 0, now);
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

static void trace_echo(struct sb_qp *qp, u16 port)
{
	struct sb_peer *peer = sb_qp_peer(qp);
	struct sb_path_view path;

	spin_lock_bh(&peer->lock);
	path = sb_path_view(peer, port);
	spin_unlock_bh(&peer->lock);
	trace_seqbalance_path(qp, &path);
}

/* `responses_to` is the QP of ours whose responses the peer would move, or 0. */
static bool receive_echo(struct sb_peer *peer, const struct sb_probe *probe,
			 u32 responses_to)
{
	struct sb_cookie cookie;
	struct sb_step step;
	struct sb_echo echo;
	struct sb_qp *qp;

	memcpy(&cookie, probe->cookie, sizeof(cookie));
	if (cookie.tag != sb_cookie_tag(peer, probe, &cookie))
		return false;
	sb_count(peer->device, echoes_received);
	echo.sent_at = cookie.sent_at - sb_cookie_clock_offset;
	echo.token = ntohl(probe->arrived_ns);
	echo.port = ntohs(probe->port);
	echo.echo_port = ntohs(probe->echo_port);
	echo.flags = probe->flags;
	if (!cookie.qp_id) {
		echo.mtu = 0;
		sb_paths_echo(&peer->paths, &echo, ktime_get_ns());
		if (probe->qpn)
			listener(peer, ntohl(probe->qpn), &echo, cookie.trial);
		else
			sb_path_note_passed(peer, echo.port, echo.sent_at);
		return true;
	}

	qp = xa_load(&sb_qps, cookie.qp_id);
	if (!qp || !sb_qp_alive(qp) || sb_qp_peer(qp) != peer ||
	    qp->remote_qpn != ntohl(probe->qpn))
		return true;
	/* If its first responses are lost, nothing else would pair the QP. */
	if (responses_to && !READ_ONCE(qp->local.qpn))
		sb_pairing_request(&peer->key, NULL, responses_to,
				   (struct sb_pairing_news){});

	sb_hold_begin(qp, &step);
	echo.mtu = cookie.trial ? step.mtu : 0;
	echo.movable = responses_to &&
		       (!qp->local.qpn || qp->local.qpn == responses_to);
	sb_paths_echo(step.paths, &echo, step.now);
	sb_requests_echo(&qp->requests, &echo, &step);
	sb_responses_echo(&qp->responses, &echo, &step);
	sb_hold_end(qp, &step);

	if (!sb_echo_is_timed(&echo))
		return true;
	/* Except in a check, that field holds the probe's time of arrival. */
	sb_path_note_echo(peer, &echo, echo.token - echo.sent_at);
	if (trace_seqbalance_path_enabled())
		trace_echo(qp, echo.port);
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

/* Call before there is any hook. */
void sb_probe_listen(sb_echo_listener *notify)
{
	listener = notify;
}
