// SPDX-License-Identifier: GPL-2.0
/* Getting rxe going again after an escape from a dead path. */
#include "control.h"
#include "hold.h"
#include "output.h"
#include "packet.h"
#include "testing.h"

/* Older than this, a copy could surprise an application that has given up. */
#define COPY_LIFETIME_NS (1000 * NSEC_PER_MSEC)
/* A requester cannot reach two verdicts in less. */
#define ESCAPE_INTERVAL_NS (20 * NSEC_PER_MSEC)
/* Ahead of any PSN that a responder could be expecting. */
#define FAR_AHEAD BIT(22)

/* A packet from its BTH to its ICRC. Unlike a clone, it does not pin the QP. */
struct sb_copy {
	u64 taken_at;
	u32 payload_len;
	struct sb_bth bth;
	u8 payload[];
};

struct sb_copy *sb_recovery_copy(const struct sk_buff *skb, u64 now)
{
	u32 len = ntohs(udp_hdr(skb)->len) - SB_HEADERS_LEN - SB_ICRC_LEN;
	struct sb_copy *copy;
	size_t size = struct_size(copy, payload, len);

	copy = sb_may_fail(kmalloc(size, SB_GFP_PACKET));
	if (!copy)
		return NULL;
	copy->taken_at = now;
	copy->payload_len = len;
	copy->bth = *sb_packet_bth(skb);
	memcpy(copy->payload, skb_transport_header(skb) + SB_HEADERS_LEN, len);
	return copy;
}

static struct sb_output as_request(struct sb_qp *qp)
{
	return (struct sb_output){
		.peer = sb_qp_peer(qp),
		.port = READ_ONCE(qp->requests.steering.port),
		.tos = READ_ONCE(qp->tos),
	};
}

/*
 * After an error or a RESET, a new connection might take the copy for its own
 * first request. `attr`, fresh from the RDMA core, rules that out.
 */
static bool still_awaited(const struct sb_copy *copy,
			  const struct ib_qp_attr *attr)
{
	return attr->qp_state == IB_QPS_RTS &&
	       sb_psn_diff(attr->sq_psn, sb_bth_psn(&copy->bth)) > 0 &&
	       ktime_get_ns() - copy->taken_at < COPY_LIFETIME_NS;
}

/* To the responder this is one more retransmission. */
void sb_recovery_resend(struct sb_qp *qp, const struct ib_qp_attr *attr)
{
	struct sb_output output = as_request(qp);
	struct sb_copy *copy = NULL;

	spin_lock_bh(&qp->lock);
	if (qp->copy && still_awaited(qp->copy, attr))
		copy = sb_may_fail(kmemdup(qp->copy,
					   struct_size(copy, payload,
						       qp->copy->payload_len),
					   SB_GFP_PACKET));
	spin_unlock_bh(&qp->lock);
	if (!copy)
		return;

	output.bth = copy->bth;
	output.bth.psn |= htonl(SB_BTH_PSN_ACK_REQ);
	output.payload = copy->payload;
	output.payload_len = copy->payload_len;
	sb_output_send(&output);
	kfree(copy);
}

/* The requester has found their path dead. */
void sb_recovery_move_responses(struct sb_qp *qp, u16 port)
{
	struct sb_step step;

	sb_hold_begin(qp, &step);
	if (qp->history.reason != SEQBALANCE_REASON_DEAD_PATH ||
	    step.now - qp->responses.round_at >= ESCAPE_INTERVAL_NS)
		sb_responses_escape(&qp->responses, port, &step);
	sb_hold_end(qp, &step);
}

/* An empty WRITE out of sequence, which any responder answers with a NAK. */
void sb_recovery_draw_nak(struct sb_qp *qp)
{
	u32 psn = sb_psn_add(READ_ONCE(qp->requests.order.unused), FAR_AHEAD);
	struct sb_output output = as_request(qp);

	output.bth = sb_bth(SB_OP_WRITE_ONLY, qp->remote.qpn, psn);
	output.udp_len = SB_HEADERS_LEN + sizeof(struct sb_reth) + SB_ICRC_LEN;
	sb_output_send(&output);
}

/*
 * The NAK that our own rxe would send, except that it sends only one for each
 * gap. The PSN is the one that the RDMA core says it expects, so this can never
 * acknowledge what has not arrived. `qp` is NULL if it has sent nothing yet.
 */
void sb_recovery_send_nak(struct sb_peer *peer, const struct sb_qp *qp,
			  const struct ib_qp_attr *attr, u16 port)
{
	static const u8 aeth[SB_AETH_LEN] = { SB_AETH_SEQUENCE_NAK };
	struct sb_output output = {
		.peer = peer,
		.bth = sb_bth(SB_OP_ACK, attr->dest_qp_num, attr->rq_psn),
		.payload = aeth,
		.payload_len = sizeof(aeth),
		.port = qp ? READ_ONCE(qp->responses.steering.port) : port,
		.tos = rdma_ah_read_grh(&attr->ah_attr)->traffic_class,
	};

	sb_output_send(&output);
}
