// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Any user can name a process, and root reads that name on a terminal. So
 * whatever is not printable ASCII is escaped, in JSON too.
 */
#include <json-c/printbuf.h>
#include <string.h>
#include <wchar.h>

#include "cli.h"

#define REPLACEMENT_CHARACTER 0xfffd
#define LAST_CHARACTER 0x10ffff

static bool is_plain(unsigned char byte)
{
	return byte > ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

int print_escaped(FILE *out, const char *name)
{
	int width = 0;

	for (; *name; name++) {
		unsigned char byte = *name;

		if (is_plain(byte) && byte != '\'')
			width += putc(byte, out) != EOF;
		else
			width += fprintf(out, "\\x%02x", byte);
	}
	return width;
}

char *escaped(const char *name)
{
	char *text;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	print_escaped(out, name);
	fclose(out);
	return must(text);
}

/* Reads UTF-8, which main() selects whatever the user's locale. */
static uint32_t next_character(const char **text)
{
	mbstate_t state = {};
	size_t left = strnlen(*text, 4);
	wchar_t character;
	size_t len = mbrtowc(&character, *text, left, &state);

	if (len > left || character > LAST_CHARACTER) {
		++*text;
		return REPLACEMENT_CHARACTER;
	}
	*text += len;
	return character;
}

static void append_character(struct printbuf *out, uint32_t character)
{
	if (character == '"' || character == '\\')
		sprintbuf(out, "\\%c", character);
	else if (character >= ' ' && character <= '~')
		sprintbuf(out, "%c", character);
	else if (character <= 0xffff)
		sprintbuf(out, "\\u%04x", character);
	else
		sprintbuf(out, "\\u%04x\\u%04x",
			  0xd800 + ((character - 0x10000) >> 10),
			  0xdc00 + (character & 0x3ff));
}

/* json-c would pass on invalid UTF-8, DEL and the C1 controls as they are. */
static int serialize_text(struct json_object *string, struct printbuf *out,
			  int level __attribute__((unused)),
			  int flags __attribute__((unused)))
{
	const char *text = json_object_get_string(string);

	printbuf_strappend(out, "\"");
	while (*text)
		append_character(out, next_character(&text));
	return printbuf_strappend(out, "\"");
}

struct json_object *new_text(const char *text)
{
	struct json_object *string = must(json_object_new_string(text));

	while (is_plain(*text))
		text++;
	if (*text)
		json_object_set_serializer(string, serialize_text, NULL, NULL);
	return string;
}
