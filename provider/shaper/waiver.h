/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Where RC's order has been waived. Each call needs the lock. */
#ifndef SB_SHAPER_WAIVER_H
#define SB_SHAPER_WAIVER_H

#include "shaper.h"

/* For a READ or a WRITE, as far as we have heard. */
bool sb_waiver_covers(const struct sb_shaper *shaper,
		      const struct ibv_send_wr *wr);
/* Whether it does, and that is certain. */
bool sb_waiver_holds(const struct sb_shaper *shaper,
		     const struct sb_request *request);
/* What may overtake @wr, if it is covered itself. */
unsigned int sb_waiver_passing(const struct sb_shaper *shaper,
			       const struct ibv_send_wr *wr);

/* Finds out about the memory of a READ or a WRITE, for it or for later ones. */
void sb_waiver_inquire(struct sb_shaper *shaper, const struct ibv_send_wr *wr);
void sb_waiver_answer(struct sb_shaper *shaper, uint32_t rkey);

#endif
