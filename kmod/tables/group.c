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

/*
 * Process IDs are reused, so the owner must match too. rxe goes through a million
 * QP numbers first, and a QP may outlive its owner.
 */
static struct sb_group *find(struct xarray *groups, u32 number,
			     const struct pid *owner)
{
	struct sb_group *group = number ? xa_load(groups, number) : NULL;

	return group && (groups != &sb_processes || group->owner == owner) ?
		       group :
		       NULL;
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

static struct sb_group *of_qp(const struct sb_qp *qp)
{
	return find(&sb_qp_peer(qp)->device->groups, qp->local.qpn, NULL);
}

/* It is the application that says whose lane a QP is. */
static struct sb_group *of_parent(const struct sb_qp *qp, u32 lane_of)
{
	struct sb_group *group =
		find(&sb_qp_peer(qp)->device->groups, lane_of, NULL);

	return group && qp->owner.pid && group->owner == qp->owner.pid ? group :
									 NULL;
}

/*
 * The QP's own have the last word. A lane takes only its parent's cap, and only if
 * that is below `cap`, or any QP could claim another's exemptions.
 */
struct sb_patch sb_group_settings_of(const struct sb_qp *qp, u32 lane_of,
				     u32 cap)
{
	struct sb_patch settings = sb_group_orders(of_process(qp)).settings;
	struct sb_patch more = sb_group_orders(of_parent(qp, lane_of)).settings;

	if (settings.mask & BIT(SEQBALANCE_A_SETTINGS_RATE_CAP_MBIT))
		cap = settings.values.rate_cap_mbit;
	more.mask &= BIT(SEQBALANCE_A_SETTINGS_RATE_CAP_MBIT);
	if (!sb_cap_exceeds(more.values.rate_cap_mbit, cap))
		sb_patch_merge(&more, &settings);
	more = sb_group_orders(of_qp(qp)).settings;
	sb_patch_merge(&more, &settings);
	return settings;
}

u16 sb_group_pin_of(const struct sb_qp *qp)
{
	return sb_group_orders(of_qp(qp)).pin;
}

void sb_group_find_clocks(const struct sb_qp *qp, struct sb_step *step)
{
	struct sb_group *process = of_process(qp);
	struct sb_group *lanes = of_parent(qp, qp->lane_of) ?: of_qp(qp);

	step->process_clock = process ? &process->paid_until : NULL;
	step->lanes_clock = lanes ? &lanes->paid_until : NULL;
}

/* A child may go on using the QPs of a process that has exited. */
void sb_group_keep_process(const struct sb_qp *qp)
{
	struct sb_group *group = of_process(qp);

	if (group)
		group->has_qps = true;
}

static bool is_needed(const struct sb_device *device, u32 number,
		      struct sb_group *group)
{
	bool has_qps = group->has_qps;

	if (device)
		return sb_verbs_address(device, number);
	group->has_qps = false;
	return has_qps || pid_has_task(group->owner, PIDTYPE_TGID);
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
	if (group && !is_needed(device, *number, group))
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
