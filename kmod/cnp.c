// SPDX-License-Identifier: GPL-2.0
/* Answering CE marks with congestion notification packets, and taking those. */
#include "control.h"
#include "hold.h"
#include "output.h"
#include "packet.h"
#include "trace.h"

#define CNP_UDP_LEN (SB_HEADERS_LEN + SB_CNP_PAYLOAD_LEN + SB_ICRC_LEN)

/* A sender that runs SeqBalance times its requests, and needs few CNPs. */
#define PSNS_PER_CNP 4

static bool is_needless(const struct sb_qp *qp, const struct sk_buff *skb,
			const struct sb_step *step)
{
	const struct sb_bth *bth = sb_packet_bth(skb);

	if (sb_opcode_is_response(bth->opcode))
		return sb_reads_content(&qp->requests.reads, step->paths);
	return step->paths->probes_us && sb_bth_psn(bth) % PSNS_PER_CNP;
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
	bool due;

	sb_hold_begin(qp, &step);
	if (qp->config.mode != SEQBALANCE_MODE_OFF)
		sb_count(peer->device, np_ecn_marked_roce_packets);
	/* No CNP for less than its own size: an ACK loads no path. */
	due = sb_step_balancing(&step) && !is_needless(qp, skb, &step) &&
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

/* Returns false if the packet is malformed. */
bool sb_cnp_receive(struct sb_peer *peer, const struct sk_buff *skb)
{
	struct sb_qp *qp = sb_qp_by_local(peer, sb_bth_qpn(sb_packet_bth(skb)));
	u16 port = sb_packet_port(skb);
	bool handled = false;
	struct sb_step step;

	if (ntohs(udp_hdr(skb)->len) != CNP_UDP_LEN)
		return false;

	if (qp) {
		trace_seqbalance_cnp(qp, port, false);
		sb_hold_begin(qp, &step);
		qp->history.cnps++;
		step.paths->cnp_at = step.now;
		/* Both streams start on one port, and it may mean either. */
		handled = sb_requests_cnp(&qp->requests, port, &step);
		handled |= sb_responses_cnp(&qp->responses, port, &step);
		sb_hold_end(qp, &step);
	}
	if (handled)
		sb_count(peer->device, rp_cnp_handled);
	else
		sb_count(peer->device, rp_cnp_ignored);
	return true;
}
