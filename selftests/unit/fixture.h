/* SPDX-License-Identifier: GPL-2.0 */
/* The surroundings of a paired QP with default settings, whose peer echoes. */
#ifndef FIXTURE_H
#define FIXTURE_H

#include "step.h"
#include "unit.h"

#define OWN_PORT 50000
#define MTU 4096

static struct sb_config config;
static struct sb_paths paths;
static struct sb_step step;

static inline void fresh_step(void)
{
	config = (struct sb_config){ .mode = SEQBALANCE_MODE_BALANCE,
				     .congestion_control = true,
				     .port_min = 49152,
				     .port_max = 65535 };
	step = (struct sb_step){ .now = 1000ULL * SB_MS,
				 .config = &config,
				 .paths = &paths,
				 .timeout_ns = SB_LONGEST_NS,
				 .mtu = MTU };
	sb_paths_init(&paths, 7);
	paths.echoed_at = step.now;
}

/* The echo to the step's nth probe, were that sent now. */
static inline struct sb_echo echo_to(u32 nth)
{
	const struct sb_probe_order *probe = &step.probes[nth];

	assert_true(nth < step.probe_count);
	return (struct sb_echo){ .sent_at = step.now,
				 .port = probe->port,
				 .mtu = probe->size == SB_SIZE_TRIAL ?
						step.mtu :
						0,
				 .flags = probe->flags };
}

#endif
