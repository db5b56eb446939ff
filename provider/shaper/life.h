/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A shaper follows its QP from state to state. */
#ifndef SB_SHAPER_LIFE_H
#define SB_SHAPER_LIFE_H

#include "qp.h"

/* The QP has just gone to RTR. If it cannot be split, a line says why. */
void sb_shaper_connect(struct sb_qp *qp, const struct ibv_gid_entry *source);
/* In place of the provider's modify_qp(). */
int sb_shaper_modify(struct sb_shaper *shaper, struct ibv_qp_attr *attr,
		     int mask);
/* In place of its destroy_qp(). The shaper stays, for the next call. */
int sb_shaper_destroy_qp(struct sb_shaper *shaper);
void sb_shaper_destroy(struct sb_shaper *shaper);

/* The application has found the QP in ERR. */
void sb_shaper_found_failed(struct sb_shaper *shaper);
void sb_shaper_stats(struct sb_shaper *shaper,
		     struct seqbalancedv_qp_stats *stats);

#endif
