/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_RESPONSES_H
#define SB_CORE_RESPONSES_H

#include "steering.h"

/* rxe never throttles a READ's responses, so this cap does bind. */
#define SB_RESPONSES_MAX_HELD 1024

/**
 * struct sb_responses - the response stream of one QP
 * @steering: its port
 * @since: when the fence left
 * @round_at: when the policy last had a round
 * @patience_ns: how long its echo may take
 * @rtt_ns: round trip of the last probe of its port, or 0
 * @moves: counts its moves, so that word of an earlier port is known as such
 * @restless: packets need a closer look
 * @aimed: the policy has chosen a port, for the next message boundary
 * @carries_data: it has sent READ data, and not only ACKs
 */
struct sb_responses {
	struct sb_steering steering;
	u64 since;
	u64 round_at;
	u32 patience_ns;
	u32 rtt_ns;
	u8 moves;
	bool restless;
	bool aimed;
	bool carries_data;
};

/* A response's length, whether it is READ data, and whether it opens a message. */
struct sb_response {
	u32 bytes;
	bool is_data;
	bool at_boundary;
};

/* The fast path, as sb_requests_pass(). */
static inline bool sb_responses_pass(struct sb_responses *stream,
				     struct sb_response response)
{
	if (stream->restless)
		return false;
	stream->carries_data |= response.is_data;
	return true;
}

/* When the hold ends at the latest, or 0 if nothing is to be held. */
static inline u64 sb_responses_deadline(const struct sb_responses *stream)
{
	return stream->steering.phase == SB_PHASE_STEADY ?
		       0 :
		       stream->since + stream->patience_ns;
}

/* Something has changed that the fast path would not notice. */
static inline void sb_responses_stir(struct sb_responses *stream)
{
	stream->restless = true;
}

static inline bool sb_responses_movable(const struct sb_responses *stream,
					const struct sb_step *step)
{
	return sb_step_balancing(step) && !stream->steering.pinned_port;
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
