/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_STATS_H
#define SB_STATS_H

#include <linux/percpu.h>

/* docs/configuration.md says what each one means. */
#define SB_COUNTERS(X)                \
	X(moves_idle)                 \
	X(moves_drained)              \
	X(moves_forced)               \
	X(moves_for_cnp)              \
	X(moves_for_delay)            \
	X(moves_for_manual)           \
	X(moves_for_restore)          \
	X(moves_for_dead_path)        \
	X(moves_aborted)              \
	X(moves_suppressed)           \
	X(moves_observed)             \
	X(holds_expired)              \
	X(holds_overflowed)           \
	X(probes_sent)                \
	X(echoes_sent)                \
	X(echoes_received)            \
	X(np_ecn_marked_roce_packets) \
	X(np_cnp_sent)                \
	X(rp_cnp_handled)             \
	X(rp_cnp_ignored)             \
	X(control_rejected)           \
	X(control_send_errors)        \
	X(bypassed_packets)           \
	X(control_bytes)              \
	X(stragglers_dropped)         \
	X(icmp_too_big)               \
	X(held_discarded)             \
	X(tx_bytes)                   \
	X(retransmissions)            \
	X(busy_us)                    \
	X(congested_us)               \
	X(held_us)                    \
	X(rtt_sum_us)                 \
	X(rtt_samples)

struct sb_stats {
#define SB_STATS_FIELD(name) u64 name;
	SB_COUNTERS(SB_STATS_FIELD)
};

#define SB_COUNTER_COUNT (sizeof(struct sb_stats) / sizeof(u64))

DECLARE_PER_CPU(struct sb_stats, sb_stats);
extern const char *const sb_counter_names[SB_COUNTER_COUNT];

/* Count for the module, and for `device` unless that is NULL. */
#define sb_count_many(device, name, amount)                         \
	do {                                                        \
		const struct sb_device *counted = (device);         \
		this_cpu_add(sb_stats.name, amount);                \
		if (counted)                                        \
			this_cpu_add(counted->stats->name, amount); \
	} while (0)
#define sb_count(device, name) sb_count_many(device, name, 1)

u64 sb_stats_sum(const struct sb_stats __percpu *stats, size_t index);
int sb_stats_init(void);
void sb_stats_exit(void);

#endif
