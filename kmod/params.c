// SPDX-License-Identifier: GPL-2.0
/* The global settings as module parameters. */
#include <linux/module.h>
#include <linux/string_helpers.h>
#include <linux/sysfs.h>

#include "config.h"

static const char *const mode_names[] = {
	[SEQBALANCE_MODE_OFF] = "off",
	[SEQBALANCE_MODE_OBSERVE] = "observe",
	[SEQBALANCE_MODE_BALANCE] = "balance",
};

static const char *const eagerness_names[] = {
	[SEQBALANCE_EAGERNESS_NORMAL] = "normal",
	[SEQBALANCE_EAGERNESS_NEVER] = "never",
	[SEQBALANCE_EAGERNESS_LOW] = "low",
	[SEQBALANCE_EAGERNESS_HIGH] = "high",
};

static const char *const class_names[] = {
	[SEQBALANCE_CLASS_AUTO] = "auto",
	[SEQBALANCE_CLASS_LATENCY] = "latency",
	[SEQBALANCE_CLASS_BULK] = "bulk",
};

static const char *const *const value_names[SB_SETTING_COUNT] = {
	[SEQBALANCE_A_SETTINGS_MODE] = mode_names,
	[SEQBALANCE_A_SETTINGS_EAGERNESS] = eagerness_names,
	[SEQBALANCE_A_SETTINGS_CLASS] = class_names,
};

static int parse_port_range(const char *text, struct sb_patch *patch)
{
	const char *dash = strchr(text, '-');
	char low_text[sizeof("65535")];
	u32 low, high;

	if (!dash || dash - text >= sizeof(low_text))
		return -EINVAL;
	strscpy(low_text, text, dash - text + 1);
	if (kstrtou32(low_text, 10, &low) || kstrtou32(dash + 1, 10, &high) ||
	    low > high)
		return -EINVAL;
	return sb_patch_set(patch, SEQBALANCE_A_SETTINGS_PORT_MIN, low) ?:
		       sb_patch_set(patch, SEQBALANCE_A_SETTINGS_PORT_MAX,
				    high);
}

static int parse(const char *text, int attribute, struct sb_patch *patch)
{
	u32 value;
	bool on;
	int index;

	if (value_names[attribute]) {
		index = __sysfs_match_string(value_names[attribute],
					     sb_settings[attribute].max + 1,
					     text);
		return index < 0 ? index :
				   sb_patch_set(patch, attribute, index);
	}

	switch (attribute) {
	case SEQBALANCE_A_SETTINGS_PORT_MIN:
		return parse_port_range(text, patch);
	case SEQBALANCE_A_SETTINGS_CONGESTION_CONTROL:
	case SEQBALANCE_A_SETTINGS_APP_POLICY:
		return kstrtobool(text, &on) ?:
					       sb_patch_set(patch, attribute, on);
	default:
		return kstrtou32(text, 0, &value) ?:
			       sb_patch_set(patch, attribute, value);
	}
}

static int parameter_set(const char *text, const struct kernel_param *kp)
{
	struct sb_patch patch = {};
	int err = parse(text, (long)kp->arg, &patch);

	if (!err)
		sb_config_commit(&patch, false, NULL);
	return err;
}

static int parameter_get(char *text, const struct kernel_param *kp)
{
	int attribute = (long)kp->arg;
	struct sb_config config;
	u32 value;

	sb_config_get(&config, NULL, NULL, 0, NULL);
	value = sb_setting_get(&config, attribute);
	if (value_names[attribute])
		return sysfs_emit(text, "%s\n", value_names[attribute][value]);

	switch (attribute) {
	case SEQBALANCE_A_SETTINGS_PORT_MIN:
		return sysfs_emit(text, "%u-%u\n", config.port_min,
				  config.port_max);
	case SEQBALANCE_A_SETTINGS_CONGESTION_CONTROL:
	case SEQBALANCE_A_SETTINGS_APP_POLICY:
		return sysfs_emit(text, "%s\n", str_on_off(value));
	default:
		return sysfs_emit(text, "%u\n", value);
	}
}

static const struct kernel_param_ops parameter_ops = {
	.set = parameter_set,
	.get = parameter_get,
};

#define PARAMETER(name, attribute, description)                           \
	module_param_cb(name, &parameter_ops,                             \
			(void *)SEQBALANCE_A_SETTINGS_##attribute, 0644); \
	MODULE_PARM_DESC(name, description)

PARAMETER(mode, MODE, "balance (default), observe or off");
PARAMETER(port_range, PORT_MIN,
	  "Source ports to move to (within 1024-65535, default 49152-65535)");
PARAMETER(cnp_dscp, CNP_DSCP,
	  "DSCP of the CNPs that we send (0-63, default 48)");
PARAMETER(cnp_interval_us, CNP_INTERVAL_US,
	  "Least time between CNPs to one QP (0-1000000, default 50)");
PARAMETER(seed, SEED,
	  "Seed for the choice of ports (32 bits, default 0: random)");
PARAMETER(congestion_control, CONGESTION_CONTROL,
	  "Slow QPs down when they meet a queue: on (default) or off");
PARAMETER(rate_cap_mbit, RATE_CAP_MBIT,
	  "Most Mbit/s for each QP (0-1000000, default 0: no cap)");
PARAMETER(eagerness, EAGERNESS,
	  "How readily QPs move: never, low, normal (default) or high");
PARAMETER(class, CLASS, "What QPs carry: auto (default), latency or bulk");
PARAMETER(app_policy, APP_POLICY,
	  "Let applications set their own QPs' policy: on (default) or off");
