/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_FENCE_H
#define SB_CORE_FENCE_H

#include "steering.h"

/* rxe never throttles a READ's responses, so this cap does bind. */
#define SB_RESPONSES_MAX_HELD 1024

/**
 * struct sb_fence - which of a QP's responses may leave, and by which port
 * @steering: the port
 * @moves: counts its moves, so that word of an earlier port is known as such
 * @failures: fences in a row whose echo did not come in time
 * @rtt_ns: how long the last one took, or 0
 * @patience_ns: how long the newest may take
 * @since: when that left
 */
struct sb_fence {
	struct sb_steering steering;
	u8 moves;
	u8 failures;
	u32 rtt_ns;
	u32 patience_ns;
	u64 since;
};

/* When the hold ends at the latest, or 0 if nothing is to be held. */
static inline u64 sb_fence_deadline(const struct sb_fence *fence)
{
	return fence->steering.draining ? fence->since + fence->patience_ns : 0;
}

void sb_fence_move(struct sb_fence *fence, struct sb_step *step);
void sb_fence_give_up(struct sb_fence *fence, struct sb_step *step);
void sb_fence_expire(struct sb_fence *fence, struct sb_step *step);
void sb_fence_echo(struct sb_fence *fence, const struct sb_echo *echo,
		   struct sb_step *step);
void sb_fence_escape(struct sb_fence *fence, u16 port, struct sb_step *step);

#endif
