/* SPDX-License-Identifier: GPL-2.0 */
/* A stream, its peer's table, and a fabric that answers their probes. */
#ifndef FABRIC_H
#define FABRIC_H

#include "policy.h"
#include "unit.h"

#define OWN_PORT 1000
#define RTT_NS (4 * SB_MS)
/* Makes delays straddle the point where 32 bits wrap. */
#define CLOCK_OFFSET (0U - 3 * SB_MS)

static struct sb_config config;
static struct sb_paths paths;
static struct sb_policy policy;
static struct sb_step step;

static inline int fresh_table(void **state __attribute__((unused)))
{
	config = (struct sb_config){ .mode = SEQBALANCE_MODE_BALANCE,
				     .port_min = 49152,
				     .port_max = 65535 };
	sb_paths_init(&paths, 7);
	policy = (struct sb_policy){ .own.port = OWN_PORT };
	step = (struct sb_step){ .now = 1000ULL * SB_MS,
				 .config = &config,
				 .paths = &paths };
	return 0;
}

/* Answer the step's probes, from a fabric that hashes ports modulo 4. */
static inline void echo_all(const u32 delay_ms[4])
{
	u32 i;

	for (i = 0; i < step.probe_count; i++) {
		struct sb_echo echo = {
			/* Each probe is stamped as it leaves. */
			.sent_at = step.now + 5ULL * SB_US * i,
			.delay = CLOCK_OFFSET +
				 delay_ms[step.probes[i].port % 4] * SB_MS,
			.port = step.probes[i].port,
		};

		sb_paths_echo(&paths, &echo, step.now);
		if (echo.port == policy.own.port)
			sb_path_sample(&policy.own, &echo);
	}
	step.probe_count = 0;
	step.now += RTT_NS;
}

static inline void survey(const u32 delay_ms[4])
{
	assert_true(sb_paths_survey(&step, OWN_PORT, RTT_NS, SB_ENDLESS));
	echo_all(delay_ms);
}

static inline void probe_twice(const u32 delay_ms[4])
{
	survey(delay_ms);
	survey(delay_ms);
}

#define CASE(name) cmocka_unit_test_setup(name, fresh_table)

#endif
