// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Values as people type them. User space compiles this too, so that the two agree. */
#include <seqbalance/settings.h>

#ifdef __KERNEL__
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/math64.h>
#include <linux/string.h>
#else
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define div64_u64(dividend, divisor) ((dividend) / (divisor))
#endif

/* With the largest unit, this still fits 64 bits. */
#define MOST_DIGITS_VALUE 0x3ffffffffULL
#define MOST_DECIMALS_SCALE 1000000

const struct sb_name sb_mode_names[] = {
	{ SEQBALANCE_MODE_OFF, "off", "packets are left alone" },
	{ SEQBALANCE_MODE_OBSERVE, "observe",
	  "moves are counted but not made" },
	{ SEQBALANCE_MODE_BALANCE, "balance", "QPs leave congested paths" },
	{}
};

const struct sb_name sb_switch_names[] = { { 0, "off", "" },
					   { 1, "on", "" },
					   {} };

const struct sb_name sb_eagerness_names[] = {
	{ SEQBALANCE_EAGERNESS_NEVER, "never", "" },
	{ SEQBALANCE_EAGERNESS_LOW, "low", "" },
	{ SEQBALANCE_EAGERNESS_NORMAL, "normal", "" },
	{ SEQBALANCE_EAGERNESS_HIGH, "high", "" },
	{}
};

const struct sb_name sb_class_names[] = { { SEQBALANCE_CLASS_AUTO, "auto", "" },
					  { SEQBALANCE_CLASS_LATENCY, "latency",
					    "" },
					  { SEQBALANCE_CLASS_BULK, "bulk", "" },
					  {} };

