/* SPDX-License-Identifier: GPL-2.0 */
/* How the core is called: one event in, a list of things to do out. */
#ifndef SB_CORE_STEP_H
#define SB_CORE_STEP_H

#include "paths.h"

enum sb_mode {
	SB_MODE_OFF,
	SB_MODE_OBSERVE,
	SB_MODE_BALANCE,
};

/* The settings in force for one QP. */
struct sb_config {
	u32 mode;
	u32 port_min;
	u32 port_max;
	u32 cnp_dscp;
	u32 cnp_interval_us;
	u32 seed;
};

enum sb_reason {
	SB_REASON_NONE,
	SB_REASON_CNP,
	SB_REASON_DELAY,
	SB_REASON_MANUAL,
	SB_REASON_RESTORE,
};

enum sb_outcome {
	SB_MOVED_IDLE = 1 << 0,
	SB_MOVED_DRAINED = 1 << 1,
	SB_MOVE_ABORTED = 1 << 2,
	SB_MOVE_SUPPRESSED = 1 << 3,
	SB_MOVE_OBSERVED = 1 << 4,
	SB_HOLD_EXPIRED = 1 << 5,
	SB_HOLD_OVERFLOWED = 1 << 6,
};

/**
 * struct sb_step - the surroundings of one event, and what it calls for
 * @now: monotonic time in nanoseconds
 * @config: the QP's settings
 * @paths: the congestion table of the QP's address pair
 * @host_queue: packets waiting in this host's own transmit queue
 * @outcomes: out, a set of enum sb_outcome
 * @old_port: out, the port that a move has left
 * @probe_count: out, how many of @probes to send
 * @probes: out, source ports to probe
 */
struct sb_step {
	u64 now;
	const struct sb_config *config;
	struct sb_paths *paths;
	u32 host_queue;

	u32 outcomes;
	u16 old_port;
	u16 probe_count;
	u16 probes[SB_PATHS + 2];
};

static inline bool sb_step_balancing(const struct sb_step *step)
{
	return step->config->mode == SB_MODE_BALANCE;
}

static inline void sb_step_probe(struct sb_step *step, u16 port)
{
	if (step->probe_count < SB_PATHS + 2)
		step->probes[step->probe_count++] = port;
}

#endif
