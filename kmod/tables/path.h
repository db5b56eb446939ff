/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_PATH_H
#define SB_PATH_H

#include "tables/peer.h"

/* A port as people see it. Queue and distance mean nothing without `probed_at`. */
struct sb_path_view {
	u64 probed_at;
	u32 queue_ns;
	u32 distance_ns;
	u32 marks;
	u16 port;
	u8 state;
};

void sb_path_note_echo(struct sb_peer *peer, const struct sb_echo *echo,
		       u32 delay);
void sb_path_note_cnp(struct sb_peer *peer, u16 port);
void sb_path_note_dead(struct sb_peer *peer, u16 port);
struct sb_path_view sb_path_view(const struct sb_peer *peer, u16 port);
enum seqbalance_feedback sb_path_feedback(const struct sb_paths *paths);

#endif