#define ONE(name, attribute, initial, meaning, ...) \
	[SEQBALANCE_A_SETTINGS_##                   \
		attribute] = { #name, #name, initial, { __VA_ARGS__ } },
#define PAIR(name, low, high, attribute, initial, meaning, ...)         \
	[SEQBALANCE_A_SETTINGS_##                                       \
		attribute] = { #name, #low, initial, { __VA_ARGS__ } }, \
	      { NULL, #high, NULL, { __VA_ARGS__ } },

const struct sb_setting sb_settings[SB_SETTING_COUNT] = { SB_SETTINGS(ONE,
								      PAIR) };

const struct sb_values sb_dscp_values = { SB_DSCPS };

/* These lists end with NULL. */
static const char *const words_for_on[] = {
	"on", "yes", "y", "true", "1", NULL
};

static const char *const words_for_off[] = { "off", "no",   "n", "false",
					     "0",   "none", NULL };
static const char *const words_for_bits[] = { "",	"bit", "bits", "bit/s",
					      "bits/s", "bps", NULL };

/* A size's prefix alone is binary, and so is "iB". A rate's is in kbit/s. */
static const struct unit {
	enum sb_form form;
	const char *name;
	__u32 factor;
} units[] = {
	{ SB_FORM_BYTES, "B", 1 },	   { SB_FORM_BYTES, "K", 1 << 10 },
	{ SB_FORM_BYTES, "KiB", 1 << 10 }, { SB_FORM_BYTES, "kB", 1000 },
	{ SB_FORM_BYTES, "M", 1 << 20 },   { SB_FORM_BYTES, "MiB", 1 << 20 },
	{ SB_FORM_BYTES, "MB", 1000000 },  { SB_FORM_BYTES, "G", 1 << 30 },
	{ SB_FORM_BYTES, "GiB", 1 << 30 }, { SB_FORM_BYTES, "GB", 1000000000 },
	{ SB_FORM_MBIT, "k", 1 },	   { SB_FORM_MBIT, "M", 1000 },
	{ SB_FORM_MBIT, "G", 1000000 },	   { SB_FORM_MBIT, "T", 1000000000 },
	{ SB_FORM_US, "us", 1 },	   { SB_FORM_US, "ms", 1000 },
	{ SB_FORM_US, "s", 1000000 },	   {}
};

static int fold(char letter)
{
	return letter == '-' ? '_' : tolower((unsigned char)letter);
}

bool sb_word_is(const char *word, const char *keyword)
{
	while (*word && fold(*word) == fold(*keyword)) {
		word++;
		keyword++;
	}
	return !*word && !*keyword;
}

static bool is_among(const char *word, const char *const *words)
{
	while (*words && !sb_word_is(word, *words))
		words++;
	return *words;
}

/* Decimal even after a 0, or hexadecimal after 0x. Returns the rest, or NULL. */
static const char *take_digits(const char *text, __u64 *number)
{
	unsigned int base = text[0] == '0' && fold(text[1]) == 'x' ? 16 : 10;
	const char *start = text + (base == 16 ? 2 : 0);

	*number = 0;
	for (text = start; isxdigit((unsigned char)*text); text++) {
		unsigned int digit =
			*text <= '9' ? *text - '0' : fold(*text) - 'a' + 10;

		if (digit >= base)
			break;
		*number = *number * base + digit;
		if (*number > MOST_DIGITS_VALUE)
			return NULL;
	}
	return text == start ? NULL : text;
}

/* "B" would be bytes, whatever else may be in any case. */
static bool is_bits(const char *word)
{
	return is_among(word, words_for_bits) || !strcmp(word, "b") ||
	       !strcmp(word, "b/s");
}

/* Returns 0 for a word that is no unit of this form. */
static __u32 factor_of(enum sb_form form, const char *word)
{
	const struct unit *unit;

	for (unit = units; unit->name; unit++)
		if (unit->form == form &&
		    (form == SB_FORM_MBIT ? fold(*word) == fold(*unit->name) &&
						    is_bits(word + 1) :
					    sb_word_is(word, unit->name)))
			return unit->factor;
	return 0;
}

/* It must come out as a whole number. */
static bool parse_quantity(enum sb_form form, const char *text, __u32 *value)
{
	__u64 number, scale = 1, whole;

	text = take_digits(text, &number);
	if (!text)
		return false;
	if (*text == '.' && form >= SB_FORM_BYTES) {
		text++;
		while (isdigit((unsigned char)*text) &&
		       scale < MOST_DECIMALS_SCALE &&
		       number < MOST_DIGITS_VALUE / 10) {
			number = number * 10 + *text++ - '0';
			scale *= 10;
		}
	}
	text += strspn(text, " ");
	if (*text) {
		if (!factor_of(form, text))
			return false;
		number *= factor_of(form, text);
		scale *= form == SB_FORM_MBIT ? 1000 : 1;
	}
	whole = div64_u64(number, scale);
	*value = whole;
	return *value == whole && whole * scale == number;
}

static bool parse_range(const char *text, __u32 *value)
{
	__u64 low;

	text = take_digits(text, &low);
	value[0] = low;
	return text && *text == '-' && value[0] == low &&
	       parse_quantity(SB_FORM_NUMBER, text + 1, &value[1]);
}

static bool parse_name(const struct sb_name *names, const char *word,
		       __u32 *value)
{
	while (names->name && !sb_word_is(word, names->name))
		names++;
	*value = names->value;
	return names->name;
}

bool sb_values_allow(const struct sb_values *values, const __u32 *value)
{
	__u32 last = value[values->form == SB_FORM_RANGE];
	const struct sb_name *name;

	for (name = values->names; name && name->name; name++)
		if (name->value == *value)
			return true;
	if (values->optional && !*value)
		return true;
	return !values->names && values->min <= *value && *value <= last &&
	       last <= values->max;
}

bool sb_values_parse(const struct sb_values *values, const char *word,
		     __u32 *value)
{
	bool is_switch = values->form == SB_FORM_SWITCH;

	*value = is_switch && is_among(word, words_for_on);
	if (*value ||
	    ((is_switch || values->optional) && is_among(word, words_for_off)))
		return true;
	if (values->names)
		return parse_name(values->names, word, value);
	if (values->form == SB_FORM_RANGE ?
		    !parse_range(word, value) :
		    !parse_quantity(values->form, word, value))
		return false;
	return sb_values_allow(values, value);
}

void sb_phrase_add(struct sb_phrase *list, const char *item, bool last)
{
	const char *separator = last ? " or " : ", ";
	size_t len = strlen(list->text);

	snprintf(list->text + len, sizeof(list->text) - len, "%s%s",
		 len ? separator : "", item);
}

struct sb_phrase sb_values_describe(const struct sb_values *values)
{
	static const char *const forms[][2] = {
		[SB_FORM_NUMBER] = { "a number", "" },
		[SB_FORM_RANGE] = { "LOW-HIGH, in order and", "" },
		[SB_FORM_DSCP] = { "a number", "" },
		[SB_FORM_BYTES] = { "bytes", ", as in 256K, 1MiB or 1MB" },
		[SB_FORM_MBIT] = { "whole Mbit/s",
				   ", as in 100, 10G or 100Mbit/s" },
		[SB_FORM_US] = { "microseconds", ", as in 50 or 1ms" },
	};
	struct sb_phrase phrase = {};
	const struct sb_name *name;

	for (name = values->names; name && name->name; name++)
		sb_phrase_add(&phrase, name->name, !name[1].name);
	if (!values->names)
		snprintf(phrase.text, sizeof(phrase.text),
			 "%s from %u to %u%s%s", forms[values->form][0],
			 values->min, values->max, forms[values->form][1],
			 values->optional ? ", or off" : "");
	return phrase;
}

struct sb_phrase sb_values_refuse(const struct sb_values *values,
				  const char *name, const char *word)
{
	struct sb_phrase phrase;
	size_t len;
	__u32 tos;

	snprintf(phrase.text, sizeof(phrase.text),
		 "%.60s takes %.80s, not '%.40s'", name,
		 sb_values_describe(values).text, word);
	len = strlen(phrase.text);
	/* Verbs and perftest take the whole byte. */
	if (values->form == SB_FORM_DSCP &&
	    parse_quantity(SB_FORM_NUMBER, word, &tos) && tos <= 0xff)
		snprintf(phrase.text + len, sizeof(phrase.text) - len,
			 "; traffic class %u is DSCP %u", tos, tos >> 2);
	return phrase;
}
