/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* ibv_wr_*() on a split QP. The calls are recorded up to ibv_wr_complete(). */
#ifndef SB_SHAPER_BATCH_H
#define SB_SHAPER_BATCH_H

#include "objects/qp.h"
#include "shaper.h"

/* Whether we know every way in which @qp can post. */
bool sb_batch_understands(const struct sb_qp *qp);
/* Returns false for lack of memory. A QP without these calls gets no batch. */
bool sb_batch_create(struct sb_shaper *shaper);
/* A provider may put its own functions back whenever the QP is modified. */
void sb_batch_wrap(struct sb_shaper *shaper);
void sb_batch_destroy(struct sb_batch *batch);

#endif
