/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CONFIG_H
#define SB_CONFIG_H

#include <linux/in6.h>
#include <rdma/ib_verbs.h>
#include <seqbalance/settings.h>

#include "core/step.h"

#define SB_PORT_SETTINGS                       \
	(BIT(SEQBALANCE_A_SETTINGS_PORT_MIN) | \
	 BIT(SEQBALANCE_A_SETTINGS_PORT_MAX))

struct sb_device;

/* Some of the settings: bit N of `mask` stands for attribute N. */
struct sb_patch {
	unsigned long mask;
	struct sb_config values;
};

/* Each setting's enum seqbalance_source, and the number of the rule or 0. */
struct sb_origin {
	u8 sources[SB_SETTING_COUNT];
	u16 rule;
};

/**
 * struct sb_override - settings for a device, or for the QPs matching a rule
 * @device: name of the device or of its interface; empty in a rule for any
 * @dst: destination prefix, IPv4-mapped for IPv4
 * @dst_len: its length in that form, or -1 for any destination
 * @dscp: the DSCP to match, or -1 for any
 * @patch: the settings
 */
struct sb_override {
	char device[IB_DEVICE_NAME_MAX];
	struct in6_addr dst;
	int dst_len;
	int dscp;
	struct sb_patch patch;
};

/* Replaced as a whole, and read under RCU. */
struct sb_overrides {
	u32 device_count;
	u32 rule_count;
	struct sb_override devices[SEQBALANCE_MAX_DEVICES];
	struct sb_override rules[SEQBALANCE_MAX_RULES];
};

extern struct sb_overrides __rcu *sb_overrides;
/* Changes with any setting, so that a QP can tell when its copy is stale. */
extern u32 sb_config_generation;
extern bool sb_unloading;

/* Either may be 0, for none. */
static inline bool sb_cap_exceeds(u32 cap, u32 limit)
{
	return limit && (!cap || cap > limit);
}

u32 sb_setting_get(const struct sb_config *config, int attribute);
int sb_patch_set(struct sb_patch *patch, int attribute, u32 value);
int sb_patch_parse(struct sb_patch *patch, int attribute, const char *text);
void sb_patch_apply(const struct sb_patch *patch, struct sb_config *config);
void sb_patch_merge(const struct sb_patch *patch, struct sb_patch *into);
void sb_patch_layer(const struct sb_patch *patch, enum seqbalance_source source,
		    struct sb_config *config, struct sb_origin *origin);

u32 sb_config_get(struct sb_config *config, const struct sb_device *device,
		  const struct in6_addr *dst, u8 tos, struct sb_origin *origin);
void sb_config_commit(const struct sb_patch *patch, bool from_load_time,
		      struct sb_overrides *overrides);
void sb_config_rename(struct sb_device *device, const char *name);
void sb_config_reconsider(void);
void sb_config_unloading(void);
int sb_config_init(void);
void sb_config_exit(void);

#endif
