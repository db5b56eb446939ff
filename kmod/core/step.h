/* SPDX-License-Identifier: GPL-2.0 */
/* How the core is called: one event in, a list of things to do out. */
#ifndef SB_CORE_STEP_H
#define SB_CORE_STEP_H

#include "paths.h"

/* The settings in force for one QP. */
struct sb_config {
	u32 mode;
	u32 port_min;
	u32 port_max;
	u32 cnp_dscp;
	u32 cnp_interval_us;
	u32 seed;
};

enum sb_outcome {
	SB_MOVE_SUPPRESSED = 1 << 0,
	SB_MOVE_OBSERVED = 1 << 1,
	SB_HOLD_EXPIRED = 1 << 2,
	SB_HOLD_OVERFLOWED = 1 << 3,
};

/* `type` is an enum seqbalance_event_type, `reason` an enum seqbalance_reason. */
struct sb_event {
	u16 old_port;
	u16 port;
	u8 type;
	u8 reason;
};

/* More than both streams of a QP can do in one step. */
#define SB_STEP_EVENTS 8

/**
 * struct sb_step - the surroundings of one event, and what it calls for
 * @now: monotonic time in nanoseconds
 * @config: the QP's settings
 * @paths: the congestion table of the QP's address pair
 * @host_queue: packets waiting in this host's own transmit queue
 * @outcomes: out, a set of enum sb_outcome
 * @event_count: out, how many of @events have happened
 * @events: out, moves and the like
 * @probe_count: out, how many of @probes to send
 * @probes: out, source ports to probe
 */
struct sb_step {
	u64 now;
	const struct sb_config *config;
	struct sb_paths *paths;
	u32 host_queue;

	u32 outcomes;
	u16 event_count;
	struct sb_event events[SB_STEP_EVENTS];
	u16 probe_count;
	u16 probes[SB_PATHS + 2];
};

static inline bool sb_step_balancing(const struct sb_step *step)
{
	return step->config->mode == SEQBALANCE_MODE_BALANCE;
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

static inline void sb_step_probe(struct sb_step *step, u16 port)
{
	if (step->probe_count < SB_PATHS + 2)
		step->probes[step->probe_count++] = port;
}

#endif
