/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_READS_H
#define SB_CORE_READS_H

#include "step.h"

/**
 * struct sb_reads - how READ data arrives at its requester
 * @gaps_ns: the last two times per packet within one READ, or 0
 * @elapsed_ns: time spent waiting for @packets
 * @packets: data packets since @packet_ns was last set
 * @packet_ns: time per packet over several READs, or 0
 */
struct sb_reads {
	u32 gaps_ns[2];
	u32 elapsed_ns;
	u32 packets;
	u32 packet_ns;
};

void sb_reads_arrived(struct sb_reads *reads, u32 packets, u32 waited_ns,
		      bool same_read, u32 rtt_ns, struct sb_paths *paths);
bool sb_reads_content(const struct sb_reads *reads,
		      const struct sb_paths *paths);

#endif
