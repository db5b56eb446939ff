// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "values.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <uapi/linux/seqbalance.h>

/* Room for any number, with leading zeros to spare. */
#define WORD_SIZE 32

const struct enum_name mode_names[] = {
	{ SEQBALANCE_MODE_OFF, "off", "packets are left alone" },
	{ SEQBALANCE_MODE_OBSERVE, "observe",
	  "moves are counted but not made" },
	{ SEQBALANCE_MODE_BALANCE, "balance", "QPs leave congested paths" },
	{}
};

const struct enum_name switch_names[] = { { 0, "off", "" },
					  { 1, "on", "" },
					  {} };

const struct enum_name eagerness_names[] = {
	{ SEQBALANCE_EAGERNESS_NEVER, "never", "" },
	{ SEQBALANCE_EAGERNESS_LOW, "low", "" },
	{ SEQBALANCE_EAGERNESS_NORMAL, "normal", "" },
	{ SEQBALANCE_EAGERNESS_HIGH, "high", "" },
	{}
};

const struct enum_name class_names[] = { { SEQBALANCE_CLASS_AUTO, "auto", "" },
					 { SEQBALANCE_CLASS_LATENCY, "latency",
					   "" },
					 { SEQBALANCE_CLASS_BULK, "bulk", "" },
					 {} };

void choices_add(struct choices *choices, const char *name, bool last)
{
	size_t len = strlen(choices->text);
	const char *separator = last ? " or " : ", ";

	snprintf(choices->text + len, sizeof(choices->text) - len, "%s%s",
		 len ? separator : "", name);
}

struct choices values_describe(const struct values *values)
{
	static const char *const forms[] = {
		[FORM_NUMBER] = "a number",
		[FORM_RANGE] = "LOW-HIGH, in order and",
		[FORM_BYTES] = "bytes, with an optional K or M,",
	};
	struct choices choices = {};

	if (!values->names)
		snprintf(choices.text, sizeof(choices.text), "%s from %u to %u",
			 forms[values->form], values->min, values->max);
	for (const struct enum_name *name = values->names; name && name->name;
	     name++)
		choices_add(&choices, name->name, !name[1].name);
	return choices;
}

bool values_allow(const struct values *values, const uint32_t value[2])
{
	uint32_t last = value[values->form == FORM_RANGE];

	for (const struct enum_name *name = values->names; name && name->name;
	     name++)
		if (name->value == value[0])
			return true;
	return !values->names && values->min <= value[0] && value[0] <= last &&
	       last <= values->max;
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

/* The number in the first @len bytes of @text, times 2^@shift. */
static bool parse_part(const char *text, size_t len, unsigned int shift,
		       uint32_t *value)
{
	char word[WORD_SIZE] = "";
	struct cause unused;

	if (len >= sizeof(word))
		return false;
	memcpy(word, text, len);
	if (!parse_number("", word, 0, UINT32_MAX >> shift, value, &unused))
		return false;
	*value <<= shift;
	return true;
}

static bool parse_form(enum value_form form, const char *word,
		       uint32_t value[2])
{
	size_t len = strlen(word), dash = strcspn(word, "-");
	int unit = len ? toupper((unsigned char)word[len - 1]) : 0;

	if (form == FORM_RANGE)
		return dash < len && parse_part(word, dash, 0, &value[0]) &&
		       parse_part(word + dash + 1, len - dash - 1, 0,
				  &value[1]);
	if (form == FORM_BYTES && (unit == 'K' || unit == 'M'))
		return parse_part(word, len - 1, unit == 'K' ? 10 : 20, value);
	return parse_part(word, len, 0, value);
}

bool values_parse(const struct values *values, const char *name,
		  const char *word, uint32_t value[2], struct cause *cause)
{
	if ((values->names ? parse_enum(values->names, word, value) :
			     parse_form(values->form, word, value)) &&
	    values_allow(values, value))
		return true;
	return refuse(cause, "%s takes %s, not '%.64s'", name,
		      values_describe(values).text, word);
}
