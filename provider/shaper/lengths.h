/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The byte_len of a split WRITE with immediate, at its target. Each call needs the lock. */
#ifndef SB_SHAPER_LENGTHS_H
#define SB_SHAPER_LENGTHS_H

#include "shaper.h"

/* For a new connection, once the receives of the last have all been polled. */
void sb_lengths_clear(struct sb_shaper *shaper);

/* Whether the peer has room for the length of @request. */
bool sb_lengths_can_send(struct sb_shaper *shaper,
			 const struct sb_request *request);
/* The WRITE that takes it there. */
struct ibv_send_wr sb_lengths_request(struct sb_shaper *shaper,
				      const struct sb_request *request,
				      struct ibv_sge *sge);

/* For every completion of a WRITE with immediate, in order. */
void sb_lengths_restore(struct sb_shaper *shaper, struct ibv_wc *wc);

#endif
