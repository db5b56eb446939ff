// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Messages on stderr, and JSON on stdout. */
#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"

static void print_message(const char *format, va_list args)
{
	char message[1024];

	vsnprintf(message, sizeof(message), format, args);
	fflush(stdout);
	fputs("seqbalance: ", stderr);
	for (const char *next = message; *next; next++) {
		unsigned char byte = *next;

		fprintf(stderr, byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x",
			byte);
	}
	fputc('\n', stderr);
}

void complain(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message(format, args);
	va_end(args);
}

void die(int status, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message(format, args);
	va_end(args);
	exit(status);
}

void *must(void *pointer)
{
	if (!pointer)
		die(EXIT_FAILURE, "out of memory");
	return pointer;
}

static const char *serialize(const struct options *opts,
			     struct json_object *value)
{
	int flags = JSON_C_TO_STRING_NOSLASHESCAPE;

	if (opts->pretty)
		flags |= JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED;
	return must((void *)json_object_to_json_string_ext(value, flags));
}

void print_json(const struct options *opts, struct json_object *value)
{
	puts(serialize(opts, value));
	json_object_put(value);
}

void list_add(struct list *list, struct json_object *item)
{
	if (list->opts->json) {
		putchar(list->count ? ',' : '[');
		if (list->opts->pretty)
			putchar(' ');
		fputs(serialize(list->opts, item), stdout);
	}
	list->count++;
}

void list_end(const struct list *list)
{
	if (!list->opts->json)
		return;
	if (!list->count)
		puts("[]");
	else
		puts(list->opts->pretty ? " ]" : "]");
}

/* The temporary name has another ending, so that no collector reads it. */
void replace_file(const char *path, void (*print)(FILE *out, void *arg),
		  void *arg)
{
	char *temporary;
	struct stat old;
	FILE *out;
	int fd;

	/* A rename would replace /dev/stdout itself. */
	if (!lstat(path, &old) && !S_ISREG(old.st_mode))
		die(EXIT_FAILURE, "%s is not a regular file", path);
	if (asprintf(&temporary, "%s.XXXXXX", path) < 0)
		die(EXIT_FAILURE, "out of memory");
	fd = mkstemp(temporary);
	if (fd < 0)
		die(EXIT_FAILURE, "cannot write %s: %s", path, strerror(errno));

	out = must(fdopen(fd, "w"));
	print(out, arg);
	if (fchmod(fd, 0644) || ferror(out) || fclose(out) ||
	    rename(temporary, path)) {
		complain("cannot write %s: %s", path, strerror(errno));
		unlink(temporary);
		exit(EXIT_FAILURE);
	}
	free(temporary);
}
