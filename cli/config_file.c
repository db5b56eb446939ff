// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "config_file.h"

#include <ctype.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SEPARATORS " \t\f\v="
#define LINE_HINT "a line begins with set, dev, rule or a setting"
#define RULE_HINT "a rule takes dev, dst, dscp, exclude and settings"

static bool check_list(const char *list, struct cause *cause)
{
	char name[DEVICE_NAME_SIZE];

	while (list)
		if (!parse_next_device(&list, name, cause))
			return false;
	return true;
}

/* Returns NULL if it is new and there is no room. */
static struct override *find_device(struct config *config,
				    const struct override *new)
{
	for (unsigned int i = 0; i < config->device_count; i++)
		if (!strcmp(config->devices[i].dev_name, new->dev_name))
			return &config->devices[i];
	if (config->device_count == SEQBALANCE_MAX_DEVICES)
		return NULL;
	config->devices[config->device_count] = *new;
	return &config->devices[config->device_count++];
}

bool config_parse_dev(struct config *config, char **words, struct cause *cause)
{
	if (*words && sb_word_is(*words, "link"))
		words++;
	if (!*words)
		return refuse(cause, "dev needs the name of a device");
	/* Before the settings, which a space in the list would garble. */
	if (!check_list(*words, cause))
		return false;

	for (const char *list = *words; list;) {
		struct override new = {}, *device;

		parse_next_device(&list, new.dev_name, cause);
		device = find_device(config, &new);
		if (!device)
			return refuse(cause, "more than %d devices",
				      SEQBALANCE_MAX_DEVICES);
		if (!settings_parse(&device->settings, words + 1, cause))
			return false;
	}
	return true;
}

static bool takes_value(const char *name, const char *value, bool given,
			struct cause *cause)
{
	if (!value)
		return refuse(cause, "%s needs a value", name);
	return !given || refuse(cause, "%s is given twice", name);
}

static bool parse_rule_pair(struct override *rule, const char **devices,
			    const char *name, const char *value,
			    struct cause *cause)
{
	if (sb_word_is(name, "dev") || sb_word_is(name, "link")) {
		if (!takes_value("dev", value, *devices, cause))
			return false;
		*devices = value;
		return check_list(value, cause);
	}
	if (sb_word_is(name, "dst"))
		return takes_value("dst", value, rule->dst.family, cause) &&
		       parse_prefix(value, &rule->dst, cause);
	if (sb_word_is(name, "dscp")) {
		if (!takes_value("dscp", value, rule->has_dscp, cause))
			return false;
		rule->has_dscp = true;
		return parse_value(&sb_dscp_values, "dscp", value, &rule->dscp,
				   cause);
	}
	if (!is_setting(name))
		return refuse(cause, "unknown word '%.64s'; %s", name,
			      RULE_HINT);
	return settings_parse_one(&rule->settings, name, value, cause);
}

static bool parse_rule(struct config *config, char **words, struct cause *cause)
{
	const char *devices = NULL;
	struct override rule = {};

	while (*words) {
		const char *name = *words++, *value = NULL;

		if (sb_word_is(name, "exclude")) {
			name = "mode";
			value = "off";
		} else if (*words) {
			value = *words++;
		}
		if (!parse_rule_pair(&rule, &devices, name, value, cause))
			return false;
	}
	if (!devices && !rule.dst.family && !rule.has_dscp)
		return refuse(cause, "a rule needs dev, dst or dscp to match");
	if (!memchr(rule.settings.given, true, sizeof(rule.settings.given)))
		return refuse(cause, "a rule needs exclude or a setting");

	/* A list makes one rule for each device. */
	do {
		if (config->rule_count == SEQBALANCE_MAX_RULES)
			return refuse(cause, "more than %d rules",
				      SEQBALANCE_MAX_RULES);
		if (devices)
			parse_next_device(&devices, rule.dev_name, cause);
		config->rules[config->rule_count++] = rule;
	} while (devices);
	return true;
}

