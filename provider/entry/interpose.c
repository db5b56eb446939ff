// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The one point at which the shim enters libibverbs, and the only user of its
 * private ABI.
 *
 * Every provider calls verbs_set_ops() as it opens a device. Preloaded, our
 * function of that name is the one that it finds. Loaded any other way, we
 * redirect its import. Either way the provider stays in charge of the device,
 * so its own direct verbs keep working.
 */
#include <dlfcn.h>

#include "base/say.h"
#include "imports.h"
#include "ops.h"
#include "policy/policy.h"
#include "shaper/report.h"
#include "slots.h"

#define SET_OPS "verbs_set_ops"

static pthread_once_t verbs_once = PTHREAD_ONCE_INIT;
static pthread_once_t slots_once = PTHREAD_ONCE_INIT;
static __thread const void *example_context;
static struct sb_slots slots;
static bool verbs_complete, understood, preloaded;

static void load_verbs(void)
{
	verbs_complete = sb_verbs_load();
}

static void learn_slots(void)
{
	understood =
		verbs_complete &&
		sb_slots_learn(&slots, sb_verbs.verbs_set_ops, example_context);
	if (!understood)
		sb_policy_say_unapplied(sb_policy_default()->comp_mask,
					"this rdma-core is not understood");
}

static void wrap(void *verbs_context, struct ibv_context *ibv,
		 void *const *table)
{
	struct sb_context *context =
		sb_context_adopt(ibv, sb_policy_default()->split);
	void *wrappers[SB_MAX_SLOTS] = {};

	if (!context)
		return;
	sb_report_device_opened();
	for (int op = 0; op < SB_OP_COUNT; op++) {
		int slot = slots.of[op];

		if (slot >= 0 && (table[slot] || op == SB_OP_ASYNC_EVENT))
			wrappers[slot] = sb_ops_wrap(context, op, table[slot]);
	}
	sb_verbs.verbs_set_ops(verbs_context, wrappers);
}

static void set_ops(void *verbs_context, void *const *table)
{
	struct ibv_context *ibv = NULL;
	bool opening = false;

	pthread_once(&verbs_once, load_verbs);
	example_context = verbs_context;
	pthread_once(&slots_once, learn_slots);
	if (understood) {
		ibv = (void *)((char *)verbs_context + slots.context_offset);
		opening = !ibv->ops.post_send;
	}
	/* Without it, the device would have no ops at all. */
	if (sb_verbs.verbs_set_ops)
		sb_verbs.verbs_set_ops(verbs_context, table);

	/* libibverbs calls first, when it has loaded all its providers. */
	if (opening && !preloaded)
		sb_imports_redirect(SET_OPS, set_ops, SB_VERBS_SONAME);
	if (opening)
		sb_ops_forget(ibv);
	else if (understood)
		wrap(verbs_context, ibv, table);
}

/* It has no version, and so matches whichever a provider asks for. */
extern sb_set_ops verbs_set_ops
	__attribute__((alias("set_ops"), visibility("default")));

__attribute__((constructor)) static void enter(void)
{
	void *program = dlopen(NULL, RTLD_LAZY), *library;

	/* RTLD_DEFAULT would search this library too, however it was loaded. */
	preloaded = dlsym(program, SET_OPS) == set_ops;
	dlclose(program);
	library = preloaded ? NULL :
			      dlopen(SB_VERBS_SONAME, RTLD_LAZY | RTLD_NOLOAD);
	if (!library)
		return;
	if (!sb_imports_redirect(SET_OPS, set_ops, SB_VERBS_SONAME) &&
	    sb_policy_default()->comp_mask)
		sb_say("this libibverbs may load its providers past us; use 'seqbalance run'");
	dlclose(library);
}
