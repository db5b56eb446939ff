/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CORE_PICK_H
#define SB_CORE_PICK_H

#include "step.h"

/**
 * struct sb_wish - what a stream wants of a new port
 * @own: the port that it has
 * @queue_ns: the queue that it sees there
 * @margin_ns: differences below this are noise
 * @rtt_ns: its round-trip time, the unit in which entries age
 * @latency: distance counts in full, because the message is short
 */
struct sb_wish {
	const struct sb_path *own;
	u32 queue_ns;
	u32 margin_ns;
	u32 rtt_ns;
	bool latency;
};

bool sb_path_fresh(const struct sb_path *path, u64 now, u32 rtt_ns);
struct sb_path *sb_pick_best(struct sb_step *step, const struct sb_wish *wish);
bool sb_pick_all_alike(const struct sb_paths *paths,
		       const struct sb_wish *wish);
void sb_pick_claim(struct sb_step *step, const struct sb_path *path,
		   u32 margin_ns);

#endif
