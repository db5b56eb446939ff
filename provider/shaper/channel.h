/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The completion channel that a device's lanes share. */
#ifndef SB_SHAPER_CHANNEL_H
#define SB_SHAPER_CHANNEL_H

#include "base/engine.h"
#include "objects/context.h"

/* Returns an armed CQ whose events run @task, or NULL with errno set. */
struct ibv_cq *sb_channel_create_cq(struct sb_context *context, int entries,
				    struct sb_task *task);
void sb_channel_close(struct sb_context *context);

#endif
