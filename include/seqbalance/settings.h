/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Every setting, and the words that it takes. The module and user space share this. */
#ifndef SEQBALANCE_SETTINGS_H
#define SEQBALANCE_SETTINGS_H

#include <linux/types.h>
#include <uapi/linux/seqbalance.h>

#ifndef __KERNEL__
#include <stdbool.h>
#include <stddef.h>
#endif

#define SB_PORTS .min = 1024, .max = 65535
#define SB_DSCPS .max = 63, .form = SB_FORM_DSCP
#define SB_RATES .max = 1000000, .form = SB_FORM_MBIT, .optional = true
#define SB_SWITCH .names = sb_switch_names, .form = SB_FORM_SWITCH

/*
 * ONE(name, attribute, default, meaning, struct sb_values' fields...). The name is also
 * a field of struct sb_config. A PAIR is LOW-HIGH: two fields, and two attributes in a row.
 */
/* clang-format off */
#define SB_SETTINGS(ONE, PAIR)							\
	ONE(mode, MODE, "balance", "What to do with QPs",			\
	    .names = sb_mode_names)						\
	PAIR(port_range, port_min, port_max, PORT_MIN, "49152-65535",		\
	     "Source ports to move to", SB_PORTS, .form = SB_FORM_RANGE)	\
	ONE(cnp_dscp, CNP_DSCP, "48", "DSCP of the CNPs that we send",		\
	    SB_DSCPS)								\
	ONE(cnp_interval_us, CNP_INTERVAL_US, "50",				\
	    "Least time between CNPs to one QP",				\
	    .max = 1000000, .form = SB_FORM_US)					\
	ONE(seed, SEED, "0", "Seed for the choice of ports, or 0 for random",	\
	    .max = 0xffffffff, .optional = true)				\
	ONE(congestion_control, CONGESTION_CONTROL, "on",			\
	    "Slow QPs down when they meet a queue", SB_SWITCH)			\
	ONE(rate_cap_mbit, RATE_CAP_MBIT, "off",				\
	    "Most Mbit/s for each QP with its lanes", SB_RATES)			\
	ONE(eagerness, EAGERNESS, "normal", "How readily QPs move",		\
	    .names = sb_eagerness_names)					\
	ONE(class, CLASS, "auto", "What QPs carry",				\
	    .names = sb_class_names)						\
	ONE(app_policy, APP_POLICY, "on",					\
	    "Let applications set their own QPs' policy", SB_SWITCH)		\
	ONE(process_cap_mbit, PROCESS_CAP_MBIT, "off",				\
	    "Most Mbit/s for all of a process's QPs together", SB_RATES)
/* clang-format on */

#define SB_SETTING_COUNT (SEQBALANCE_A_SETTINGS_MAX + 1)

/* A table of these ends with an empty entry. */
struct sb_name {
	__u32 value;
	const char *name;
	const char *meaning;
};

enum sb_form {
	SB_FORM_NUMBER,
	SB_FORM_SWITCH,
	SB_FORM_RANGE,
	SB_FORM_DSCP,
	/* These may have a fraction and a unit. */
	SB_FORM_BYTES,
	SB_FORM_MBIT,
	SB_FORM_US,
};

struct sb_values {
	/* With these, there are no bounds. */
	const struct sb_name *names;
	__u32 min;
	__u32 max;
	enum sb_form form;
	/* 0 is allowed too, and means none. */
	bool optional;
};

/* The second attribute of a pair has only @field and @values. */
struct sb_setting {
	const char *name;
	const char *field;
	const char *initial;
	struct sb_values values;
};

/* Returned by value, for use in a printf(). */
struct sb_phrase {
	char text[200];
};

extern const struct sb_name sb_mode_names[], sb_switch_names[],
	sb_eagerness_names[], sb_class_names[];
/* By netlink attribute. */
extern const struct sb_setting sb_settings[SB_SETTING_COUNT];
extern const struct sb_values sb_dscp_values;

/* Ignores letter case, and takes - and _ for the same. */
bool sb_word_is(const char *word, const char *keyword);
void sb_phrase_add(struct sb_phrase *list, const char *item, bool last);

/* Only a range has a second value. */
bool sb_values_allow(const struct sb_values *values, const __u32 *value);
bool sb_values_parse(const struct sb_values *values, const char *word,
		     __u32 *value);
struct sb_phrase sb_values_describe(const struct sb_values *values);
/* Why @name does not take @word. */
struct sb_phrase sb_values_refuse(const struct sb_values *values,
				  const char *name, const char *word);

#endif
