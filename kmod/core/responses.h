/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_RESPONSES_H
#define SB_CORE_RESPONSES_H

#include "order/fence.h"
#include "policy/choose.h"

/**
 * struct sb_responses - the response stream of one QP
 * @fence: its order, its port and its holds
 * @chooser: its own choice of port
 * @round_at: when the chooser last had a round
 * @sent: packets of READ data since then
 * @last_psn: that of the newest
 * @rtt_ns: round trip of the last probe of its port, or 0
 * @chosen_port: where the chooser would go at the next message, or 0
 * @attentive: each message gets a closer look
 * @carries_data: it has sent READ data, and not only ACKs
 */
struct sb_responses {
	struct sb_fence fence;
	struct sb_chooser chooser;
	u64 round_at;
	u32 sent;
	u32 last_psn;
	u32 rtt_ns;
	u16 chosen_port;
	bool attentive;
	bool carries_data;
};

static inline bool sb_responses_repeat(const struct sb_responses *stream,
				       struct sb_response response)
{
	return response.is_data && stream->carries_data &&
	       sb_psn_diff(response.psn, stream->last_psn) <= 0;
}

static inline void sb_responses_sent(struct sb_responses *stream,
				     struct sb_response response)
{
	if (!response.is_data)
		return;
	stream->carries_data = true;
	stream->last_psn = response.psn;
	stream->sent++;
}

/* The fast path, as sb_requests_pass(). */
static inline bool sb_responses_pass(struct sb_responses *stream,
				     struct sb_response response)
{
	if (stream->fence.steering.draining ||
	    (response.at_boundary &&
	     (stream->attentive || sb_responses_repeat(stream, response))))
		return false;
	sb_responses_sent(stream, response);
	return true;
}

/* Something has changed that the fast path would not notice. */
static inline void sb_responses_leave_fast_path(struct sb_responses *stream)
{
	stream->attentive = true;
}

static inline bool sb_responses_movable(const struct sb_responses *stream,
					const struct sb_step *step)
{
	return sb_step_balancing(step) && !stream->fence.steering.pinned_port;
}

void sb_responses_init(struct sb_responses *stream, u16 home_port);
void sb_responses_overflow(struct sb_responses *stream, struct sb_step *step);
bool sb_responses_admit(struct sb_responses *stream,
			struct sb_response response, struct sb_step *step);
void sb_responses_go_home(struct sb_responses *stream, struct sb_step *step);
bool sb_responses_cnp(struct sb_responses *stream, u16 port,
		      struct sb_step *step);
void sb_responses_echo(struct sb_responses *stream, const struct sb_echo *echo,
		       struct sb_step *step);
void sb_responses_order_move(struct sb_responses *stream, u16 port, bool pin,
			     struct sb_step *step);
u16 sb_responses_check_port(const struct sb_responses *stream, u16 wanted,
			    u8 flags, const struct sb_step *step);
void sb_responses_escape(struct sb_responses *stream, u16 port,
			 struct sb_step *step);
bool sb_responses_at_home(const struct sb_responses *stream);

#endif
