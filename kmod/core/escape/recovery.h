/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_RECOVERY_H
#define SB_CORE_RECOVERY_H

#include "../order/gate.h"
#include "escape.h"
#include "reads.h"
#include "stragglers.h"

/**
 * struct sb_recovery - what a request stream knows of its losses
 * @escape: the watch for a dead path
 * @stragglers: what may still come by one
 * @reads: how far READ data has come
 * @lost_psn: the last PSN sent when we learnt of a loss that rxe may not notice
 * @recovering: not all up to @lost_psn has been answered yet
 */
struct sb_recovery {
	struct sb_escape escape;
	struct sb_stragglers stragglers;
	struct sb_reads reads;
	u32 lost_psn;
	bool recovering;
};

void sb_recovery_watch(struct sb_recovery *recovery, const struct sb_gate *gate,
		       const struct sb_step *step);
bool sb_recovery_admit(struct sb_recovery *recovery, struct sb_gate *gate,
		       enum sb_answer answer, u32 psn, u16 from_port,
		       struct sb_step *step);
u32 sb_recovery_answer(struct sb_recovery *recovery, struct sb_gate *gate,
		       enum sb_answer answer, u32 psn, struct sb_step *step);
void sb_recovery_echo(struct sb_recovery *recovery, struct sb_gate *gate,
		      const struct sb_echo *echo, struct sb_step *step);
void sb_recovery_retry(struct sb_recovery *recovery, struct sb_gate *gate,
		       const struct sb_request *request, struct sb_step *step);
void sb_recovery_tick(struct sb_recovery *recovery, const struct sb_gate *gate,
		      struct sb_step *step);

#endif
