/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A shaper follows its QP from state to state. */
#ifndef SB_SHAPER_STATES_H
#define SB_SHAPER_STATES_H

#include "shaper.h"

/* In place of the provider's modify_qp(). */
int sb_shaper_modify(struct sb_shaper *shaper, struct ibv_qp_attr *attr,
		     int mask);
/* Meanwhile, the QP is left alone altogether. */
void sb_shaper_set_dying(struct sb_shaper *shaper, bool dying);

/* The application has found the QP in ERR. */
void sb_shaper_found_failed(struct sb_shaper *shaper);
/* Ends splitting in both directions. What is under way is completed. */
void sb_shaper_renounce(struct sb_shaper *shaper, const char *why);

#endif
