// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "verbs.h"

#include <dlfcn.h>

#define FIND(name) (sb_verbs.name = find(library, #name, &complete))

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
	FIND(ibv_ack_cq_events);
	FIND(ibv_create_comp_channel);
	FIND(ibv_create_cq);
	FIND(ibv_dereg_mr);
	FIND(ibv_destroy_comp_channel);
	FIND(ibv_destroy_cq);
	FIND(ibv_destroy_qp);
	FIND(ibv_get_cq_event);
	FIND(ibv_qp_to_qp_ex);
	FIND(ibv_query_device);
	FIND(ibv_query_ece);
	FIND(ibv_reg_mr_iova2);
	FIND(ibv_set_ece);
	FIND(ibv_wc_status_str);
	FIND(_ibv_query_gid_ex);
	FIND(verbs_set_ops);
	return complete;
}
