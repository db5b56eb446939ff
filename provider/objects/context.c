// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "context.h"

#include <stdlib.h>

struct sb_context *sb_context_adopt(struct ibv_context *ibv, bool splits)
{
	struct sb_context *context = sb_context_of(ibv);

	if (context)
		return context;
	context = calloc(1, sizeof(*context));
	if (!context)
		return NULL;
	context->ibv = ibv;
	context->provider = "";
	context->splits = splits;
	context->forks = sb_registry_forks();
	pthread_mutex_init(&context->lock, NULL);
	if (sb_registry_add(context))
		return context;
	free(context);
	return NULL;
}

void sb_context_free(struct sb_context *context)
{
	sb_registry_remove(context);
	free(context);
}

/* As in libmlx5.so.1 and librxe-rdmav34.so. */
bool sb_context_driver_is(const struct sb_context *context, const char *name)
{
	const char *file = basename(context->provider);
	size_t len = strlen(name);

	return !strncmp(file, "lib", 3) && !strncmp(file + 3, name, len) &&
	       (file[3 + len] == '.' || file[3 + len] == '-');
}
