/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CONFIG_H
#define SB_CONFIG_H

#include "core/step.h"

/* Changes with any setting, so that a QP can tell when its copy is stale. */
extern u32 sb_config_generation;

u32 sb_config_get(struct sb_config *config);
void sb_config_unloading(void);

#endif
