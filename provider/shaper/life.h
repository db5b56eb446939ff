/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Giving a QP a shaper, and taking it away. */
#ifndef SB_SHAPER_LIFE_H
#define SB_SHAPER_LIFE_H

#include "objects/qp.h"

/* Nothing stands in for these ops unless a QP is to be split. */
extern const union sb_ops sb_shaper_data_path;

/*
 * These two come before and after the QP goes to RTR. If it cannot be split, a line
 * says why, and the first returns false.
 */
bool sb_shaper_prepare(struct sb_qp *qp, const struct ibv_gid_entry *source);
void sb_shaper_connect(struct sb_qp *qp, const struct ibv_gid_entry *source);
/* In place of the provider's destroy_qp(). The shaper stays, for the next call. */
int sb_shaper_destroy_qp(struct sb_shaper *shaper);
void sb_shaper_destroy(struct sb_shaper *shaper);

#endif
