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

/* What decides a packet's fate in the fabric. */
struct sb_path_key {
	u16 port;
	bool padded;
	u8 tos;
};

void sb_path_note_echo(struct sb_peer *peer, const struct sb_echo *echo,
		       u32 delay);
void sb_path_note_cnp(struct sb_peer *peer, u16 port);
void sb_path_note_narrow(struct sb_peer *peer, u16 port);
void sb_path_note_fault(struct sb_peer *peer, u8 fault, struct sb_path_key key);
void sb_path_note_passed(struct sb_peer *peer, u16 port, u64 sent_at);
void sb_path_forget_verdicts(struct sb_peer *peer);
struct sb_path_key sb_path_to_recheck(struct sb_peer *peer, size_t slot);
struct sb_path_view sb_path_view(const struct sb_peer *peer, u16 port);
enum seqbalance_feedback sb_path_feedback(const struct sb_paths *paths);

#endif
