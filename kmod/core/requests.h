/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_REQUESTS_H
#define SB_CORE_REQUESTS_H

#include "escape.h"
#include "lap.h"
#include "pacer.h"
#include "reads.h"
#include "steering.h"
#include "stragglers.h"
#include "window.h"

/* rxe stops by itself at 65, so this cap binds only if that ever changes. */
#define SB_REQUESTS_MAX_HELD 96

/**
 * struct sb_requests - the request stream of one QP
 * @order: what is on the wire
 * @quick: packets that may follow without a closer look
 * @offered: PSN of the newest packet that rxe has handed over
 * @offered_read_bytes: what that packet asks for, if it is a READ
 * @message_end: about the last PSN of the long message under way, or a past one
 * @answer_port: source port of the newest response
 * @unasked: packets sent, or allowed by @quick, since the last AckReq
 * @open: holding cannot help at present, so every packet goes
 * @nudge: one packet goes regardless, to draw an answer
 * @marked: a CNP has come in this round
 * @raced: there has been a race for the next packet
 * @races: it drains for a race when it is slow
 * @was_busy: it has had to drain for the move or race under way
 * @recovering: not all up to @lost_psn has been answered yet
 * @deadline: when the hold ends at the latest; 0 if there is no hold
 * @patience_ns: how far ahead @deadline was set
 * @silent_ns: time spent holding since the last answer
 * @held_since: when @held_psn began to wait, or 0
 * @held_psn: a held packet, whose age bounds that of all ahead of it
 * @lost_psn: the last PSN sent when we learnt of a loss that rxe may not notice
 * @answered_at: when the last response came, or 0
 * @reads: how READ data arrives
 * @escape: the watch for a dead path
 * @stragglers: what may still come by one
 * @sense: ACK timing
 * @lap: its rate of late
 * @window: limit on packets under way
 * @pacer: limit on their rate
 * @steering: its port
 */
struct sb_requests {
	struct sb_order order;
	u32 quick;
	u32 offered;
	u32 offered_read_bytes;
	u32 message_end;
	u16 answer_port;
	u16 unasked;
	bool open;
	bool nudge;
	bool marked : 1;
	bool raced : 1;
	bool races : 1;
	bool was_busy : 1;
	bool recovering;
	u64 deadline;
	u32 patience_ns;
	u32 silent_ns;
	u64 held_since;
	u32 held_psn;
	u32 lost_psn;
	u64 answered_at;
	struct sb_reads reads;
	struct sb_escape escape;
	struct sb_stragglers stragglers;
	struct sb_sense sense;
	struct sb_lap lap;
	struct sb_window window;
	struct sb_pacer pacer;
	struct sb_steering steering;
};

/*
 * The fast path, for a stream with nothing held: true if the packet may leave
 * from its port as it is. It needs neither the time nor the table.
 */
static inline bool sb_requests_pass(struct sb_requests *stream, u32 psn,
				    bool asks)
{
	if (!stream->quick || asks || psn != stream->order.next)
		return false;

	stream->quick--;
	stream->offered = psn;
	sb_order_sent_next(&stream->order);
	return true;
}

/* The same for a middle packet of READ data: true if rxe may see it. */
static inline bool sb_requests_glimpse(struct sb_requests *stream, u32 psn,
				       u16 from_port)
{
	if (sb_is_straggler(&stream->stragglers, psn, from_port))
		return false;
	sb_reads_glimpse(&stream->reads, psn);
	return true;
}

/* Something has changed that the fast path would not notice. */
static inline void sb_requests_stir(struct sb_requests *stream)
{
	stream->unasked -= stream->quick;
	stream->quick = 0;
}

static inline bool sb_requests_windowed(const struct sb_requests *stream,
					const struct sb_step *step)
{
	return sb_step_balancing(step) && step->config->congestion_control &&
	       sb_window_on(&stream->window);
}

/* After sb_requests_admit() has said no: when to ask again at the latest. */
static inline u64 sb_requests_due(const struct sb_requests *stream)
{
	return stream->deadline ?: stream->pacer.due;
}

static inline bool sb_answer_is_nak(enum sb_answer answer)
{
	return answer == SB_ANSWER_NAK || answer == SB_ANSWER_RNR;
}

void sb_requests_init(struct sb_requests *stream, u16 home_port);
void sb_requests_offer(struct sb_requests *stream,
		       const struct sb_request *request, u32 held,
		       struct sb_step *step);
bool sb_requests_admit(struct sb_requests *stream, struct sb_request *request,
		       struct sb_step *step);
bool sb_requests_answer(struct sb_requests *stream, enum sb_answer answer,
			u32 psn, u16 from_port, struct sb_step *step);
bool sb_requests_cnp(struct sb_requests *stream, u16 port,
		     const struct sb_step *step);
void sb_requests_echo(struct sb_requests *stream, const struct sb_echo *echo,
		      struct sb_step *step);
void sb_requests_order_move(struct sb_requests *stream, u16 port, bool pin,
			    struct sb_step *step);
enum seqbalance_status sb_requests_status(const struct sb_requests *stream,
					  bool paired,
					  const struct sb_step *step);
bool sb_requests_at_home(const struct sb_requests *stream);

#endif
