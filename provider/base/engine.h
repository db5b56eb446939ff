/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The threads that work in the background, for all of a process's QPs. */
#ifndef SB_PROVIDER_ENGINE_H
#define SB_PROVIDER_ENGINE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* Making a QP can take milliseconds, for which no other QP's traffic may wait. */
enum sb_engine_id {
	SB_ENGINE_TRAFFIC,
	SB_ENGINE_SETUP,
	SB_ENGINES,
};

/* It may be run when there is nothing to do. */
struct sb_task {
	void (*run)(struct sb_task *task);
	enum sb_engine_id engine;
	/* 0 unless it is on the agenda. */
	uint64_t due;
	bool retired;

	TAILQ_ENTRY(sb_task) link;
};

/* In nanoseconds. */
uint64_t sb_now(void);

/* These two return 0 or an errno. */
int sb_engine_start(void);
int sb_engine_watch(int fd, struct sb_task *task);
void sb_engine_unwatch(int fd, const struct sb_task *task);

/* Of two times for one task, the earlier holds. */
void sb_engine_schedule(struct sb_task *task, uint64_t due);
/* On return, a task that nothing watches has run for the last time. */
void sb_engine_retire(struct sb_task *task);

/* Does the threads' work in the caller's, which may be keeping them off the CPU. */
void sb_engine_help(void);

#endif
