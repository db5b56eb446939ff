// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Whether the shim gets into this host's libibverbs, for every device. */
#include <dlfcn.h>
#include <infiniband/seqbalancedv.h>

#include "check.h"

/* The rest of the command works without libibverbs, so it is not linked in. */
#define CALL(library, name) ((typeof(name) *)dlsym(library, #name))

#define FIX_INSTALL "install libseqbalance1 and ibverbs-providers"

static void check_device(struct findings *findings, void *shim, void *verbs,
			 struct ibv_device *device)
{
	struct ibv_context *context = CALL(verbs, ibv_open_device)(device);

	if (!context) {
		report(findings, CHECK_WARN,
		       "check the modes of /dev/infiniband/uverbs*",
		       "cannot open %s to try the shim: %m", device->name);
		return;
	}
	if (CALL(shim, seqbalancedv_is_supported)(context))
		report(findings, CHECK_OK, NULL, "the shim works on %s",
		       device->name);
	else
		report(findings, CHECK_WARN, "upgrade SeqBalance",
		       "the shim does not understand this rdma-core, so programs on %s get no policy",
		       device->name);
	CALL(verbs, ibv_close_device)(context);
}

static void check_all_devices(struct findings *findings, void *shim,
			      void *verbs)
{
	struct ibv_device **devices = CALL(verbs, ibv_get_device_list)(NULL);

	if (!devices || !*devices)
		report(findings, CHECK_WARN,
		       "add an RDMA device, and install ibverbs-providers",
		       "libibverbs finds no device to try the shim on");
	for (size_t i = 0; devices && devices[i]; i++)
		check_device(findings, shim, verbs, devices[i]);
	if (devices)
		CALL(verbs, ibv_free_device_list)(devices);
}

void check_shim(struct findings *findings)
{
	struct cause cause;
	char *path = find_shim(&cause);
	void *verbs = path ? dlopen("libibverbs.so.1", RTLD_NOW) : NULL;
	void *shim = verbs ? dlopen(path, RTLD_NOW) : NULL;

	findings->topic = "shim";
	if (shim)
		check_all_devices(findings, shim, verbs);
	else
		report(findings, CHECK_WARN, FIX_INSTALL, "%s",
		       path ? dlerror() : cause.text);
	free(path);
}
