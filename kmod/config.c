// SPDX-License-Identifier: GPL-2.0
/* The settings, and the module parameters that change them. */
#include <linux/module.h>
#include <linux/seqlock.h>
#include <linux/sysfs.h>

#include "config.h"

static const char *const mode_names[] = {
	[SB_MODE_OFF] = "off",
	[SB_MODE_OBSERVE] = "observe",
	[SB_MODE_BALANCE] = "balance",
};

static struct sb_config global = {
	.mode = SB_MODE_BALANCE,
	.port_min = 49152,
	.port_max = 65535,
	.cnp_dscp = 48,
	.cnp_interval_us = 50,
};

static DEFINE_SEQLOCK(config_lock);
static u32 unloading;
u32 sb_config_generation;

/* Returns the generation that was copied. */
u32 sb_config_get(struct sb_config *config)
{
	unsigned int sequence;
	u32 generation;

	do {
		sequence = read_seqbegin(&config_lock);
		generation = sb_config_generation;
		*config = global;
		if (unloading)
			config->mode = SB_MODE_OFF;
	} while (read_seqretry(&config_lock, sequence));
	return generation;
}

static void store(u32 *setting, u32 value)
{
	write_seqlock_bh(&config_lock);
	*setting = value;
	WRITE_ONCE(sb_config_generation, sb_config_generation + 1);
	write_sequnlock_bh(&config_lock);
}

void sb_config_unloading(void)
{
	store(&unloading, 1);
}

struct parameter {
	u32 *value;
	u32 max;
};

static int parameter_set(const char *text, const struct kernel_param *kp)
{
	const struct parameter *parameter = kp->arg;
	u32 value;
	int err;

	if (parameter->value == &global.mode) {
		err = sysfs_match_string(mode_names, text);
		value = err;
	} else {
		err = kstrtou32(text, 0, &value);
	}
	if (err < 0)
		return err;
	if (value > parameter->max)
		return -ERANGE;

	store(parameter->value, value);
	return 0;
}

static int parameter_get(char *text, const struct kernel_param *kp)
{
	const struct parameter *parameter = kp->arg;
	u32 value = READ_ONCE(*parameter->value);

	if (parameter->value == &global.mode)
		return sysfs_emit(text, "%s\n", mode_names[value]);
	return sysfs_emit(text, "%u\n", value);
}

static const struct kernel_param_ops parameter_ops = {
	.set = parameter_set,
	.get = parameter_get,
};

#define SB_PARAMETER(name, limit, description)                              \
	static struct parameter name##_parameter = { &global.name, limit }; \
	module_param_cb(name, &parameter_ops, &name##_parameter, 0644);     \
	MODULE_PARM_DESC(name, description)

SB_PARAMETER(mode, SB_MODE_BALANCE, "balance (default), observe or off");
SB_PARAMETER(cnp_dscp, 63, "DSCP of the CNPs that we send (0-63, default 48)");
SB_PARAMETER(cnp_interval_us, 1000000,
	     "Least time between CNPs to one QP (0-1000000, default 50)");
SB_PARAMETER(seed, U32_MAX, "Seed for the choice of ports (default 0: random)");
