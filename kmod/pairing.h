/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_PAIRING_H
#define SB_PAIRING_H

#include "peer.h"

void sb_pairing_request(const struct sb_peer_key *key,
			struct net_device *netdev, u32 qpn,
			const struct sk_buff *ack);
void sb_pairing_flush(void);
int sb_pairing_init(void);
void sb_pairing_exit(void);

#endif
