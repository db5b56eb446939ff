// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The names that the rxe devices go by. */
#include <glob.h>
#include <string.h>

#include "check.h"

/* Maps each name to the device's own. */
static struct json_object *names(void)
{
	static struct json_object *all;
	glob_t dirs = {};

	if (all)
		return all;
	all = must(json_object_new_object());
	glob(RDMA_DEVICES "/*", 0, NULL, &dirs);
	for (size_t i = 0; i < dirs.gl_pathc; i++) {
		const char *name = basename(dirs.gl_pathv[i]);
		char netdev[LINE_SIZE];

		if (!read_rxe_netdev(dirs.gl_pathv[i], netdev))
			continue;
		put_text(all, name, name);
		if (!get(all, netdev))
			put_text(all, netdev, name);
	}
	globfree(&dirs);
	return all;
}

void link_resolve(char name[DEVICE_NAME_SIZE])
{
	if (get(names(), name))
		snprintf(name, DEVICE_NAME_SIZE, "%s", get_text(names(), name));
}

void link_note_if_absent(const char *name)
{
	if (!*name || get(names(), name))
		return;
	complain("no rxe device or its interface is named '%s' at present",
		 name);
	/* Once is enough. */
	put_text(names(), name, name);
}
