// SPDX-License-Identifier: GPL-2.0
/*
 * What QPs share: the administrator's settings, and the clock of a cap. A group
 * does not depend on any packet having been sent, and lasts as long as its QP or
 * its process. Groups come and go under sb_devices_mutex, and are read under RCU.
 */
#include "tables/devices.h"
#include "tables/group.h"

DEFINE_XARRAY(sb_processes);

static void drop(struct sb_group *group)
{
	if (!group)
		return;
	/* Readers compare this pointer, and follow it only under the mutex. */
	put_pid(group->owner);
	kfree_rcu(group, rcu);
}

/* Numbers are reused, so the owner must match too. */
static struct sb_group *find(struct xarray *groups, u32 number,
			     const struct pid *owner)
{
	struct sb_group *group = number ? xa_load(groups, number) : NULL;

	return group && group->owner == owner ? group : NULL;
}

static struct sb_group *get(struct xarray *groups, u32 number,
			    struct pid *owner)
{
	struct sb_group *group = find(groups, number, owner), *old;

	lockdep_assert_held(&sb_devices_mutex);
	if (group)
		return group;
	group = kzalloc(sizeof(*group), GFP_KERNEL);
	if (!group)
		return NULL;
	spin_lock_init(&group->lock);
	group->owner = owner;
	old = xa_store(groups, number, group, GFP_KERNEL);
	if (xa_is_err(old)) {
		kfree(group);
		return NULL;
	}
	get_pid(owner);
	drop(old);
	return group;
}

/* These two find or make a group. NULL is for lack of memory, or of a process. */
struct sb_group *sb_group_get_process(struct pid *pid)
{
	if (!pid || !pid_has_task(pid, PIDTYPE_TGID))
		return NULL;
	return get(&sb_processes, pid_nr(pid), pid);
}

struct sb_group *sb_group_get_qp(struct sb_device *device, u32 qpn,
				 struct pid *owner)
{
	return get(&device->groups, qpn, owner);
}

/* `group` may be NULL. */
struct sb_orders sb_group_orders(struct sb_group *group)
{
	struct sb_orders orders = {};

	if (group) {
		spin_lock_bh(&group->lock);
		orders = group->orders;
		spin_unlock_bh(&group->lock);
	}
	return orders;
}

void sb_group_give(struct sb_group *group, const struct sb_orders *orders)
{
	spin_lock_bh(&group->lock);
	group->orders = *orders;
	spin_unlock_bh(&group->lock);
	WRITE_ONCE(group->paid_until, 0);
	sb_config_reconsider();
}

/* The rest of these need RCU and the QP's lock. An unpaired QP has no group. */
static struct sb_group *of_process(const struct sb_qp *qp)
{
	return find(&sb_processes, pid_nr(qp->owner.pid), qp->owner.pid);
}

static struct sb_group *of_qp(const struct sb_qp *qp, u32 qpn)
{
	return qp->local.qpn ? find(&sb_qp_peer(qp)->device->groups, qpn,
				    qp->owner.pid) :
			       NULL;
}

/* The narrower group has the last word. */
struct sb_patch sb_group_settings_of(const struct sb_qp *qp, u32 lane_of)
{
	struct sb_group *groups[] = { of_process(qp), of_qp(qp, lane_of),
				      of_qp(qp, qp->local.qpn) };
	struct sb_patch settings = {};
	struct sb_orders orders;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(groups); i++) {
		orders = sb_group_orders(groups[i]);
		sb_patch_merge(&orders.settings, &settings);
	}
	return settings;
}

u16 sb_group_pin_of(const struct sb_qp *qp)
{
	return sb_group_orders(of_qp(qp, qp->local.qpn)).pin;
}

void sb_group_find_clocks(const struct sb_qp *qp, struct sb_step *step)
{
	struct sb_group *process = of_process(qp);
	struct sb_group *lanes = of_qp(qp, qp->local.qpn) ?:
					 of_qp(qp, qp->lane_of);

	step->process_clock = process ? &process->paid_until : NULL;
	step->lanes_clock = lanes ? &lanes->paid_until : NULL;
}

/* Without a device, it checks a process. Returns false past the last group. */
static bool collect_next(const unsigned long *device_index,
			 unsigned long *number)
{
	struct xarray *groups = &sb_processes;
	struct sb_device *device = NULL;
	struct sb_group *group = NULL;

	mutex_lock(&sb_devices_mutex);
	if (device_index) {
		device = xa_load(&sb_devices, *device_index);
		groups = device ? &device->groups : NULL;
	}
	if (groups)
		group = xa_find_after(groups, number, ULONG_MAX, XA_PRESENT);
	if (group && !(device ? sb_verbs_owns(device, *number, group->owner) :
				pid_has_task(group->owner, PIDTYPE_TGID)))
		drop(xa_erase(groups, *number));
	mutex_unlock(&sb_devices_mutex);
	return group;
}

void sb_group_collect(void)
{
	unsigned long index, number;
	struct sb_device *device;

	for (number = 0; collect_next(NULL, &number);)
		cond_resched();
	xa_for_each(&sb_devices, index, device)
		for (number = 0; collect_next(&index, &number);)
			cond_resched();
}

/* Nothing else may be able to change these any more. */
void sb_group_purge(struct xarray *groups)
{
	struct sb_group *group;
	unsigned long number;

	xa_for_each(groups, number, group)
		drop(xa_erase(groups, number));
}
