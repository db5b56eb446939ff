// SPDX-License-Identifier: GPL-2.0
/* The settings: global ones, then a device's, then those of a rule. */
#include <linux/seqlock.h>
#include <net/ipv6.h>

#include "config.h"
#include "device.h"

#define SETTING(attribute, field, low, high)                                 \
	[SEQBALANCE_A_SETTINGS_##                                            \
		attribute] = { offsetof(struct sb_config, field), low, high, \
			       #field " must be from " #low " to " #high }

const struct sb_setting sb_settings[SEQBALANCE_A_SETTINGS_MAX + 1] = {
	SETTING(MODE, mode, 0, 2),
	SETTING(PORT_MIN, port_min, 1024, 65535),
	SETTING(PORT_MAX, port_max, 1024, 65535),
	SETTING(CNP_DSCP, cnp_dscp, 0, 63),
	SETTING(CNP_INTERVAL_US, cnp_interval_us, 0, 1000000),
	SETTING(SEED, seed, 0, 4294967295),
	SETTING(CONGESTION_CONTROL, congestion_control, 0, 1),
	SETTING(RATE_CAP_MBIT, rate_cap_mbit, 0, 1000000),
};

static struct sb_config global = {
	.mode = SEQBALANCE_MODE_BALANCE,
	.port_min = 49152,
	.port_max = 65535,
	.cnp_dscp = 48,
	.cnp_interval_us = 50,
	.congestion_control = true,
};

/* Guards all that follows, `global`, and the devices' names. */
static DEFINE_SEQLOCK(config_lock);
static struct sb_config at_load_time;
struct sb_overrides __rcu *sb_overrides;
u32 sb_config_generation;
bool sb_unloading;

int sb_patch_set(struct sb_patch *patch, int attribute, u32 value)
{
	if (value < sb_settings[attribute].min ||
	    value > sb_settings[attribute].max)
		return -ERANGE;

	*sb_setting_in(&patch->values, attribute) = value;
	__set_bit(attribute, &patch->mask);
	return 0;
}

void sb_patch_apply(const struct sb_patch *patch, struct sb_config *config)
{
	int attribute;

	for_each_set_bit(attribute, &patch->mask, ARRAY_SIZE(sb_settings)) {
		u32 value = *sb_setting_in(&patch->values, attribute);

		*sb_setting_in(config, attribute) = value;
	}
}

static bool names_device(const struct sb_override *override,
			 const struct sb_device *device)
{
	return !strncmp(override->device, device->name, sizeof(device->name));
}

static bool matches(const struct sb_override *rule,
		    const struct sb_device *device, const struct in6_addr *dst,
		    u8 tos)
{
	if (rule->device[0] && !names_device(rule, device))
		return false;
	if (rule->dscp >= 0 && rule->dscp != tos >> 2)
		return false;
	/* ::/0 is all of IPv6, and none of IPv4. */
	return rule->dst_len < 0 ||
	       (ipv6_addr_v4mapped(&rule->dst) == ipv6_addr_v4mapped(dst) &&
		ipv6_prefix_equal(&rule->dst, dst, rule->dst_len));
}

/* Returns the number of the rule that was applied, or 0. */
static u16 override(struct sb_config *config, const struct sb_device *device,
		    const struct in6_addr *dst, u8 tos)
{
	const struct sb_overrides *overrides = rcu_dereference(sb_overrides);
	u32 i;

	if (!overrides || !device)
		return 0;
	for (i = 0; i < overrides->device_count; i++)
		if (names_device(&overrides->devices[i], device))
			sb_patch_apply(&overrides->devices[i].patch, config);
	for (i = 0; dst && i < overrides->rule_count; i++) {
		if (matches(&overrides->rules[i], device, dst, tos)) {
			sb_patch_apply(&overrides->rules[i].patch, config);
			return i + 1;
		}
	}
	return 0;
}

/*
 * The settings in force: globally, for a device if one is given, and for its
 * traffic to `dst` if that is too. Returns their generation.
 */
u32 sb_config_get(struct sb_config *config, const struct sb_device *device,
		  const struct in6_addr *dst, u8 tos, u16 *rule)
{
	unsigned int sequence;
	u32 generation;
	u16 matched;

	rcu_read_lock();
	do {
		sequence = read_seqbegin(&config_lock);
		generation = sb_config_generation;
		*config = global;
		matched = override(config, device, dst, tos);
		if (sb_unloading)
			config->mode = SEQBALANCE_MODE_OFF;
	} while (read_seqretry(&config_lock, sequence));
	rcu_read_unlock();
	if (rule)
		*rule = matched;
	return generation;
}

static void next_generation(void)
{
	WRITE_ONCE(sb_config_generation, sb_config_generation + 1);
}

/* Change global settings, and take over `overrides` unless that is NULL. */
void sb_config_commit(const struct sb_patch *patch, bool from_load_time,
		      struct sb_overrides *overrides)
{
	struct sb_overrides *old = NULL;

	write_seqlock_bh(&config_lock);
	if (from_load_time)
		global = at_load_time;
	sb_patch_apply(patch, &global);
	if (overrides)
		old = rcu_replace_pointer(sb_overrides, overrides, true);
	next_generation();
	write_sequnlock_bh(&config_lock);

	if (old) {
		synchronize_net();
		kvfree(old);
	}
}

/* Settings go by name, so a new name may mean new settings. */
void sb_config_rename(struct sb_device *device, const char *name)
{
	write_seqlock_bh(&config_lock);
	/* The last byte stays 0, for those who read it without the lock. */
	strscpy_pad(device->name, name, sizeof(device->name));
	next_generation();
	write_sequnlock_bh(&config_lock);
}

void sb_config_unloading(void)
{
	write_seqlock_bh(&config_lock);
	WRITE_ONCE(sb_unloading, true);
	next_generation();
	write_sequnlock_bh(&config_lock);
}

int sb_config_init(void)
{
	sb_config_get(&at_load_time, NULL, NULL, 0, NULL);
	return 0;
}

void sb_config_exit(void)
{
	kvfree(rcu_dereference_protected(sb_overrides, true));
	/* The module parameters can be read until the very end. */
	RCU_INIT_POINTER(sb_overrides, NULL);
}
