// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The names of other users' processes, which the module leaves to /proc. */
#include <unistd.h>

#include "cli.h"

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
