// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Lanes count against an RDMA cgroup's limit. The program may come to need all of
 * that, and a lane that the peer may be using cannot be taken back.
 */
#include "quota.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#define ROOT "/sys/fs/cgroup"

static bool group_limits(const char *mount, const char *group,
			 const char *device)
{
	char path[2 * PATH_MAX], name[64], objects[16];
	bool limits = false;
	FILE *file;

	snprintf(path, sizeof(path), "%s%s/rdma.max", mount, group);
	file = fopen(path, "re");
	if (!file)
		return false;
	while (fscanf(file, "%63s %*s hca_object=%15s", name, objects) == 2)
		limits |= !strcmp(name, device) && strcmp(objects, "max") != 0;
	fclose(file);
	return limits;
}

/* Shortens @group, since those above it count too. */
static bool any_limits(const char *mount, char *group, const char *device)
{
	while (!group_limits(mount, group, device)) {
		char *slash = strrchr(group, '/');

		if (!slash)
			return false;
		*slash = '\0';
	}
	return true;
}

bool sb_quota_applies(const char *device)
{
	FILE *file = fopen("/proc/self/cgroup", "re");
	char line[PATH_MAX], group[PATH_MAX];
	bool applies = false;

	if (!file)
		return false;
	while (!applies && fgets(line, sizeof(line), file)) {
		if (sscanf(line, "0::%[^\n]", group) == 1)
			applies = any_limits(ROOT, group, device);
		else if (sscanf(line, "%*[0-9]:rdma:%[^\n]", group) == 1)
			applies = any_limits(ROOT "/rdma", group, device);
	}
	fclose(file);
	return applies;
}
