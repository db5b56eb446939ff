/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_VERBS_H
#define SB_VERBS_H

#include "base/device.h"

/* The process that created a QP, or just a name for the kernel's own. */
struct sb_owner {
	struct pid *pid;
	/* The cookie of its network namespace, or 0. */
	u64 net;
	kuid_t uid;
	bool kernel;
	char comm[TASK_COMM_LEN];
};

int sb_verbs_query(const struct sb_device *device, u32 qpn,
		   struct ib_qp_attr *attr, struct sb_owner *owner);
bool sb_verbs_owns(const struct sb_device *device, u32 qpn,
		   const struct pid *pid);
unsigned long sb_verbs_address(const struct sb_device *device, u32 qpn);

static inline bool sb_verbs_leads_to(const struct ib_qp_attr *attr,
				     const struct in6_addr *address)
{
	return !memcmp(&rdma_ah_read_grh(&attr->ah_attr)->dgid, address,
		       sizeof(*address));
}

#endif
