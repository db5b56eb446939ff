/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_STATS_H
#define SB_STATS_H

#include <linux/percpu.h>

#define SB_COUNTERS(X)                \
	X(moves_idle)                 \
	X(moves_drained)              \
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
	X(bypassed_packets)

struct sb_stats {
#define SB_STATS_FIELD(name) u64 name;
	SB_COUNTERS(SB_STATS_FIELD)
};

DECLARE_PER_CPU(struct sb_stats, sb_stats);

#define sb_count(name) this_cpu_inc(sb_stats.name)

int sb_stats_init(void);
void sb_stats_exit(void);

#endif
