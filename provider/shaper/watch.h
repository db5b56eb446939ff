/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Watching the application poll its CQs. */
#ifndef SB_SHAPER_WATCH_H
#define SB_SHAPER_WATCH_H

#include "shaper.h"

/* Returns false for lack of memory. */
bool sb_watch_attach(struct sb_cq *cq, struct sb_shaper *shaper);
/* Doing so again leaves a newer QP with the same number alone. */
void sb_watch_detach(struct sb_cq *cq, struct sb_shaper *shaper);

/* Stands in for the provider's op. */
int sb_watch_poll(struct ibv_cq *ibv, int count, struct ibv_wc *wc);

#endif
