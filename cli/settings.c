// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "settings.h"

#include <string.h>

#include "schema.h"

static const struct setting {
	const char *name;
	int attr;
	uint32_t min;
	uint32_t max;
	/* A range, LOW-HIGH, is two attributes, which JSON names so. */
	int high_attr;
	const char *low_name;
	const char *high_name;
	const struct enum_name *names;
} table[] = { { "mode", SEQBALANCE_A_SETTINGS_MODE, .names = mode_names },
	      { "port_range", SEQBALANCE_A_SETTINGS_PORT_MIN, 1024, UINT16_MAX,
		SEQBALANCE_A_SETTINGS_PORT_MAX, "port_min",
		.high_name = "port_max" },
	      { "cnp_dscp", SEQBALANCE_A_SETTINGS_CNP_DSCP, .max = 63 },
	      { "cnp_interval_us", SEQBALANCE_A_SETTINGS_CNP_INTERVAL_US,
		.max = 1000000 },
	      { "seed", SEQBALANCE_A_SETTINGS_SEED, .max = UINT32_MAX },
	      { "congestion_control", SEQBALANCE_A_SETTINGS_CONGESTION_CONTROL,
		.names = switch_names },
	      { "rate_cap_mbit", SEQBALANCE_A_SETTINGS_RATE_CAP_MBIT,
		.max = 1000000 },
	      {} };

struct choices {
	char text[128];
};

static void add_choice(struct choices *choices, const char *name, bool last)
{
	size_t len = strlen(choices->text);
	const char *separator = last ? " or " : ", ";

	snprintf(choices->text + len, sizeof(choices->text) - len, "%s%s",
		 len ? separator : "", name);
}

static struct choices describe_values(const struct setting *setting)
{
	struct choices choices = {};

	if (!setting->names)
		snprintf(choices.text, sizeof(choices.text), "%s from %u to %u",
			 setting->high_attr ? "LOW-HIGH, in order and" :
					      "a number",
			 setting->min, setting->max);
	for (const struct enum_name *name = setting->names; name && name->name;
	     name++)
		add_choice(&choices, name->name, !name[1].name);
	return choices;
}

static struct choices describe_names(void)
{
	struct choices choices = {};

	for (const struct setting *setting = table; setting->name; setting++)
		add_choice(&choices, setting->name, !setting[1].name);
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

static bool parse_enum(const struct enum_name *names, const char *word,
		       uint32_t *value)
{
	for (; names->name; names++) {
		if (keyword_is(word, names->name)) {
			*value = names->value;
			return true;
		}
	}
	return false;
}

static bool parse_bounded(const struct setting *setting, const char *word,
			  uint32_t *value)
{
	struct cause unused;

	return parse_number(setting->name, word, setting->min, setting->max,
			    value, &unused);
}

static bool parse_range(const struct setting *setting, const char *word,
			uint32_t *low, uint32_t *high)
{
	size_t len = strcspn(word, "-");
	char low_word[16] = "";

	if (!word[len] || len >= sizeof(low_word))
		return false;
	memcpy(low_word, word, len);
	return parse_bounded(setting, low_word, low) &&
	       parse_bounded(setting, word + len + 1, high) && *low <= *high;
}

static bool parse_value(const struct setting *setting, const char *word,
			uint32_t values[])
{
	if (setting->names)
		return parse_enum(setting->names, word, &values[setting->attr]);
	if (setting->high_attr)
		return parse_range(setting, word, &values[setting->attr],
				   &values[setting->high_attr]);
	return parse_bounded(setting, word, &values[setting->attr]);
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
			      describe_values(setting).text);
	if (!parse_value(setting, value, settings->value))
		return refuse(cause, "%s takes %s, not '%.64s'", setting->name,
			      describe_values(setting).text, value);
	if (settings->given[setting->attr])
		return refuse(cause, "%s is set twice", setting->name);

	settings->given[setting->attr] = true;
	if (setting->high_attr)
		settings->given[setting->high_attr] = true;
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

struct json_object *settings_decode(const struct nlattr *nest)
{
	struct json_object *object = must(json_object_new_object());

	for (const struct setting *setting = table; setting->name; setting++) {
		decode_one(object, setting->low_name ?: setting->name,
			   setting->names, nest, setting->attr);
		if (setting->high_attr)
			decode_one(object, setting->high_name, NULL, nest,
				   setting->high_attr);
	}
	return object;
}

void settings_print(const char *prefix, struct json_object *settings)
{
	for (const struct setting *setting = table; setting->name; setting++) {
		const char *key = setting->low_name ?: setting->name;

		if (!get(settings, key))
			continue;
		printf("%s%s %s", prefix, setting->name,
		       get_text(settings, key));
		if (setting->high_attr)
			printf("-%s", get_text(settings, setting->high_name));
		prefix = " ";
	}
}

void settings_print_help(void)
{
	puts("\nSettings:");
	for (const struct setting *setting = table; setting->name; setting++)
		printf("  %-20s%s\n", setting->name,
		       describe_values(setting).text);
}
