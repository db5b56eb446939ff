// SPDX-License-Identifier: GPL-2.0
/* The settings: global ones, then a device's, then those of a rule. */
#include <linux/seqlock.h>
#include <net/ipv6.h>

#include "base/config.h"
#include "base/device.h"

#define FIELD(name)                         \
	{ offsetof(struct sb_config, name), \
	  sizeof_field(struct sb_config, name) },
#define ONE(name, attribute, ...) \
	[SEQBALANCE_A_SETTINGS_##attribute] = FIELD(name)
#define PAIR(name, low, high, attribute, ...) ONE(low, attribute) FIELD(high)

static const struct {
	u8 offset;
	u8 size;
} fields[SB_SETTING_COUNT] = { SB_SETTINGS(ONE, PAIR) };

/* Guards all that follows, and the devices' names. */
static DEFINE_SEQLOCK(config_lock);
static struct sb_config global, at_load_time;
/* Parameters come before the defaults do. */
static unsigned long ever_set;
struct sb_overrides __rcu *sb_overrides;
u32 sb_config_generation;
bool sb_unloading;

u32 sb_setting_get(const struct sb_config *config, int attribute)
{
	const void *field = (const void *)config + fields[attribute].offset;

	switch (fields[attribute].size) {
	case sizeof(u8):
		return *(const u8 *)field;
	case sizeof(u16):
		return *(const u16 *)field;
	default:
		return *(const u32 *)field;
	}
}

static void setting_put(struct sb_config *config, int attribute, u32 value)
{
	void *field = (void *)config + fields[attribute].offset;

	switch (fields[attribute].size) {
	case sizeof(u8):
		*(u8 *)field = value;
		break;
	case sizeof(u16):
		*(u16 *)field = value;
		break;
	default:
		*(u32 *)field = value;
	}
}

int sb_patch_set(struct sb_patch *patch, int attribute, u32 value)
{
	const u32 range[] = { value, value };

	if (!sb_values_allow(&sb_settings[attribute].values, range))
		return -ERANGE;

	setting_put(&patch->values, attribute, value);
	__set_bit(attribute, &patch->mask);
	return 0;
}

int sb_patch_parse(struct sb_patch *patch, int attribute, const char *text)
{
	const struct sb_values *values = &sb_settings[attribute].values;
	u32 value[2];

	if (!sb_values_parse(values, text, value))
		return -EINVAL;
	if (values->form == SB_FORM_RANGE)
		sb_patch_set(patch, attribute + 1, value[1]);
	return sb_patch_set(patch, attribute, value[0]);
}

void sb_patch_apply(const struct sb_patch *patch, struct sb_config *config)
{
	int attribute;

	for_each_set_bit(attribute, &patch->mask, SB_SETTING_COUNT)
		setting_put(config, attribute,
			    sb_setting_get(&patch->values, attribute));
}

void sb_patch_merge(const struct sb_patch *patch, struct sb_patch *into)
{
	sb_patch_apply(patch, &into->values);
	into->mask |= patch->mask;
}

/* Apply a patch, and note where its settings have come from. */
void sb_patch_layer(const struct sb_patch *patch, enum seqbalance_source source,
		    struct sb_config *config, struct sb_origin *origin)
{
	int attribute;

	sb_patch_apply(patch, config);
	for_each_set_bit(attribute, &patch->mask, SB_SETTING_COUNT)
		origin->sources[attribute] = source;
}

static bool names_device(const struct sb_override *override,
			 const struct sb_device *device)
{
	return !strncmp(override->device, device->name, sizeof(device->name));
}

static bool names_netdev(const struct sb_override *override,
			 const struct sb_device *device)
{
	const struct net_device *netdev = sb_device_netdev(device);

	return netdev && !strncmp(override->device, netdev->name, IFNAMSIZ);
}

static bool matches(const struct sb_override *rule,
		    const struct sb_device *device, const struct in6_addr *dst,
		    u8 tos)
{
	if (rule->device[0] && !names_device(rule, device) &&
	    !names_netdev(rule, device))
		return false;
	if (rule->dscp >= 0 && rule->dscp != tos >> 2)
		return false;
	/* ::/0 is all of IPv6, and none of IPv4. */
	return rule->dst_len < 0 ||
	       (ipv6_addr_v4mapped(&rule->dst) == ipv6_addr_v4mapped(dst) &&
		ipv6_prefix_equal(&rule->dst, dst, rule->dst_len));
}

static void override(struct sb_config *config, const struct sb_device *device,
		     const struct in6_addr *dst, u8 tos,
		     struct sb_origin *origin)
{
	const struct sb_overrides *overrides = rcu_dereference(sb_overrides);
	u32 i;

	if (!overrides || !device)
		return;
	for (i = 0; i < overrides->device_count; i++)
		if (names_netdev(&overrides->devices[i], device))
			sb_patch_layer(&overrides->devices[i].patch,
				       SEQBALANCE_SOURCE_DEVICE, config,
				       origin);
	/* The device's own name has the last word. */
	for (i = 0; i < overrides->device_count; i++)
		if (names_device(&overrides->devices[i], device))
			sb_patch_layer(&overrides->devices[i].patch,
				       SEQBALANCE_SOURCE_DEVICE, config,
				       origin);
	for (i = 0; dst && i < overrides->rule_count; i++) {
		if (matches(&overrides->rules[i], device, dst, tos)) {
			sb_patch_layer(&overrides->rules[i].patch,
				       SEQBALANCE_SOURCE_RULE, config, origin);
			origin->rule = i + 1;
			return;
		}
	}
}

/*
 * The settings in force: globally, for a device if one is given, and for its
 * traffic to `dst` if that is too. Returns their generation.
 */
u32 sb_config_get(struct sb_config *config, const struct sb_device *device,
		  const struct in6_addr *dst, u8 tos, struct sb_origin *origin)
{
	unsigned int sequence;
	struct sb_origin found;
	u32 generation;

	rcu_read_lock();
	do {
		sequence = read_seqbegin(&config_lock);
		generation = sb_config_generation;
		*config = global;
		found = (struct sb_origin){};
		override(config, device, dst, tos, &found);
		if (sb_unloading)
			config->mode = SEQBALANCE_MODE_OFF;
	} while (read_seqretry(&config_lock, sequence));
	rcu_read_unlock();
	if (origin)
		*origin = found;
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
	ever_set |= patch->mask;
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

/* So may a new name for its interface, or orders for a group of QPs. */
void sb_config_reconsider(void)
{
	write_seqlock_bh(&config_lock);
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
	struct sb_patch defaults = {};
	int attribute;

	for (attribute = 1; attribute < SB_SETTING_COUNT; attribute++)
		if (sb_settings[attribute].initial &&
		    WARN_ON(sb_patch_parse(&defaults, attribute,
					   sb_settings[attribute].initial)))
			return -EINVAL;
	defaults.mask &= ~READ_ONCE(ever_set);
	sb_config_commit(&defaults, false, NULL);
	sb_config_get(&at_load_time, NULL, NULL, 0, NULL);
	return 0;
}

void sb_config_exit(void)
{
	kvfree(rcu_dereference_protected(sb_overrides, true));
	/* The module parameters can be read until the very end. */
	RCU_INIT_POINTER(sb_overrides, NULL);
}
