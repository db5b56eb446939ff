// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "knobs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uapi/linux/seqbalance.h>
#include <unistd.h>

#define PREFIX "SEQBALANCE_"
#define BLANKS " \t\r\n"

#define KNOB(flag_name, suffix, mask, field, ...)                         \
	{                                                                 \
		.flag = (flag_name), .variable = PREFIX #suffix,          \
		.bit = SEQBALANCEDV_POLICY_##mask,                        \
		.offset = offsetof(struct seqbalancedv_qp_policy, field), \
		__VA_ARGS__                                               \
	}

/* The module keeps it. */
#define SETTING(name)                         \
	.attr = SEQBALANCE_A_SETTINGS_##name, \
	.values = &sb_settings[SEQBALANCE_A_SETTINGS_##name].values
#define VALUES(...) .values = (&(const struct sb_values){ __VA_ARGS__ })

const struct knob knobs[] = {
	KNOB("mode", MODE, MODE, mode, SETTING(MODE)),
	KNOB("pin", PIN, PIN, pin, VALUES(SB_PORTS, .optional = true)),
	KNOB("port-range", PORT_RANGE, PORT_RANGE, port_min, SETTING(PORT_MIN)),
	KNOB("eagerness", EAGERNESS, EAGERNESS, eagerness, SETTING(EAGERNESS)),
	KNOB("rate-cap-mbit", RATE_CAP_MBIT, RATE_CAP, rate_cap_mbit,
	     SETTING(RATE_CAP_MBIT)),
	KNOB("process-cap-mbit", PROCESS_CAP_MBIT, PROCESS_CAP,
	     process_cap_mbit, SETTING(PROCESS_CAP_MBIT)),
	KNOB("dscp", DSCP, DSCP, dscp, VALUES(SB_DSCPS)),
	KNOB("class", CLASS, CLASS, qp_class, SETTING(CLASS)),
	KNOB("split", SPLIT, SPLIT, split,
	     VALUES(.min = 2, .max = SEQBALANCEDV_MAX_LANES, .optional = true)),
	KNOB("split-min-bytes", SPLIT_MIN_BYTES, SPLIT_MIN_BYTES,
	     split_min_bytes,
	     VALUES(.min = 4096, .max = 1 << 30, .form = SB_FORM_BYTES)),
	KNOB("relaxed-ordering", RELAXED_ORDERING, RELAXED_ORDERING,
	     relaxed_ordering, VALUES(SB_SWITCH)),
	{}
};

static void set(const struct knob *knob, const uint32_t *value,
		struct seqbalancedv_qp_policy *policy)
{
	memcpy(knob_in(knob, policy), value, knob_width(knob) * sizeof(*value));
	policy->comp_mask |= knob->bit;
	/* A cap of 0 is a wish, which the administrator may refuse. */
	if (knob->values->optional && !knob->attr && !*value)
		policy->comp_mask &= ~knob->bit;
}

bool knob_parse(const struct knob *knob, const char *name, const char *word,
		struct seqbalancedv_qp_policy *policy, struct cause *cause)
{
	uint32_t value[2] = {};

	if (!parse_value(knob->values, name, word, value, cause))
		return false;
	set(knob, value, policy);
	return true;
}

/* Job files bring blanks and carriage returns along. */
static struct sb_phrase read_variable(const char *name)
{
	const char *text = secure_getenv(name) ?: "";
	struct sb_phrase word;
	size_t len;

	text += strspn(text, BLANKS);
	len = strlen(text);
	while (len && strchr(BLANKS, text[len - 1]))
		len--;
	snprintf(word.text, sizeof(word.text), "%.*s", (int)len, text);
	return word;
}

static bool is_known(const char *name)
{
	for (const struct knob *knob = knobs; knob->flag; knob++)
		if (!strcmp(name, knob->variable))
			return true;
	return !strcmp(name, REPORT_VARIABLE) ||
	       !strcmp(name, WITNESS_VARIABLE) ||
	       !strcmp(name, KEY_FILE_VARIABLE);
}

static void name_unknown_variables(void (*say)(const char *format, ...))
{
	char name[80];

	for (char **entry = environ; entry && *entry; entry++) {
		if (strncasecmp(*entry, PREFIX, strlen(PREFIX)) != 0)
			continue;
		snprintf(name, sizeof(name), "%.*s", (int)strcspn(*entry, "="),
			 *entry);
		if (!is_known(name))
			say("%s is no variable of ours; see 'seqbalance run help'",
			    name);
	}
}

bool knobs_from_environment(struct seqbalancedv_qp_policy *policy, bool *report,
			    void (*say)(const char *format, ...))
{
	const struct sb_values on_or_off = { SB_SWITCH };
	uint32_t reports[2] = {};
	struct sb_phrase word;
	struct cause cause;
	bool sound = true;

	name_unknown_variables(say);
	*policy = (struct seqbalancedv_qp_policy){};
	for (const struct knob *knob = knobs; knob->flag; knob++) {
		word = read_variable(knob->variable);
		if (!*word.text ||
		    knob_parse(knob, knob->variable, word.text, policy, &cause))
			continue;
		say("%s", cause.text);
		sound = false;
	}
	word = read_variable(REPORT_VARIABLE);
	if (*word.text && !parse_value(&on_or_off, REPORT_VARIABLE, word.text,
				       reports, &cause)) {
		say("%s", cause.text);
		*reports = 0;
		sound = false;
	}
	*report = *reports;
	return sound;
}

bool knobs_merge(const struct seqbalancedv_qp_policy *change,
		 struct seqbalancedv_qp_policy *policy)
{
	struct seqbalancedv_qp_policy merged = *policy;
	uint64_t unknown = change->comp_mask;

	for (const struct knob *knob = knobs; knob->flag; knob++) {
		const uint32_t *value = knob_in(knob, change);

		if (!(change->comp_mask & knob->bit))
			continue;
		if (!sb_values_allow(knob->values, value))
			return false;
		set(knob, value, &merged);
		unknown &= ~knob->bit;
	}
	if (!unknown)
		*policy = merged;
	return !unknown;
}

struct sb_phrase knobs_named(uint64_t mask)
{
	struct sb_phrase names = {};

	for (const struct knob *knob = knobs; knob->flag; knob++)
		if (mask & knob->bit)
			sb_phrase_add(&names, knob->flag, false);
	return names;
}
