/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Direct verbs for SeqBalance. seqbalancedv(7) describes them. */
#ifndef SEQBALANCEDV_H
#define SEQBALANCEDV_H

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SEQBALANCEDV_MAX_LANES 16

enum seqbalancedv_mode {
	SEQBALANCEDV_MODE_OFF,
	SEQBALANCEDV_MODE_OBSERVE,
	SEQBALANCEDV_MODE_BALANCE,
};

enum seqbalancedv_eagerness {
	SEQBALANCEDV_EAGERNESS_NORMAL,
	SEQBALANCEDV_EAGERNESS_NEVER,
	SEQBALANCEDV_EAGERNESS_LOW,
	SEQBALANCEDV_EAGERNESS_HIGH,
};

enum seqbalancedv_class {
	SEQBALANCEDV_CLASS_AUTO,
	SEQBALANCEDV_CLASS_LATENCY,
	SEQBALANCEDV_CLASS_BULK,
};

enum seqbalancedv_qp_policy_mask {
	SEQBALANCEDV_POLICY_MODE = 0x001,
	SEQBALANCEDV_POLICY_PIN = 0x002,
	SEQBALANCEDV_POLICY_PORT_RANGE = 0x004,
	SEQBALANCEDV_POLICY_EAGERNESS = 0x008,
	SEQBALANCEDV_POLICY_RATE_CAP = 0x010,
	SEQBALANCEDV_POLICY_DSCP = 0x020,
	SEQBALANCEDV_POLICY_CLASS = 0x040,
	SEQBALANCEDV_POLICY_SPLIT = 0x080,
	SEQBALANCEDV_POLICY_SPLIT_MIN_BYTES = 0x100,
	SEQBALANCEDV_POLICY_RELAXED_ORDERING = 0x200,
	SEQBALANCEDV_POLICY_PROCESS_CAP = 0x400,
};

struct seqbalancedv_qp_policy {
	uint64_t comp_mask;
	uint32_t mode;
	uint32_t pin;
	uint32_t port_min;
	uint32_t port_max;
	uint32_t eagerness;
	uint32_t rate_cap_mbit;
	uint32_t dscp;
	uint32_t qp_class;
	uint32_t split;
	uint32_t split_min_bytes;
	uint32_t relaxed_ordering;
	uint32_t process_cap_mbit;
};

enum seqbalancedv_qp_stats_mask {
	SEQBALANCEDV_STATS_MODULE = 0x1,
	SEQBALANCEDV_STATS_LANES = 0x2,
};

struct seqbalancedv_lane_stats {
	uint64_t bytes;
	uint32_t qp_num;
	uint32_t sport;
	uint32_t rate_kbit;
	uint32_t new_labels;
};

struct seqbalancedv_qp_stats {
	uint64_t comp_mask;

	/* SEQBALANCEDV_STATS_MODULE */
	uint64_t tx_packets;
	uint64_t tx_bytes;
	uint32_t sport;
	uint32_t moves;
	uint32_t cnps;
	uint32_t rtt_us;
	uint32_t min_rtt_us;
	uint32_t window;
	uint32_t rate_kbit;

	/* SEQBALANCEDV_STATS_LANES */
	uint32_t lane_count;
	uint64_t split_writes;
	uint64_t unsplit_writes;
	struct seqbalancedv_lane_stats lanes[SEQBALANCEDV_MAX_LANES];
};

bool seqbalancedv_is_supported(struct ibv_context *context);

int seqbalancedv_set_qp_policy(struct ibv_qp *qp,
			       const struct seqbalancedv_qp_policy *policy,
			       uint32_t inlen);
int seqbalancedv_query_qp_policy(struct ibv_qp *qp,
				 struct seqbalancedv_qp_policy *policy,
				 uint32_t inlen);
int seqbalancedv_query_qp_stats(struct ibv_qp *qp,
				struct seqbalancedv_qp_stats *stats,
				uint32_t inlen);
int seqbalancedv_move_qp(struct ibv_qp *qp, uint16_t sport);

#ifdef __cplusplus
}
#endif

#endif
