// SPDX-License-Identifier: GPL-2.0
/*
 * Policies that applications give their own QPs.
 *
 * A policy must hold from the first packet, which does not name the QP that
 * sent it. So until a QP is paired we go by where it leads, and by the user who
 * created its socket, lest one user's policy reach another's QP. Policies are
 * changed under sb_app_mutex, and read under RCU.
 */
#include "base/faults.h"
#include "tables/app.h"
#include "tables/devices.h"
#include "tables/group.h"

static const struct rhashtable_params params = {
	.key_len = sizeof(struct sb_app_key),
	.head_offset = offsetof(struct sb_app_policy, node),
	.automatic_shrinking = true,
};

/* Any user can hold this, for as long as its cgroup stalls the task. */
DEFINE_MUTEX(sb_app_mutex);
static struct rhashtable by_key;

static void drop(struct sb_device *device, struct sb_app_policy *policy)
{
	lockdep_assert_held(&sb_app_mutex);
	rhashtable_remove_fast(&by_key, &policy->node, params);
	/* Readers only compare this pointer. */
	put_pid(policy->owner);
	kfree_rcu(policy, rcu);
	WRITE_ONCE(device->policy_count, device->policy_count - 1);
}

/* Put a copy of `wanted` in force, in place of any that the QP had. */
int sb_app_set(struct sb_device *device, const struct sb_app_policy *wanted)
{
	struct sb_app_policy *policy, *old, *rival;

	lockdep_assert_held(&sb_app_mutex);
	if (device->policy_count >= SB_MAX_QPS &&
	    !xa_load(&device->policies, wanted->qpn))
		return -E2BIG;
	sb_faults_stall_policy();
	policy = kmemdup(wanted, sizeof(*wanted), GFP_KERNEL_ACCOUNT);
	if (!policy)
		return -ENOMEM;
	old = xa_store(&device->policies, policy->qpn, policy, GFP_KERNEL);
	if (xa_is_err(old)) {
		kfree(policy);
		return xa_err(old);
	}
	get_pid(policy->owner);
	WRITE_ONCE(device->policy_count, device->policy_count + 1);

	/* If this fails, the policy holds from the QP's pairing. */
	rcu_read_lock();
	rival = rhashtable_lookup_get_insert_fast(&by_key, &policy->node,
						  params);
	if (!IS_ERR_OR_NULL(rival))
		rhashtable_replace_fast(&by_key, &rival->node, &policy->node,
					params);
	rcu_read_unlock();
	if (old)
		drop(device, old);
	return 0;
}

/* Needs RCU, and the QP's lock unless nobody else can see the QP yet. */
struct sb_app_policy *sb_app_policy_of(const struct sb_qp *qp)
{
	const struct sb_peer *peer = sb_qp_peer(qp);
	struct sb_app_key key = {
		.remote = peer->key.remote,
		.remote_qpn = qp->remote_qpn,
		.device_index = peer->device->index,
		.uid = qp->sk->sk_uid,
	};
	struct sb_app_policy *policy;

	if (xa_empty(&peer->device->policies))
		return NULL;
	if (!qp->local.qpn)
		return rhashtable_lookup(&by_key, &key, params);

	policy = xa_load(&peer->device->policies, qp->local.qpn);
	if (!policy || policy->owner != qp->owner.pid ||
	    !uid_eq(policy->key.uid, key.uid) ||
	    policy->key.remote_qpn != key.remote_qpn ||
	    !ipv6_addr_equal(&policy->key.remote, &key.remote))
		return NULL;
	return policy;
}

