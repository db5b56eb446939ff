/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The one thread that works in the background, for all of a process's QPs. */
#ifndef SB_SHAPER_ENGINE_H
#define SB_SHAPER_ENGINE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* It may be run when there is nothing to do. */
struct sb_task {
	void (*run)(struct sb_task *task);
	/* 0 unless it is on the agenda. */
	uint64_t due;

	TAILQ_ENTRY(sb_task) link;
};

/* In nanoseconds. */
uint64_t sb_now(void);

/* These two return 0 or an errno. */
int sb_engine_start(void);
int sb_engine_watch(int fd, struct sb_task *task);
void sb_engine_unwatch(int fd);

/* Of two times for one task, the earlier holds. */
void sb_engine_schedule(struct sb_task *task, uint64_t due);
void sb_engine_cancel(struct sb_task *task);

/* Runs the tasks that are due, in the caller's thread. False if there is no engine. */
bool sb_engine_run(void);

/* No task runs in between, so one that is unwatched and cancelled may be freed. */
void sb_engine_halt(void);
void sb_engine_resume(void);

#endif
