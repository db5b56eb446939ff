// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "verbs.h"

#include <dlfcn.h>

struct sb_verbs sb_verbs;

static void *find(void *library, const char *name, bool *complete)
{
	void *function = dlsym(library, name);

	*complete &= !!function;
	return function;
}

bool sb_verbs_load(void)
{
	/* Never closed, since we keep pointers into it. */
	void *library = dlopen(SB_VERBS_SONAME, RTLD_LAZY | RTLD_NOLOAD);
	bool complete = true;

	if (!library)
		return false;
#define FIND(name) sb_verbs.name = find(library, #name, &complete);
	SB_VERBS_FUNCTIONS(FIND)
	FIND(verbs_set_ops)
	return complete;
}
