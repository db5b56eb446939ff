// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the module leaves to /proc. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

#define START_TIME_FIELD 22

/* Another PID namespace's /proc has other processes under our numbers. */
static bool proc_is_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

void process_add_name(struct json_object *object)
{
	char path[64], name[64];
	FILE *file;
	size_t len;

	if (!get(object, "pid") || get(object, "comm") || !proc_is_ours())
		return;
	snprintf(path, sizeof(path), "/proc/%s/comm", get_text(object, "pid"));
	file = fopen(path, "re");
	if (!file)
		return;
	len = fread(name, 1, sizeof(name), file);
	fclose(file);
	if (!len)
		return;
	/* Only the last newline is not part of the name. */
	name[len - 1] = '\0';
	put_text(object, "comm", name);
}

uint64_t process_start_time(uint64_t pid)
{
	char path[64], line[1024] = "", *field;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%" PRIu64 "/stat", pid);
	file = fopen(path, "re");
	if (!file)
		return 0;
	/* The second field is the name, which may hold anything. */
	field = fread(line, 1, sizeof(line) - 1, file) ? strrchr(line, ')') :
							 NULL;
	fclose(file);
	for (int number = 2; field && number < START_TIME_FIELD; number++)
		field = strchr(field + 1, ' ');
	return field ? strtoull(field, NULL, 10) : 0;
}
