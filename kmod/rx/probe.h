/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_RX_PROBE_H
#define SB_RX_PROBE_H

#include "tables/peer.h"

/* Needs RCU, and no spinlock. */
/* Gets the echo of a probe that `asker` has sent; see sb_probe_send_loose(). */
typedef void sb_echo_listener(const struct sb_peer *peer, u32 asker,
			      const struct sb_echo *echo, bool padded);

void sb_probe_listen(sb_echo_listener *notify);
bool sb_probe_receive(struct sb_peer *peer, const struct sb_peer_key *key,
		      const struct sk_buff *skb, struct net_device *netdev);

#endif
