/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which of the provider's ops we stand in for. */
#ifndef SB_PROVIDER_OPS_H
#define SB_PROVIDER_OPS_H

#include "objects/context.h"

/* Notes the provider's function. Returns ours, or NULL to leave it in place. */
void *sb_ops_wrap(struct sb_context *context, enum sb_op op, void *real);
/* Drops all that we know of a device that is being closed. */
void sb_ops_forget(struct ibv_context *ibv);

#endif
