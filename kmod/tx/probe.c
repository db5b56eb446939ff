// SPDX-License-Identifier: GPL-2.0
/* Sending the probes that the core asks for; see docs/protocol.md. */
#include "base/packet.h"
#include "tx/cookie.h"
#include "tx/output.h"
#include "tx/probe.h"

/* The headers of the longest RC packet: a WRITE with immediate. */
#define MOST_OVERHEAD (SB_MIN_UDP_LEN + sizeof(struct sb_reth) + sizeof(u32))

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
	struct sb_cookie cookie = {
		.sent_at = ktime_get_ns() + sb_cookie_clock_offset,
		.qp_id = qp->id,
		.trial = order->size == SB_SIZE_TRIAL,
	};

	if (order->size == SB_SIZE_DATA)
		output.udp_len = READ_ONCE(qp->longest_udp_len);
	else if (order->size == SB_SIZE_TRIAL)
		output.udp_len =
			READ_ONCE(qp->requests.gate.order.mtu) + MOST_OVERHEAD;
	/* Fences, checks and restarts keep their place among the QP's packets. */
	if (order->flags)
		output.sk = qp->sk;
	if (order->flags & SB_PROBE_RESTART)
		probe.arrived_ns =
			htonl(READ_ONCE(qp->requests.recovery.escape.token));
	cookie.tag = sb_cookie_tag(peer, &probe, &cookie);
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
