/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The values that a setting or a knob takes, as words. */
#ifndef SB_LIB_VALUES_H
#define SB_LIB_VALUES_H

#include "parse.h"

/* A table of these ends with an empty entry. */
struct enum_name {
	uint32_t value;
	const char *name;
	const char *meaning;
};

enum value_form {
	FORM_NUMBER,
	/* LOW-HIGH, which is two values. */
	FORM_RANGE,
	/* A number that may end in K or M. */
	FORM_BYTES,
};

/* With @names, the rest is unused. */
struct values {
	const struct enum_name *names;
	uint32_t min;
	uint32_t max;
	enum value_form form;
};

/* A list in words. It is returned by value, for use in a printf(). */
struct choices {
	char text[160];
};

extern const struct enum_name mode_names[], switch_names[], eagerness_names[],
	class_names[];

void choices_add(struct choices *choices, const char *name, bool last);
struct choices values_describe(const struct values *values);

/* Only a range has a second value. */
bool values_allow(const struct values *values, const uint32_t value[2]);
/* @name is for the message. */
bool values_parse(const struct values *values, const char *name,
		  const char *word, uint32_t value[2], struct cause *cause);

#endif
