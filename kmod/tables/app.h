/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_APP_H
#define SB_APP_H

#include "tables/qp.h"

/* The settings that an application may ask for. */
#define SB_APP_SETTINGS                                       \
	(BIT(SEQBALANCE_A_SETTINGS_MODE) | SB_PORT_SETTINGS | \
	 BIT(SEQBALANCE_A_SETTINGS_RATE_CAP_MBIT) |           \
	 BIT(SEQBALANCE_A_SETTINGS_PROCESS_CAP_MBIT) |        \
	 BIT(SEQBALANCE_A_SETTINGS_EAGERNESS) |               \
	 BIT(SEQBALANCE_A_SETTINGS_CLASS))

/* All that a QP's first packet tells about it. There is no padding. */
struct sb_app_key {
	struct in6_addr remote;
	u32 remote_qpn;
	u32 device_index;
	kuid_t uid;
};

/**
 * struct sb_app_policy - what an application asks for one of its QPs
 * @key: the connection, and the user who owns the QP
 * @node: in the table by @key, unless a newer policy has taken that
 * @qpn: the QP's own number
 * @owner: its process; we hold a reference
 * @patch: the settings
 * @pin: the port to stay on, or 0
 * @lane_of: the QP whose WRITEs this one helps to carry, or 0
 * @unused: the QP was not connected then, and has sent nothing since
 * @rcu: for freeing
 *
 * Only @unused changes once a policy is in force.
 */
struct sb_app_policy {
	struct sb_app_key key;
	struct rhash_head node;
	u32 qpn;
	struct pid *owner;
	struct sb_patch patch;
	u16 pin;
	u32 lane_of;
	atomic_t unused;
	struct rcu_head rcu;
};

/* Also keeps a device from being removed. */
extern struct mutex sb_app_mutex;

int sb_app_set(struct sb_device *device, const struct sb_app_policy *wanted);
struct sb_app_policy *sb_app_policy_of(const struct sb_qp *qp);
void sb_app_apply(const struct sb_app_policy *policy, struct sb_config *config,
		  struct sb_origin *origin);
u32 sb_app_resolve(const struct sb_qp *qp, struct sb_config *config,
		   struct sb_origin *origin);
void sb_app_collect(void);
void sb_app_purge(struct sb_device *device);
int sb_app_init(void);
void sb_app_exit(void);

#endif
