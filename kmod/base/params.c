// SPDX-License-Identifier: GPL-2.0
/* The global settings as module parameters. */
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/string_helpers.h>
#include <linux/sysfs.h>

#include "base/config.h"

struct parameter {
	int attribute;
	const char *values;
};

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

/* Odd entries mean on. kstrtobool() would take "normal" for "no". */
static const char *const switch_words[] = {
	"off", "on", "0", "1", "n", "y", "no", "yes", "false", "true",
};

static int parse_switch(const char *text, int attribute, struct sb_patch *patch)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(switch_words); i++)
		if (!strcasecmp(text, switch_words[i]))
			return sb_patch_set(patch, attribute, i % 2);
	return -EINVAL;
}

/* As in the file, a leading 0 does not mean octal. */
static int parse_number(const char *text, int attribute, struct sb_patch *patch)
{
	u32 value;

	return kstrtou32(text, strncasecmp(text, "0x", 2) ? 10 : 16, &value) ?:
		       sb_patch_set(patch, attribute, value);
}

static int parse_port_range(char *text, struct sb_patch *patch)
{
	const char *low = strsep(&text, "-");
	int err;

	if (!text)
		return -EINVAL;
	err = parse_number(low, SEQBALANCE_A_SETTINGS_PORT_MIN, patch) ?:
		      parse_number(text, SEQBALANCE_A_SETTINGS_PORT_MAX, patch);
	if (!err && patch->values.port_min > patch->values.port_max)
		return -EINVAL;
	return err;
}

static int parse(char *text, int attribute, struct sb_patch *patch)
{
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
		return parse_switch(text, attribute, patch);
	default:
		return parse_number(text, attribute, patch);
	}
}

static int parameter_set(const char *text, const struct kernel_param *kp)
{
	const struct parameter *parameter = kp->arg;
	char *copy = kstrdup(text, GFP_KERNEL);
	struct sb_patch patch = {};
	int err;

	if (!copy)
		return -ENOMEM;
	err = parse(strim(copy), parameter->attribute, &patch);
	kfree(copy);
	/* The writer gets only a number. */
	if (err)
		pr_err(KBUILD_MODNAME ": %s takes %s\n", kp->name,
		       parameter->values);
	else
		sb_config_commit(&patch, false, NULL);
	return err;
}

static int parameter_get(char *text, const struct kernel_param *kp)
{
	const struct parameter *parameter = kp->arg;
	int attribute = parameter->attribute;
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

#define PARAMETER(name, attribute, values, description)                 \
	static struct parameter name##_parameter = {                    \
		SEQBALANCE_A_SETTINGS_##attribute, values               \
	};                                                              \
	module_param_cb(name, &parameter_ops, &name##_parameter, 0644); \
	MODULE_PARM_DESC(name, description ": " values)

PARAMETER(mode, MODE, "off, observe or balance",
	  "What to do with QPs (default balance)");
PARAMETER(port_range, PORT_MIN, "LOW-HIGH, in order and from 1024 to 65535",
	  "Source ports to move to (default 49152-65535)");
PARAMETER(cnp_dscp, CNP_DSCP, "a number from 0 to 63",
	  "DSCP of the CNPs that we send (default 48)");
PARAMETER(cnp_interval_us, CNP_INTERVAL_US, "a number from 0 to 1000000",
	  "Least time between CNPs to one QP (default 50)");
PARAMETER(seed, SEED, "a number from 0 to 4294967295",
	  "Seed for the choice of ports (default 0, random)");
PARAMETER(congestion_control, CONGESTION_CONTROL, "on or off",
	  "Slow QPs down when they meet a queue (default on)");
PARAMETER(rate_cap_mbit, RATE_CAP_MBIT, "a number from 0 to 1000000",
	  "Most Mbit/s for each QP (default 0, no cap)");
PARAMETER(eagerness, EAGERNESS, "never, low, normal or high",
	  "How readily QPs move (default normal)");
PARAMETER(class, CLASS, "auto, latency or bulk",
	  "What QPs carry (default auto)");
PARAMETER(app_policy, APP_POLICY, "on or off",
	  "Let applications set their own QPs' policy (default on)");
