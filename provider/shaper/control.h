/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The control QP, by which two shapers talk once they have met. It takes the path of
 * the application's QP, so it lives as long as that can.
 */
#ifndef SB_SHAPER_CONTROL_H
#define SB_SHAPER_CONTROL_H

#include "shaper.h"

/* These three need `setup_lock` alone. The first two return 0 or an errno. */
int sb_control_create(struct sb_shaper *shaper, struct sb_offer *own);
int sb_control_connect(struct sb_shaper *shaper, const struct sb_offer *own,
		       const struct sb_message *peer);
void sb_control_destroy(struct sb_shaper *shaper);

/* The rest need `lock`. */
void sb_control_say(struct sb_shaper *shaper, enum sb_word_type type,
		    unsigned int lane, uint32_t value, uint32_t psn);
/* Whether there is room for a word that we could do without. */
bool sb_control_is_free(const struct sb_control *control);
/* Has the peer's notice read, as it is now or later. */
void sb_control_fetch(struct sb_shaper *shaper);

/* Takes one of its completions. Returns true if that has brought @word. */
bool sb_control_reap(struct sb_shaper *shaper, const struct ibv_wc *wc,
		     struct sb_word *word);

/* An RDMA request from @own, a part of our mailbox, to @offset in the peer's. */
struct ibv_send_wr sb_mailbox_request(const struct sb_shaper *shaper,
				      enum ibv_wr_opcode opcode,
				      struct ibv_sge *own, size_t offset);

static inline struct ibv_sge sb_mailbox_part(const struct sb_shaper *shaper,
					     const void *part, uint32_t length)
{
	return (struct ibv_sge){ (uintptr_t)part, length,
				 shaper->control.mr->lkey };
}

#endif