/* The settings of `patch` that the administrator's, `limits`, leave room for. */
static struct sb_patch confine(struct sb_patch patch,
			       const struct sb_config *limits)
{
	struct sb_config *values = &patch.values;

	if (!limits->app_policy)
		patch.mask = 0;
	/* Caps and pins hold only in mode balance. */
	if (values->mode > limits->mode ||
	    (values->mode < limits->mode &&
	     (sb_config_capped(limits) || limits->pinned_by_admin)))
		patch.mask &= ~BIT(SEQBALANCE_A_SETTINGS_MODE);
	if (sb_cap_exceeds(values->rate_cap_mbit, limits->rate_cap_mbit))
		patch.mask &= ~BIT(SEQBALANCE_A_SETTINGS_RATE_CAP_MBIT);
	if (sb_cap_exceeds(values->process_cap_mbit, limits->process_cap_mbit))
		patch.mask &= ~BIT(SEQBALANCE_A_SETTINGS_PROCESS_CAP_MBIT);

	values->port_min = max(values->port_min, limits->port_min);
	values->port_max = min(values->port_max, limits->port_max);
	if (values->port_min > values->port_max)
		patch.mask &= ~SB_PORT_SETTINGS;
	return patch;
}

/* Add a policy to the administrator's settings, as far as they allow. */
void sb_app_apply(const struct sb_app_policy *policy, struct sb_config *config,
		  struct sb_origin *origin)
{
	struct sb_patch allowed = confine(policy->patch, config);
	int attribute;

	if (config->app_policy && policy->pin >= config->port_min &&
	    policy->pin <= config->port_max)
		config->pin = policy->pin;
	sb_patch_apply(&allowed, config);
	for_each_set_bit(attribute, &policy->patch.mask, SB_SETTING_COUNT)
		origin->sources[attribute] =
			sb_setting_get(config, attribute) ==
					sb_setting_get(&policy->patch.values,
						       attribute) ?
				SEQBALANCE_SOURCE_APPLICATION :
				SEQBALANCE_SOURCE_LIMIT;
}

/* All that is in force for a QP; see sb_app_policy_of(). Returns its generation. */
u32 sb_app_resolve(const struct sb_qp *qp, struct sb_config *config,
		   struct sb_origin *origin)
{
	const struct sb_app_policy *policy = sb_app_policy_of(qp);
	const struct sb_peer *peer = sb_qp_peer(qp);
	u32 generation = sb_config_get(config, peer->device, &peer->key.remote,
				       qp->tos, origin);
	struct sb_patch given =
		sb_group_settings_of(qp, policy ? policy->lane_of : 0,
				     config->rate_cap_mbit);

	/* What the administrator gives a QP is a limit, and is also final. */
	config->pinned_by_admin = qp->config.pinned_by_admin;
	sb_patch_apply(&given, config);
	if (policy)
		sb_app_apply(policy, config, origin);
	sb_patch_layer(&given, SEQBALANCE_SOURCE_ADMIN, config, origin);
	config->unloading = READ_ONCE(sb_unloading);
	if (config->unloading)
		config->mode = SEQBALANCE_MODE_OFF;
	return generation;
}

/* Check the policy that follows `*qpn`. Returns false if there is none. */
static bool collect_next(unsigned long device_index, unsigned long *qpn)
{
	struct sb_app_policy *policy = NULL;
	struct sb_device *device;

	/* A stalled request must not keep dead QPs from being collected. */
	if (!mutex_trylock(&sb_app_mutex))
		return false;
	device = xa_load(&sb_devices, device_index);
	if (device)
		policy = xa_find_after(&device->policies, qpn, ULONG_MAX,
				       XA_PRESENT);
	if (policy && !sb_verbs_owns(device, policy->qpn, policy->owner))
		drop(device, xa_erase(&device->policies, *qpn));
	mutex_unlock(&sb_app_mutex);
	return policy;
}

void sb_app_collect(void)
{
	unsigned long index, qpn;
	struct sb_device *device;

	xa_for_each(&sb_devices, index, device)
		for (qpn = 0; collect_next(index, &qpn);)
			cond_resched();
}

void sb_app_purge(struct sb_device *device)
{
	struct sb_app_policy *policy;
	unsigned long qpn;

	xa_for_each(&device->policies, qpn, policy)
		drop(device, xa_erase(&device->policies, qpn));
}

int sb_app_init(void)
{
	return rhashtable_init(&by_key, &params);
}

void sb_app_exit(void)
{
	rhashtable_destroy(&by_key);
}
