// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* seqbalance check: what would keep the module from working. It only reads. */
#include "check.h"

#include <limits.h>
#include <stdarg.h>
#include <string.h>

static const char *const result_names[] = {
	[CHECK_OK] = "ok",
	[CHECK_WARN] = "warn",
	[CHECK_FAIL] = "fail",
};

/* Device names and versions come from elsewhere, and may hold anything. */
static void print_plainly(const char *text)
{
	for (; *text; text++)
		putchar(*text >= ' ' && *text <= '~' ? *text : '?');
}

void report(struct findings *findings, enum result result, const char *fix,
	    const char *format, ...)
{
	char message[4 * LINE_SIZE];
	va_list values;

	va_start(values, format);
	vsnprintf(message, sizeof(message), format, values);
	va_end(values);
	findings->failed |= result == CHECK_FAIL;

	if (findings->list.opts->json) {
		struct json_object *finding = must(json_object_new_object());

		put_text(finding, "check", findings->topic);
		put_text(finding, "result", result_names[result]);
		put_text(finding, "message", message);
		if (fix)
			put_text(finding, "fix", fix);
		list_add(&findings->list, finding);
		return;
	}
	printf("%-4s  %-9s  ", result_names[result], findings->topic);
	print_plainly(message);
	if (fix)
		printf("; fix: %s", fix);
	putchar('\n');
}

bool read_first_line(char line[LINE_SIZE], const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list values;
	FILE *file;
	bool found;

	va_start(values, path_format);
	vsnprintf(path, sizeof(path), path_format, values);
	va_end(values);

	file = fopen(path, "re");
	found = file && fgets(line, LINE_SIZE, file);
	line[found ? strcspn(line, "\n") : 0] = '\0';
	if (file)
		fclose(file);
	return found;
}

int cmd_check(struct options *opts, int argc, char **argv)
{
	struct findings findings = { .list.opts = opts };
	struct module_file file = {};

	args_parse(argc, argv, 0, 0);
	check_module(&findings, &file);
	check_signature(&findings, &file);
	check_devices(&findings);
	check_conntrack(&findings);
	check_shim(&findings);
	check_key(&findings);
	list_end(&findings.list);
	return findings.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
