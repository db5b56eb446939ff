/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Each exits with a message if a promise is broken. */
#ifndef MIX_CASES_H
#define MIX_CASES_H

/* Takes FIRST-LAST. Runs each seed's plan unsplit and split, and compares. */
void case_random(const char *seeds);
/* The same in several threads at once. */
void case_threads(const char *seeds);

void case_no_polling(const char *unused);
void case_queue_full(const char *unused);
void case_flush(const char *unused);
void case_reset(const char *unused);
void case_destroy(const char *unused);
void case_peer_fails(const char *unused);
void case_memory_window(const char *unused);
void case_fence(const char *unused);
void case_cancel(const char *unused);
/* Takes "queried", or nothing for a peer that never looks. */
void case_silent_failure(const char *how);
void case_fork(const char *unused);
/* Takes a shell command that breaks the paths. */
void case_lane_timeout(const char *command);

void case_stranger(const char *unused);

#endif
