/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_PHASES_H
#define SB_CORE_PHASES_H

#include "requests.h"

void sb_phases_abort(struct sb_requests *stream, struct sb_step *step);
void sb_phases_open(struct sb_requests *stream, struct sb_step *step);
void sb_phases_move(struct sb_requests *stream, enum seqbalance_event_type how,
		    struct sb_step *step);
void sb_phases_start_move(struct sb_requests *stream, struct sb_step *step);
bool sb_phases_finish_wait(struct sb_requests *stream, struct sb_step *step);
void sb_phases_finish_drain(struct sb_requests *stream, struct sb_step *step);
void sb_phases_steer(struct sb_requests *stream,
		     const struct sb_request *request, struct sb_step *step);
void sb_phases_round(struct sb_requests *stream, struct sb_round *round,
		     struct sb_step *step);
void sb_phases_echo(struct sb_requests *stream, const struct sb_echo *echo,
		    struct sb_step *step);

#endif
