/* SPDX-License-Identifier: GPL-2.0 */
/* How the core is called: one event in, a list of things to do out. */
#ifndef SB_CORE_STEP_H
#define SB_CORE_STEP_H

#include <seqbalance/wire.h>

#include "paths.h"

#define SB_HOLD_RTTS 8
#define SB_HOLD_UNTIMED_NS (20 * SB_MS)
#define SB_HOLD_MAX_NS (250 * SB_MS)

/* The settings in force for one QP. `pin` is its application's, or 0. */
struct sb_config {
	u32 cnp_interval_us;
	u32 seed;
	u32 rate_cap_mbit;
	u32 process_cap_mbit;
	u16 port_min;
	u16 port_max;
	u16 pin;
	u8 mode;
	u8 cnp_dscp;
	u8 congestion_control;
	u8 eagerness;
	u8 class;
	u8 app_policy;
	bool pinned_by_admin;
	bool unloading;
};

static inline bool sb_config_capped(const struct sb_config *config)
{
	return config->rate_cap_mbit || config->process_cap_mbit;
}

enum sb_outcome {
	SB_MOVE_SUPPRESSED = 1 << 0,
	SB_MOVE_OBSERVED = 1 << 1,
	SB_HOLD_EXPIRED = 1 << 2,
	SB_HOLD_OVERFLOWED = 1 << 3,
	/* The packet just admitted opens a retransmission: keep a copy. */
	SB_KEEP_COPY = 1 << 4,
	SB_DROP_COPY = 1 << 5,
	/* Send that copy again, from the stream's present port. */
	SB_SEND_COPY = 1 << 6,
	/* A RESET to the same peer shows as no more than this. */
	SB_PSN_JUMPED = 1 << 7,
	/* The held requests lie behind a gap, and rxe will send them again. */
	SB_DISCARD_HELD = 1 << 8,
};

/* Whether a request stream's round has ended, and what it met. */
enum sb_round_kind {
	SB_ROUND_NONE,
	SB_ROUND_CALM,
	SB_ROUND_CONGESTED,
};

/* `type` is an enum seqbalance_event_type, `reason` an enum seqbalance_reason. */
struct sb_event {
	u16 old_port;
	u16 port;
	u8 type;
	u8 reason;
	bool responses;
};

enum sb_probe_size {
	SB_SIZE_SMALL,
	/* As the longest packet that the QP has sent or asked for. */
	SB_SIZE_DATA,
	/* As the longest that its path MTU allows. */
	SB_SIZE_TRIAL,
};

/* `flags` are SB_PROBE_*. An `echo_port` of 0 leaves the choice to the glue. */
struct sb_probe_order {
	u16 port;
	u16 echo_port;
	u8 flags;
	u8 size;
};

/* A race for each stream, a round of checks, and a few more. */
#define SB_STEP_PROBES 24

/* More than both streams of a QP can do in one step. */
#define SB_STEP_EVENTS 8

/**
 * struct sb_step - the surroundings of one event, and what it calls for
 * @now: monotonic time in nanoseconds
 * @config: the QP's settings
 * @paths: what is known of the QP's address pair
 * @lanes_clock: for a cap that the QP shares with its lanes, or NULL
 * @process_clock: for one that it shares with its process's QPs, or NULL
 * @host_queue: packets waiting in this host's own transmit queue
 * @timeout_ns: the QP's retransmission timeout, or 0 until it is paired
 * @mtu: its path MTU, likewise
 * @cpu_saturated: the kernel's work has left this CPU no idle time of late
 * @round: out, enum sb_round_kind
 * @outcomes: out, a set of enum sb_outcome
 * @event_count: out, how many of @events have happened
 * @events: out, moves and the like
 * @probe_count: out, how many of @probes to send
 * @probes: out, probes to send
 */
struct sb_step {
	u64 now;
	const struct sb_config *config;
	struct sb_paths *paths;
	u64 *lanes_clock;
	u64 *process_clock;
	u32 host_queue;
	u32 timeout_ns;
	u16 mtu;
	bool cpu_saturated;

	u8 round;
	u32 outcomes;
	u16 event_count;
	struct sb_event events[SB_STEP_EVENTS];
	u16 probe_count;
	struct sb_probe_order probes[SB_STEP_PROBES];
};

static inline bool sb_step_balancing(const struct sb_step *step)
{
	return step->config->mode == SEQBALANCE_MODE_BALANCE;
}

static inline bool sb_step_stays(const struct sb_step *step)
{
	return step->config->eagerness == SEQBALANCE_EAGERNESS_NEVER;
}

static inline bool sb_step_urgent(const struct sb_step *step)
{
	return step->config->class == SEQBALANCE_CLASS_LATENCY;
}

static inline bool sb_event_is_move(const struct sb_event *event)
{
	return event->type <= SEQBALANCE_EVENT_TYPE_MOVED_FORCED;
}

static inline void sb_step_event(struct sb_step *step, struct sb_event event)
{
	if (step->event_count < SB_STEP_EVENTS)
		step->events[step->event_count++] = event;
}

static inline void sb_step_send(struct sb_step *step,
				struct sb_probe_order order)
{
	if (step->probe_count < SB_STEP_PROBES)
		step->probes[step->probe_count++] = order;
}

/* How long an answer may take before it is late. */
static inline u64 sb_hold_patience_ns(u32 rtt_ns)
{
	return rtt_ns ? (u64)SB_HOLD_RTTS * rtt_ns : SB_HOLD_UNTIMED_NS;
}

/*
 * How long we hold with no answer at all. rxe's timer must not run out first.
 * When we unload, a stream goes home drained or not, so its drain may take as
 * long as its path needs.
 */
static inline u32 sb_step_longest_hold_ns(const struct sb_step *step,
					  u32 rtt_ns)
{
	u64 longest_ns = step->config->unloading ?
				 sb_max(2ULL * rtt_ns, SB_HOLD_MAX_NS) :
				 SB_HOLD_MAX_NS;

	return step->timeout_ns ? sb_min(step->timeout_ns / 2, longest_ns) :
				  SB_HOLD_MAX_NS;
}

#endif
