// SPDX-License-Identifier: GPL-2.0
/* Getting rxe going again after an escape from a dead path. */
#include "base/faults.h"
#include "base/packet.h"
#include "tx/output.h"
#include "tx/restart.h"

/* A packet from its BTH to its ICRC. Unlike a clone, it does not pin the QP. */
struct sb_copy {
	u32 payload_len;
	struct sb_bth bth;
	u8 payload[];
};

struct sb_copy *sb_restart_copy(const struct sk_buff *skb)
{
	u32 len = ntohs(udp_hdr(skb)->len) - SB_HEADERS_LEN - SB_ICRC_LEN;
	struct sb_copy *copy;
	size_t size = struct_size(copy, payload, len);

	copy = sb_may_fail(kmalloc(size, SB_GFP_PACKET));
	if (!copy)
		return NULL;
	copy->payload_len = len;
	copy->bth = *sb_packet_bth(skb);
	memcpy(copy->payload, skb_transport_header(skb) + SB_HEADERS_LEN, len);
	return copy;
}

/*
 * After an error or a RESET, a new connection might take the copy for its own
 * first request. `attr`, fresh from the RDMA core, rules that out.
 */
static bool still_awaited(const struct sb_copy *copy,
			  const struct ib_qp_attr *attr)
{
	return attr->qp_state == IB_QPS_RTS &&
	       sb_psn_diff(attr->sq_psn, sb_bth_psn(&copy->bth)) > 0;
}

/* To the responder this is one more retransmission. */
void sb_restart_resend(struct sb_qp *qp, const struct ib_qp_attr *attr)
{
	struct sb_output output = {
		.peer = sb_qp_peer(qp),
		.port = READ_ONCE(qp->requests.gate.steering.port),
		.tos = READ_ONCE(qp->tos),
	};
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

/*
 * The NAK that our own rxe would send, except that it sends only one for each
 * gap. The PSN is the one that the RDMA core says it expects, so this can never
 * acknowledge what has not arrived. `qp` is NULL if it has sent nothing yet.
 */
void sb_restart_send_nak(struct sb_peer *peer, const struct sb_qp *qp,
			 const struct ib_qp_attr *attr, u16 port)
{
	static const u8 aeth[SB_AETH_LEN] = { SB_AETH_SEQUENCE_NAK };
	struct sb_output output = {
		.peer = peer,
		.bth = sb_bth(SB_OP_ACK, attr->dest_qp_num, attr->rq_psn),
		.payload = aeth,
		.payload_len = sizeof(aeth),
		.port = qp ? READ_ONCE(qp->responses.fence.steering.port) :
			     port,
		.tos = rdma_ah_read_grh(&attr->ah_attr)->traffic_class,
	};

	sb_output_send(&output);
}
