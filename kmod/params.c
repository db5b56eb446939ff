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
	int mode;

	switch (attribute) {
	case SEQBALANCE_A_SETTINGS_MODE:
		mode = sysfs_match_string(mode_names, text);
		return mode < 0 ? mode : sb_patch_set(patch, attribute, mode);
	case SEQBALANCE_A_SETTINGS_PORT_MIN:
		return parse_port_range(text, patch);
	case SEQBALANCE_A_SETTINGS_CONGESTION_CONTROL:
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
	struct sb_config config;

	sb_config_get(&config, NULL, NULL, 0, NULL);
	switch ((long)kp->arg) {
	case SEQBALANCE_A_SETTINGS_MODE:
		return sysfs_emit(text, "%s\n", mode_names[config.mode]);
	case SEQBALANCE_A_SETTINGS_PORT_MIN:
		return sysfs_emit(text, "%u-%u\n", config.port_min,
				  config.port_max);
	case SEQBALANCE_A_SETTINGS_CONGESTION_CONTROL:
		return sysfs_emit(text, "%s\n",
				  str_on_off(config.congestion_control));
	default:
		return sysfs_emit(text, "%u\n",
				  *sb_setting_in(&config, (long)kp->arg));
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
