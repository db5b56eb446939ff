/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Acting on completions and failures, the lanes' and the application's. */
#ifndef SB_SHAPER_PROGRESS_H
#define SB_SHAPER_PROGRESS_H

#include "shaper.h"

/* A shaper's tasks. */
void sb_progress_traffic(struct sb_task *task);
void sb_progress_setup(struct sb_task *task);
/* For a completion of the application's QP, which this may correct. */
void sb_progress_observe(struct sb_shaper *shaper, struct ibv_wc *wc);

/* These two need `setup_lock`. The first is for a QP that has failed or been reset. */
void sb_progress_stop(struct sb_shaper *shaper);
void sb_progress_check_state(struct sb_shaper *shaper);

#endif
