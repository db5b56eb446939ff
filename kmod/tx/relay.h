/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_TX_RELAY_H
#define SB_TX_RELAY_H

#include <linux/uio.h>

#include "base/verbs.h"

#define SB_RELAY_MAX_BYTES 512

/* There is no padding. */
struct sb_relay_ends {
	struct in6_addr local;
	struct in6_addr remote;
	u32 ifindex;
	u32 port;
	u32 peer_port;
	u32 device_index;
	u32 qpn;
	kuid_t uid;
};

bool sb_relay_address(const struct sb_device *device,
		      const struct ib_qp_attr *attr,
		      struct sb_relay_ends *ends);
int sb_relay_exchange(const struct sb_relay_ends *ends, struct kvec *out,
		      struct kvec *in);
void sb_relay_collect(void);
void sb_relay_purge(void);

#endif
