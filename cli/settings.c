// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "settings.h"

#include <string.h>

#include "schema.h"

/* Leaves out the second attribute of a range. */
#define for_each_setting(setting)                                  \
	for (const struct sb_setting *(setting) = sb_settings + 1; \
	     (setting) < sb_settings + SB_SETTING_COUNT;           \
	     (setting) += 1 + is_range(setting))

static bool is_range(const struct sb_setting *setting)
{
	return setting->values.form == SB_FORM_RANGE;
}

static int attr_of(const struct sb_setting *setting)
{
	return setting - sb_settings;
}

static struct sb_phrase describe_names(void)
{
	struct sb_phrase names = {};

	for_each_setting(setting)
		sb_phrase_add(&names, setting->name,
			      attr_of(setting) == SEQBALANCE_A_SETTINGS_MAX);
	return names;
}

static const struct sb_setting *find_setting(const char *name)
{
	for_each_setting(setting)
		if (sb_word_is(name, setting->name))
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
	const struct sb_setting *setting = find_setting(name);

	if (!setting)
		return refuse(cause, "unknown setting '%.32s'; try %s", name,
			      describe_names().text);
	if (!value)
		return refuse(cause, "%s needs a value: %s", setting->name,
			      sb_values_describe(&setting->values).text);
	if (!parse_value(&setting->values, setting->name, value,
			 &settings->value[attr_of(setting)], cause))
		return false;
	if (settings->given[attr_of(setting)])
		return refuse(cause, "%s is set twice", setting->name);

	settings->given[attr_of(setting)] = true;
	if (is_range(setting))
		settings->given[attr_of(setting) + 1] = true;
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
		       const struct sb_name *names, const struct nlattr *nest,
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
				    const struct sb_name *names)
{
	struct json_object *object = must(json_object_new_object());

	for (int attr = 1; attr < SB_SETTING_COUNT; attr++)
		decode_one(object, sb_settings[attr].field,
			   names ?: sb_settings[attr].values.names, nest, attr);
	return object;
}

void settings_encode(struct settings *settings, struct json_object *object)
{
	for (int attr = 1; attr < SB_SETTING_COUNT; attr++) {
		const struct sb_setting *setting = &sb_settings[attr];
		uint32_t *value = &settings->value[attr];

		settings->given[attr] = get(object, setting->field);
		*value = get_number(object, setting->field);
		if (settings->given[attr] && setting->values.names)
			settings->given[attr] =
				sb_values_parse(&setting->values,
						get_text(object,
							 setting->field),
						value);
	}
}

/* With a @source, only those that @sources ascribes to it. Returns how many. */
static int print_some(const char *prefix, struct json_object *settings,
		      struct json_object *sources, const char *source)
{
	int count = 0;

	for_each_setting(setting) {
		const char *key = setting->field;
		bool limited = is_range(setting) &&
			       text_is(sources, setting[1].field, "limit");

		if (!get(settings, key) ||
		    (source &&
		     strcmp(source,
			    limited ? "limit" : get_text(sources, key)) != 0))
			continue;
		printf("%s%s %s", count++ ? " " : prefix, setting->name,
		       get_text(settings, key));
		if (is_range(setting))
			printf("-%s", get_text(settings, setting[1].field));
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
	for (const struct sb_name *name = source_names; name->name; name++) {
		char prefix[32];

		snprintf(prefix, sizeof(prefix), "    from %s: ", name->name);
		if (print_some(prefix, settings, sources, name->name))
			putchar('\n');
	}
}

void settings_print_help(void)
{
	puts("\nSettings:");
	for_each_setting(setting)
		printf("  %-20s%s\n", setting->name,
		       sb_values_describe(&setting->values).text);
}
