/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the shim asks of the kernel module. Each call returns 0 or an errno. */
#ifndef SB_PROVIDER_MODULE_H
#define SB_PROVIDER_MODULE_H

#include "knobs.h"

/* The knobs that the module takes. */
#define SB_MODULE_KNOBS                                                   \
	(SEQBALANCEDV_POLICY_MODE | SEQBALANCEDV_POLICY_PIN |             \
	 SEQBALANCEDV_POLICY_PORT_RANGE | SEQBALANCEDV_POLICY_EAGERNESS | \
	 SEQBALANCEDV_POLICY_RATE_CAP | SEQBALANCEDV_POLICY_CLASS |       \
	 SEQBALANCEDV_POLICY_PROCESS_CAP)

/*
 * @path says where the QP leads, or is about to. @granted gets all of the
 * module's knobs as they then stand, and the mask of those that are as wanted.
 * EOPNOTSUPP means that the module is absent, or does not serve the device.
 */
int sb_module_set(struct ibv_qp *qp, const struct ibv_qp_attr *path,
		  uint32_t lane_of, const struct seqbalancedv_qp_policy *wanted,
		  struct seqbalancedv_qp_policy *granted, struct cause *cause);
int sb_module_stats(struct ibv_qp *qp, struct seqbalancedv_qp_stats *stats);
int sb_module_move(struct ibv_qp *qp, uint16_t sport);

/* A datagram between the QP's own address and its peer's. */
struct sb_relayed {
	uint16_t port, peer_port;
	void *bytes;
	/* To receive, the room. It becomes 0 if nothing has come. */
	size_t len;
};

int sb_module_relay(struct ibv_qp *qp, struct sb_relayed *relayed, bool send,
		    struct cause *cause);

#endif
