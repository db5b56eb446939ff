// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "settings.h"

#include <string.h>

#include "schema.h"

#define SETTING(word, attr, ...)                                \
	{                                                       \
		word, SEQBALANCE_A_SETTINGS_##attr, __VA_ARGS__ \
	}

static const struct setting {
	const char *name;
	int attr;
	struct values values;
	/* A range, LOW-HIGH, is two attributes in a row, which JSON names so. */
	const char *low_name;
	const char *high_name;
} table[] = {
	SETTING("mode", MODE, .values.names = mode_names),
	SETTING("port_range", PORT_MIN,
		.values = { .min = 1024,
			    .max = UINT16_MAX,
			    .form = FORM_RANGE },
		.low_name = "port_min", .high_name = "port_max"),
	SETTING("cnp_dscp", CNP_DSCP, .values.max = 63),
	SETTING("cnp_interval_us", CNP_INTERVAL_US, .values.max = 1000000),
	SETTING("seed", SEED, .values.max = UINT32_MAX),
	SETTING("congestion_control", CONGESTION_CONTROL,
		.values.names = switch_names),
	SETTING("rate_cap_mbit", RATE_CAP_MBIT, .values.max = 1000000),
	SETTING("eagerness", EAGERNESS, .values.names = eagerness_names),
	SETTING("class", CLASS, .values.names = class_names),
	SETTING("app_policy", APP_POLICY, .values.names = switch_names),
	{},
};

static struct choices describe_names(void)
{
	struct choices choices = {};

	for (const struct setting *setting = table; setting->name; setting++)
		choices_add(&choices, setting->name, !setting[1].name);
	return choices;
}

static const struct setting *find_setting(const char *name)
{
	for (const struct setting *setting = table; setting->name; setting++)
		if (keyword_is(name, setting->name))
			return setting;
	return NULL;
}

bool is_setting(const char *name)
{
	return find_setting(name);
}

bool settings_parse_one(struct settings *settings, const char *name,
			const char *value, struct cause *cause)
{
	const struct setting *setting = find_setting(name);

	if (!setting)
		return refuse(cause, "unknown setting '%.64s'; try %s", name,
			      describe_names().text);
	if (!value)
		return refuse(cause, "%s needs a value: %s", setting->name,
			      values_describe(&setting->values).text);
	if (!values_parse(&setting->values, setting->name, value,
			  &settings->value[setting->attr], cause))
		return false;
	if (settings->given[setting->attr])
		return refuse(cause, "%s is set twice", setting->name);

	settings->given[setting->attr] = true;
	if (setting->high_name)
		settings->given[setting->attr + 1] = true;
	return true;
}

bool settings_parse(struct settings *settings, char **words,
		    struct cause *cause)
{
	if (!*words)
		return refuse(cause, "expected a setting: %s",
			      describe_names().text);
	for (; *words; words += 2)
		if (!settings_parse_one(settings, words[0], words[1], cause))
			return false;
	return true;
}

/* Messages are sized by OVERRIDE_MAX_BYTES, so this is a bug if it fails. */
static void must_fit(int error)
{
	if (error)
		die(EXIT_FAILURE, "the request does not fit in its message");
}

void settings_put(struct nl_msg *msg, int type, const struct settings *settings)
{
	struct nlattr *nest = must(nla_nest_start(msg, type | NLA_F_NESTED));

	for (int attr = 1; attr <= SEQBALANCE_A_SETTINGS_MAX; attr++)
		if (settings->given[attr])
			must_fit(nla_put_u32(msg, attr, settings->value[attr]));
	must_fit(nla_nest_end(msg, nest));
}

void override_put(struct nl_msg *msg, int type, const struct override *override)
{
	struct nlattr *nest = must(nla_nest_start(msg, type | NLA_F_NESTED));
	const struct prefix *dst = &override->dst;

	if (*override->dev_name)
		must_fit(nla_put_string(msg, SEQBALANCE_A_OVERRIDE_DEV_NAME,
					override->dev_name));
	if (dst->family) {
		must_fit(nla_put(msg, SEQBALANCE_A_OVERRIDE_DST,
				 prefix_size(dst), dst->bytes));
		must_fit(nla_put_u32(msg, SEQBALANCE_A_OVERRIDE_DST_LEN,
				     dst->len));
	}
	if (override->has_dscp)
		must_fit(nla_put_u32(msg, SEQBALANCE_A_OVERRIDE_DSCP,
				     override->dscp));
	settings_put(msg, SEQBALANCE_A_OVERRIDE_SETTINGS, &override->settings);
	must_fit(nla_nest_end(msg, nest));
}

static void decode_one(struct json_object *object, const char *key,
		       const struct enum_name *names, const struct nlattr *nest,
		       int type)
{
	struct nlattr *attr = nla_find(nla_data(nest), nla_len(nest), type);

	if (!attr || nla_len(attr) != sizeof(uint32_t))
		return;
	if (names)
		json_object_object_add(object, key,
				       new_enum(names, nla_get_u32(attr)));
	else
		put_number(object, key, nla_get_u32(attr));
}

struct json_object *settings_decode(const struct nlattr *nest,
				    const struct enum_name *names)
{
	struct json_object *object = must(json_object_new_object());

	for (const struct setting *setting = table; setting->name; setting++) {
		decode_one(object, setting->low_name ?: setting->name,
			   names ?: setting->values.names, nest, setting->attr);
		if (setting->high_name)
			decode_one(object, setting->high_name, names, nest,
				   setting->attr + 1);
	}
	return object;
}

/* With a @source, only those that @sources ascribes to it. Returns how many. */
static int print_some(const char *prefix, struct json_object *settings,
		      struct json_object *sources, const char *source)
{
	int count = 0;

	for (const struct setting *setting = table; setting->name; setting++) {
		const char *key = setting->low_name ?: setting->name;
		bool limited = setting->high_name &&
			       text_is(sources, setting->high_name, "limit");

		if (!get(settings, key) ||
		    (source &&
		     strcmp(source,
			    limited ? "limit" : get_text(sources, key)) != 0))
			continue;
		printf("%s%s %s", count++ ? " " : prefix, setting->name,
		       get_text(settings, key));
		if (setting->high_name)
			printf("-%s", get_text(settings, setting->high_name));
	}
	return count;
}

void settings_print(const char *prefix, struct json_object *settings)
{
	print_some(prefix, settings, NULL, NULL);
}

void settings_print_by_source(struct json_object *settings,
			      struct json_object *sources)
{
	for (const struct enum_name *name = source_names; name->name; name++) {
		char prefix[32];

		snprintf(prefix, sizeof(prefix), "    from %s: ", name->name);
		if (print_some(prefix, settings, sources, name->name))
			putchar('\n');
	}
}

void settings_print_help(void)
{
	puts("\nSettings:");
	for (const struct setting *setting = table; setting->name; setting++)
		printf("  %-20s%s\n", setting->name,
		       values_describe(&setting->values).text);
}
