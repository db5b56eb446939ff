/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Connecting the control QP with the peer's shim, over UDP. Each call needs `setup_lock`. */
#ifndef SB_SHAPER_MEETING_H
#define SB_SHAPER_MEETING_H

#include "shaper.h"

bool sb_meeting_begin(struct sb_shaper *shaper,
		      const struct ibv_gid_entry *source, struct cause *cause);
/* Takes what has come, and repeats what is due. */
void sb_meeting_continue(struct sb_shaper *shaper);
void sb_meeting_end(struct sb_shaper *shaper);

#endif