static bool parse_statement(struct config *config, char **words,
			    struct cause *cause)
{
	if (sb_word_is(*words, "set"))
		return settings_parse(&config->settings, words + 1, cause);
	/* Allow for a line that was pasted from the shell. */
	if (sb_word_is(*words, "dev") && words[1] &&
	    sb_word_is(words[1], "set"))
		return config_parse_dev(config, words + 2, cause);
	if (sb_word_is(*words, "dev"))
		return config_parse_dev(config, words + 1, cause);
	if (sb_word_is(*words, "rule"))
		return parse_rule(config, words + 1, cause);
	if (is_setting(*words))
		return settings_parse(&config->settings, words, cause);
	return refuse(cause, "unknown word '%.64s'; %s", *words, LINE_HINT);
}

/* Else dev "r0" would name a device that never appears. */
static char *unquote(char *word)
{
	size_t len = strlen(word);

	if (len < 2 || (*word != '"' && *word != '\'') ||
	    word[len - 1] != *word)
		return word;
	word[len - 1] = '\0';
	return word + 1;
}

/* As in "rate_cap_mbit 10 Gbit/s". @unit lies behind @number, in the same line. */
static bool join_unit(const char *name, char *number, const char *unit)
{
	char both[CONFIG_MAX_LINE_BYTES + 1];
	struct cause unused;

	snprintf(both, sizeof(both), "%s%s", number, unit);
	if (!isdigit((unsigned char)*number) ||
	    !isalpha((unsigned char)*unit) ||
	    strspn(number, "0123456789.") != strlen(number) || *unit == 'x' ||
	    !settings_parse_one(&(struct settings){}, name, both, &unused))
		return false;
	memcpy(number, both, strlen(both) + 1);
	return true;
}

static bool parse_line(struct config *config, const char *start, size_t len,
		       struct cause *cause)
{
	char line[CONFIG_MAX_LINE_BYTES + 1], *rest;
	char *words[CONFIG_MAX_LINE_BYTES / 2 + 1];
	const char *comment = memchr(start, '#', len);
	size_t count = 0;

	if (comment)
		len = comment - start;
	if (len > CONFIG_MAX_LINE_BYTES)
		return refuse(cause, "the line is longer than %d bytes",
			      CONFIG_MAX_LINE_BYTES);
	memcpy(line, start, len);
	line[len] = '\0';

	for (char *word = strtok_r(line, SEPARATORS, &rest); word;
	     word = strtok_r(NULL, SEPARATORS, &rest))
		if (count < 2 ||
		    !join_unit(words[count - 2], words[count - 1], word))
			words[count++] = unquote(word);
	words[count] = NULL;
	return !count || parse_statement(config, words, cause);
}

static bool check_whole(const char *text, size_t size, struct cause *cause)
{
	if (size > CONFIG_MAX_BYTES)
		return refuse(cause, "the file is larger than %d bytes",
			      CONFIG_MAX_BYTES);
	if (memchr(text, '\0', size))
		return refuse(cause, "NUL bytes; save it as UTF-8, not UTF-16");
	return true;
}

static bool begins_with(const char *text, const char *end, const char *prefix)
{
	size_t len = strlen(prefix);

	return (size_t)(end - text) >= len && !memcmp(text, prefix, len);
}

unsigned int config_parse(const char *text, size_t size, struct config *config,
			  config_error_handler *handler, void *arg)
{
	const char *end = text + size;
	unsigned int errors = 0;
	struct cause cause;

	memset(config, 0, sizeof(*config));
	if (!check_whole(text, size, &cause)) {
		handler(0, cause.text, arg);
		return 1;
	}
	if (begins_with(text, end, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);

	for (unsigned int line = 1; text < end; line++) {
		const char *start = text;

		while (text < end && *text != '\n' && *text != '\r')
			text++;
		if (!parse_line(config, start, text - start, &cause)) {
			handler(line, cause.text, arg);
			errors++;
		}
		if (text < end)
			text += begins_with(text, end, "\r\n") ? 2 : 1;
	}
	return errors;
}
