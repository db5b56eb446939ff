/* SPDX-License-Identifier: GPL-2.0 */
/* Our own packets; see docs/protocol.md. These need RCU, and no spinlock. */
#ifndef SB_CONTROL_H
#define SB_CONTROL_H

#include "qp.h"

/* cnp.c */
void sb_cnp_marked(struct sb_qp *qp, const struct sk_buff *skb);
bool sb_cnp_receive(struct sb_peer *peer, const struct sk_buff *skb);

/* icmp.c */
bool sb_icmp_receive(const struct sk_buff *skb, struct net_device *netdev);

/* probe.c */
void sb_probe_init(void);
void sb_probe_send(struct sb_qp *qp, const struct sb_step *step);
bool sb_probe_receive(struct sb_peer *peer, const struct sb_peer_key *key,
		      const struct sk_buff *skb, struct net_device *netdev);

/* restart.c; the first is called with the QP's lock held. */
struct sb_copy *sb_restart_copy(const struct sk_buff *skb);
void sb_restart_resend(struct sb_qp *qp, const struct ib_qp_attr *attr);
void sb_restart_send_nak(struct sb_peer *peer, const struct sb_qp *qp,
			 const struct ib_qp_attr *attr, u16 port);

#endif
