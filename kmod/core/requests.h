/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_REQUESTS_H
#define SB_CORE_REQUESTS_H

#include "escape/recovery.h"
#include "policy/choose.h"
#include "policy/pacer.h"
#include "policy/sense.h"
#include "policy/window.h"

/* Of a long READ's middle packets, one in this many gets a closer look. */
#define SB_READ_STRIDE 4

/**
 * struct sb_requests - the request stream of one QP
 * @gate: its order, its port and its holds
 * @quick: packets that may follow without a closer look
 * @unasked: packets sent, or allowed by @quick, since the last AckReq
 * @message_end: about the last PSN of the long message under way, or a past one
 * @sensed_port: the port that @sense is about, or 0
 * @answer_port: and the source port of its responses
 * @starting: the next packet ends a pause, and the policy has seen it
 * @not_ready: an RNR NAK has come since the last progress, so nothing need be lost
 * @answered_at: when the last response came, or 0
 * @recovery: the watch for a dead path
 * @sense: the timing of answers
 * @window: limit on packets under way
 * @pacer: limit on their rate
 * @chooser: its own choice of port
 */
struct sb_requests {
	struct sb_gate gate;
	u16 quick;
	u16 unasked;
	u32 message_end;
	u16 sensed_port;
	u16 answer_port;
	bool starting;
	bool not_ready;
	u64 answered_at;
	struct sb_recovery recovery;
	struct sb_sense sense;
	struct sb_window window;
	struct sb_pacer pacer;
	struct sb_chooser chooser;
};

/*
 * The fast path, for a stream with nothing held: true if the packet may leave
 * from its port as it is. It does not need the time.
 */
static inline bool sb_requests_pass(struct sb_requests *stream, u32 psn,
				    bool asks)
{
	if (!stream->quick || asks || psn != stream->gate.order.next)
		return false;

	stream->quick--;
	stream->gate.offered = psn;
	sb_order_sent_next(&stream->gate.order);
	return true;
}

/* The same for a middle packet of READ data: true if rxe may see it. */
static inline bool sb_requests_glimpse(struct sb_requests *stream, u32 psn,
				       u16 from_port)
{
	if (sb_is_straggler(&stream->recovery.stragglers, psn, from_port))
		return false;
	sb_reads_glimpse(&stream->recovery.reads, psn);
	return true;
}

/* Something has changed that the fast path would not notice. */
static inline void sb_requests_leave_fast_path(struct sb_requests *stream)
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
	return sb_gate_due(&stream->gate);
}

/* rxe hands over a packet, with `held` others waiting ahead of it. */
static inline void sb_requests_offer(struct sb_requests *stream,
				     const struct sb_request *request, u32 held,
				     struct sb_step *step)
{
	sb_gate_offer(&stream->gate, request, held, step);
}

/* Call at stream->recovery.escape.check_at, and at sb_requests_due(). */
static inline void sb_requests_tick(struct sb_requests *stream,
				    struct sb_step *step)
{
	if (!stream->not_ready)
		sb_gate_drop_unanswered(&stream->gate, step);
	sb_recovery_tick(&stream->recovery, &stream->gate, step);
}

void sb_requests_init(struct sb_requests *stream, u16 home_port);
bool sb_requests_admit(struct sb_requests *stream, struct sb_request *request,
		       struct sb_step *step);
bool sb_requests_answer(struct sb_requests *stream, enum sb_answer answer,
			u32 psn, u16 from_port, struct sb_step *step);
bool sb_requests_cnp(struct sb_requests *stream, u16 port,
		     const struct sb_step *step);
bool sb_requests_data_marked(struct sb_requests *stream,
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
