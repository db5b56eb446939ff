/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_PAIRING_H
#define SB_PAIRING_H

#include "peer.h"

/**
 * struct sb_pairing_news - what to do once the QP is known
 * @ack_psn: tell it of a response with this PSN
 * @ack_port: from this port; or 0 for no response
 * @ack_kind: its enum sb_answer
 * @nak_port: send its peer a NAK, by default from this port; or 0 for none
 * @resend: send its copy of a retransmission again
 */
struct sb_pairing_news {
	u32 ack_psn;
	u16 ack_port;
	u8 ack_kind;
	u16 nak_port;
	bool resend;
};

void sb_pairing_request(const struct sb_peer_key *key,
			struct net_device *netdev, u32 qpn,
			struct sb_pairing_news news);
void sb_pairing_flush(void);
int sb_pairing_init(void);
void sb_pairing_exit(void);

#endif
