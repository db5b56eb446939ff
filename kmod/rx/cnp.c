// SPDX-License-Identifier: GPL-2.0
/* Answering CE marks with congestion notification packets, and taking those. */
#include "base/packet.h"
#include "rx/cnp.h"
#include "tables/path.h"
#include "tx/hold.h"
#include "tx/output.h"
#include "tx/trace.h"

#define CNP_UDP_LEN (SB_HEADERS_LEN + SB_CNP_PAYLOAD_LEN + SB_ICRC_LEN)

static bool is_read_data(const struct sk_buff *skb)
{
	u8 opcode = sb_packet_bth(skb)->opcode;

	return sb_opcode_is_response(opcode) && opcode < SB_OP_ACK;
}

/* A packet for `qp` has arrived with a CE mark. */
void sb_cnp_marked(struct sb_qp *qp, const struct sk_buff *skb)
{
	struct sb_peer *peer = sb_qp_peer(qp);
	/* The port tells the sender which of its paths was meant. */
	struct sb_output cnp = {
		.peer = peer,
		.bth = sb_bth(SB_OP_CNP, qp->remote_qpn | SB_BTH_QPN_BECN, 0),
		.udp_len = CNP_UDP_LEN,
		.port = sb_packet_port(skb),
	};
	struct sb_step step;
	bool due = true;

	sb_hold_begin(qp, &step);
	if (qp->config.mode != SEQBALANCE_MODE_OFF) {
		sb_count(peer->device, np_ecn_marked_roce_packets);
		if (is_read_data(skb))
			due = sb_requests_data_marked(&qp->requests, &step);
	}
	/* No CNP for less than its own size: an ACK loads no path. */
	due = due && sb_step_balancing(&step) &&
	      ntohs(udp_hdr(skb)->len) >= CNP_UDP_LEN &&
	      step.now - qp->cnp_sent_at >=
		      (u64)qp->config.cnp_interval_us * NSEC_PER_USEC;
	if (due)
		qp->cnp_sent_at = step.now;
	cnp.tos = qp->config.cnp_dscp << 2;
	sb_hold_end(qp, &step);

	if (due && sb_output_send(&cnp)) {
		sb_count(peer->device, np_cnp_sent);
		trace_seqbalance_cnp(qp, cnp.port, true);
	}
}

/* Returns false if it is about neither stream's path. */
static bool take_cnp(struct sb_qp *qp, u16 port)
{
	u16 request_port = 0, response_port = 0;
	struct sb_step step;

	trace_seqbalance_cnp(qp, port, false);
	sb_hold_begin(qp, &step);
	qp->history.cnps++;
	WRITE_ONCE(step.paths->cnp_at, step.now);
	/* Both streams start on one port, and it may mean either. */
	if (sb_requests_cnp(&qp->requests, port, &step))
		request_port = qp->requests.gate.steering.port;
	if (sb_responses_cnp(&qp->responses, port, &step))
		response_port = qp->responses.fence.steering.port;
	sb_hold_end(qp, &step);

	if (request_port)
		sb_path_note_cnp(sb_qp_peer(qp), request_port);
	if (response_port && response_port != request_port)
		sb_path_note_cnp(sb_qp_peer(qp), response_port);
	return request_port || response_port;
}

/* Returns false if the packet is malformed. */
bool sb_cnp_receive(struct sb_peer *peer, const struct sk_buff *skb)
{
	struct sb_qp *qp = sb_qp_by_local(peer, sb_bth_qpn(sb_packet_bth(skb)));

	if (ntohs(udp_hdr(skb)->len) != CNP_UDP_LEN)
		return false;

	if (qp && take_cnp(qp, sb_packet_port(skb)))
		sb_count(peer->device, rp_cnp_handled);
	else
		sb_count(peer->device, rp_cnp_ignored);
	return true;
}
