/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_GROUP_H
#define SB_GROUP_H

#include "tables/qp.h"

/**
 * struct sb_group - QPs that count as one: a process's, or a QP and its lanes
 * @owner: the process, or NULL for a QP of the kernel's; we hold a reference
 * @paid_until: the clock of their cap; see core/policy/pacer.h
 * @has_qps: of a process, the collector has just seen one
 * @rcu: for freeing
 * @lock: guards @orders; innermost
 * @orders: what the administrator has given them
 */
struct sb_group {
	struct pid *owner;
	u64 paid_until;
	bool has_qps;
	struct rcu_head rcu;
	spinlock_t lock; /* see above */
	struct sb_orders {
		struct sb_patch settings;
		u16 pin;
	} orders;
};

/* By process ID. A device has those of its QPs, by QP number. */
extern struct xarray sb_processes;

struct sb_group *sb_group_get_process(struct pid *pid);
struct sb_group *sb_group_get_qp(struct sb_device *device, u32 qpn,
				 struct pid *owner);
struct sb_orders sb_group_orders(struct sb_group *group);
void sb_group_give(struct sb_group *group, const struct sb_orders *orders);
struct sb_patch sb_group_settings_of(const struct sb_qp *qp, u32 lane_of,
				     u32 cap);
u16 sb_group_pin_of(const struct sb_qp *qp);
void sb_group_find_clocks(const struct sb_qp *qp, struct sb_step *step);
void sb_group_keep_process(const struct sb_qp *qp);
void sb_group_collect(void);
void sb_group_purge(struct xarray *groups);

#endif
