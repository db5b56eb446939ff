// SPDX-License-Identifier: GPL-2.0
/*
 * Whether a CPU is the limit. No single peer's packet rate shows that when the
 * CPU serves several, so we ask the scheduler.
 */
#include <linux/kernel_stat.h>
#include <linux/tick.h>

#include "base/cpu.h"

/* Several ticks, by which time in user space is counted. */
#define INTERVAL_NS (16 * NSEC_PER_MSEC)
#define MOST_IDLE_SHARE 32

struct sample {
	u64 at;
	u64 idle_us;
	u64 user_ns;
	bool saturated;
};

static DEFINE_PER_CPU(struct sample, samples);

static noinline void take_sample(struct sample *sample, u64 now)
{
	const u64 *times = kcpustat_this_cpu->cpustat;
	u64 user_ns = times[CPUTIME_USER] + times[CPUTIME_NICE];
	u64 idle_us = get_cpu_idle_time_us(smp_processor_id(), NULL);
	u64 interval = now - sample->at;

	/* A kernel that ticks while idle does not know the idle time. */
	if (idle_us == U64_MAX)
		idle_us = 0;
	else
		idle_us += get_cpu_iowait_time_us(smp_processor_id(), NULL);

	/* A program that polls keeps a CPU busy, and yet leaves room for rxe. */
	sample->saturated = idle_us &&
			    (idle_us - sample->idle_us) * NSEC_PER_USEC <
				    interval / MOST_IDLE_SHARE &&
			    user_ns - sample->user_ns <= interval / 2;
	sample->at = now;
	sample->idle_us = idle_us;
	sample->user_ns = user_ns;
}

/* Has the kernel's work kept this CPU busy of late? Call with BH off. */
bool sb_cpu_saturated(u64 now)
{
	struct sample *sample = this_cpu_ptr(&samples);

	if (unlikely(now - sample->at >= INTERVAL_NS))
		take_sample(sample, now);
	return sample->saturated;
}
