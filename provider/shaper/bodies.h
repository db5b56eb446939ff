/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which of the backlog's requests go on lanes, and when. Each call needs the lock. */
#ifndef SB_SHAPER_BODIES_H
#define SB_SHAPER_BODIES_H

#include "shaper.h"

/* Whether lanes might carry @wr. */
bool sb_bodies_is_large(const struct sb_shaper *shaper,
			const struct ibv_send_wr *wr);
/* What may overtake it. */
unsigned int sb_bodies_passing(const struct sb_shaper *shaper,
			       const struct sb_request *request);
/* Issues chunks, or cuts bodies short, as far as that needs no waiting. */
void sb_bodies_issue(struct sb_shaper *shaper);
/* What has not been issued joins the tail. */
void sb_bodies_cut(struct sb_shaper *shaper, struct sb_request *request);

#endif
