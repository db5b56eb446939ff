/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_RECOVERY_H
#define SB_CORE_RECOVERY_H

#include "requests.h"

void sb_recovery_watch(struct sb_requests *stream, const struct sb_step *step);
void sb_recovery_note_loss(struct sb_requests *stream, struct sb_step *step);
bool sb_recovery_admit(struct sb_requests *stream, enum sb_answer answer,
		       u32 psn, u16 from_port, struct sb_step *step);
void sb_recovery_heard(struct sb_requests *stream, const struct sb_step *step);
void sb_recovery_nak(struct sb_requests *stream, enum sb_answer answer,
		     const struct sb_step *step);
void sb_recovery_echo(struct sb_requests *stream, const struct sb_echo *echo,
		      struct sb_step *step);
void sb_recovery_retry(struct sb_requests *stream, struct sb_step *step);
void sb_recovery_tick(struct sb_requests *stream, struct sb_step *step);

#endif
