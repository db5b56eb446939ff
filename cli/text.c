// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* JSON objects as text for people. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "schema.h"
#include "settings.h"

#define COLUMN_WIDTH 11

struct unit {
	const char *name;
	/* How many make the next unit; 0 in the last. */
	unsigned int step;
};

static struct quantity format_scaled(uint64_t amount, const struct unit *units)
{
	const struct unit *unit = units;
	struct quantity quantity;
	double scaled = amount;

	for (; unit->step && scaled >= unit->step; unit++)
		scaled /= unit->step;
	snprintf(quantity.text, sizeof(quantity.text), "%.*f%s",
		 unit != units && scaled < 10, scaled, unit->name);
	return quantity;
}

struct quantity format_us(uint64_t us)
{
	static const struct unit units[] = { { "us", 1000 }, { "ms", 1000 },
					     { "s", 60 },    { "min", 60 },
					     { "h", 24 },    { "d", 0 } };

	return format_scaled(us, units);
}

struct quantity format_bytes(uint64_t bytes)
{
	static const struct unit units[] = { { "B", 1000 },
					     { "kB", 1000 },
					     { "MB", 1000 },
					     { "GB", 1000 },
					     { "TB", 0 } };

	return format_scaled(bytes, units);
}

struct quantity format_bit_rate(uint64_t bits_per_s)
{
	static const struct unit units[] = { { "bit/s", 1000 },
					     { "kbit/s", 1000 },
					     { "Mbit/s", 1000 },
					     { "Gbit/s", 0 } };

	return format_scaled(bits_per_s, units);
}

static void pad(int printed, int width)
{
	printf("%*s", printed < width ? width - printed : 1, "");
}

void print_name(const char *name, int width)
{
	pad(print_escaped(stdout, name), width);
}

/* A time or rate prints with its own unit, so its name loses that. */
static int label_length(const struct field *field)
{
	if (field->kind == KIND_US || field->kind == KIND_MS ||
	    field->kind == KIND_KBIT)
		return strrchr(field->name, '_') - field->name;
	return strlen(field->name);
}

static int print_value(const struct field *field, struct json_object *value)
{
	uint64_t number = json_object_get_uint64(value);

	if (!value)
		return printf("-");
	switch (field->kind) {
	case KIND_NUMBER:
		return printf("%" PRIu64, number);
	case KIND_US:
		return printf("%s", format_us(number).text);
	case KIND_MS:
		return printf("%s", format_us(number * 1000).text);
	case KIND_KBIT:
		return printf("%s", format_bit_rate(number * 1000).text);
	case KIND_BYTES:
		return printf("%s", format_bytes(number).text);
	default:
		return print_escaped(stdout, json_object_get_string(value));
	}
}

static void print_field(const struct field *field, struct json_object *value)
{
	switch (field->kind) {
	case KIND_FLAG:
		fputs(field->name, stdout);
		break;
	case KIND_SETTINGS:
		settings_print("", value);
		break;
	case KIND_LINK:
		fputs("link ", stdout);
		print_value(field, value);
		fputs("/1", stdout);
		break;
	default:
		printf("%.*s ", label_length(field), field->name);
		print_value(field, value);
	}
}

void print_fields(const char *indent, const struct field *fields,
		  struct json_object *object, enum view view)
{
	bool printed = false;

	for (const struct field *field = fields; field->name; field++) {
		struct json_object *value = get(object, field->name);

		if (field->view != view || (!value && !field->nullable) ||
		    (field->kind == KIND_FLAG &&
		     !json_object_get_boolean(value)))
			continue;
		fputs(printed ? " " : indent, stdout);
		print_field(field, value);
		printed = true;
	}
	if (printed)
		putchar('\n');
}

static void end_cell(const struct field *field, int printed)
{
	if (field[1].name)
		pad(printed, COLUMN_WIDTH);
	else
		putchar('\n');
}

void print_heading(const struct field *fields)
{
	fputs("    ", stdout);
	for (const struct field *field = fields; field->name; field++) {
		for (int i = 0; i < label_length(field); i++)
			putchar(toupper((unsigned char)field->name[i]));
		end_cell(field, label_length(field));
	}
}

void print_row(const struct field *fields, struct json_object *object)
{
	fputs("    ", stdout);
	for (const struct field *field = fields; field->name; field++)
		end_cell(field, print_value(field, get(object, field->name)));
}

void print_meaning(struct json_object *object, const char *key,
		   const struct sb_name *names)
{
	const char *name = get_text(object, key);

	printf("    %s %s: %s\n", key, name, enum_meaning(names, name));
}
