/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The tunables: as words, as netlink attributes and as JSON. */
#ifndef CLI_SETTINGS_H
#define CLI_SETTINGS_H

#include "cli.h"

/* Both are indexed by attribute. */
struct settings {
	bool given[SB_SETTING_COUNT];
	uint32_t value[SB_SETTING_COUNT];
};

/* The settings of one device, or of the QPs that match a rule. */
struct override {
	/* Empty for any. */
	char dev_name[DEVICE_NAME_SIZE];
	/* Of family 0 for any. */
	struct prefix dst;
	bool has_dscp;
	uint32_t dscp;
	struct settings settings;
};

/* Bounds the attributes of one override, for sizing a message. */
#define OVERRIDE_MAX_BYTES (128 + 8 * SEQBALANCE_A_SETTINGS_MAX)

bool is_setting(const char *name);
/* @value is NULL if the words ran out. A setting can be given only once. */
bool settings_parse_one(struct settings *settings, const char *name,
			const char *value, struct cause *cause);
/* Takes one or more pairs of name and value, up to a NULL. */
bool settings_parse(struct settings *settings, char **words,
		    struct cause *cause);

void settings_put(struct nl_msg *msg, int type,
		  const struct settings *settings);
void override_put(struct nl_msg *msg, int type,
		  const struct override *override);

/* With @names, every value is one of those. */
struct json_object *settings_decode(const struct nlattr *nest,
				    const struct sb_name *names);
/* The reverse, for the settings themselves. */
void settings_encode(struct settings *settings, struct json_object *object);
/* Prints @prefix and the words that settings_parse() takes, with no newline. */
void settings_print(const char *prefix, struct json_object *settings);
/* Prints a line for each place that settings have come from. */
void settings_print_by_source(struct json_object *settings,
			      struct json_object *sources);
void settings_print_help(void);

#endif
