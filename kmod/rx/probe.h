/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_RX_PROBE_H
#define SB_RX_PROBE_H

#include "tables/peer.h"

/* Needs RCU, and no spinlock. */
bool sb_probe_receive(struct sb_peer *peer, const struct sb_peer_key *key,
		      const struct sk_buff *skb, struct net_device *netdev);

#endif
