/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Each exits with a message if a promise is broken. */
#ifndef MIX_CASES_H
#define MIX_CASES_H

#define CASE(name) void case_##name(const char *unused __attribute__((unused)))

/*
 * Takes FIRST-LAST[,COMMAND]. Runs each seed's plan unsplit and split, and compares. The
 * command is to "break SEED" and "repair SEED" paths other than that of flow label 1.
 */
void case_random(const char *seeds);
/* The same in several threads at once. */
void case_threads(const char *seeds);

void case_version(const char *unused);
void case_overtake(const char *unused);
void case_waived(const char *unused);
void case_behind_unsignalled(const char *unused);
void case_unpolled_immediates(const char *unused);
void case_behind_failure(const char *unused);
void case_hidden_sq_sig_all(const char *unused);
void case_false_sq_sig_all(const char *unused);

void case_no_polling(const char *unused);
void case_queue_full(const char *unused);
void case_flush(const char *unused);
void case_reset(const char *unused);
void case_destroy(const char *unused);
void case_peer_fails(const char *unused);
void case_memory_window(const char *unused);
void case_fence(const char *unused);
void case_cancel(const char *unused);
void case_bind(const char *unused);
void case_revoked(const char *unused);
void case_own_failure(const char *unused);
/* Takes "queried", "event", or nothing for a peer that never looks. */
void case_silent_failure(const char *how);
void case_fork(const char *unused);
/* These two take a shell command that breaks the paths. */
void case_stuck_lanes(const char *command);
void case_lane_timeout(const char *command);

void case_real_time(const char *unused);
void case_late_peer(const char *unused);
void case_no_second_init(const char *unused);

void case_stranger(const char *unused);

#endif
