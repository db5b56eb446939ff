// SPDX-License-Identifier: GPL-2.0
/* The global settings as module parameters. */
#include <linux/ctype.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/sysfs.h>

#include "base/config.h"

static const char *printable(char *word)
{
	char *byte;

	for (byte = word; *byte; byte++)
		if (!isascii(*byte) || !isprint(*byte))
			*byte = '?';
	return word;
}

static int parameter_set(const char *text, const struct kernel_param *kp)
{
	const struct sb_setting *setting = kp->arg;
	char *copy = kstrdup(text, GFP_KERNEL), *word;
	struct sb_patch patch = {};
	int err;

	if (!copy)
		return -ENOMEM;
	word = strim(copy);
	err = sb_patch_parse(&patch, setting - sb_settings, word);
	/* The writer gets only a number. */
	if (err)
		pr_err(KBUILD_MODNAME ": %s\n",
		       sb_values_refuse(&setting->values, kp->name,
					printable(word))
			       .text);
	else
		sb_config_commit(&patch, false, NULL);
	kfree(copy);
	return err;
}

static int parameter_get(char *text, const struct kernel_param *kp)
{
	const struct sb_setting *setting = kp->arg;
	int attribute = setting - sb_settings;
	const struct sb_name *name;
	struct sb_config config;
	u32 value;

	sb_config_get(&config, NULL, NULL, 0, NULL);
	value = sb_setting_get(&config, attribute);
	for (name = setting->values.names; name && name->name; name++)
		if (name->value == value)
			return sysfs_emit(text, "%s\n", name->name);
	if (setting->values.form == SB_FORM_RANGE)
		return sysfs_emit(text, "%u-%u\n", value,
				  sb_setting_get(&config, attribute + 1));
	return sysfs_emit(text, "%u\n", value);
}

static const struct kernel_param_ops parameter_ops = {
	.set = parameter_set,
	.get = parameter_get,
};

#define ONE(name, attribute, initial, meaning, ...)                  \
	module_param_cb(name, &parameter_ops,                        \
			(void *)&sb_settings                         \
				[SEQBALANCE_A_SETTINGS_##attribute], \
			0644);                                       \
	MODULE_PARM_DESC(name, meaning " (default " initial ")");
#define PAIR(name, low, high, ...) ONE(name, __VA_ARGS__)

SB_SETTINGS(ONE, PAIR)
