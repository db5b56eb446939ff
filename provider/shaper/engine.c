// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "units.h"

#define MAX_EVENTS 16

static pthread_mutex_t running = PTHREAD_MUTEX_INITIALIZER;
/* Guards the agenda and the start. No lock is taken under it. */
static pthread_mutex_t agenda_lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(sb_agenda, sb_task) agenda = TAILQ_HEAD_INITIALIZER(agenda);
static _Atomic int epoll_fd = -1, timer_fd = -1;

uint64_t sb_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

/* Setting the timer also clears its expiry. */
static void set_timer(void)
{
	uint64_t due = TAILQ_EMPTY(&agenda) ? 0 : TAILQ_FIRST(&agenda)->due;
	struct itimerspec when = { .it_value = { due / SECOND, due % SECOND } };

	timerfd_settime(timer_fd, TFD_TIMER_ABSTIME, &when, NULL);
}

static void take_off(struct sb_task *task)
{
	if (task->due)
		TAILQ_REMOVE(&agenda, task, link);
	task->due = 0;
}

void sb_engine_schedule(struct sb_task *task, uint64_t due)
{
	struct sb_task *before;

	pthread_mutex_lock(&agenda_lock);
	if (task->due && task->due <= due)
		goto unlock;
	take_off(task);
	task->due = due;
	TAILQ_FOREACH_REVERSE(before, &agenda, sb_agenda, link)
		if (before->due <= due)
			break;
	if (before) {
		TAILQ_INSERT_AFTER(&agenda, before, task, link);
	} else {
		TAILQ_INSERT_HEAD(&agenda, task, link);
		set_timer();
	}
unlock:
	pthread_mutex_unlock(&agenda_lock);
}

void sb_engine_cancel(struct sb_task *task)
{
	pthread_mutex_lock(&agenda_lock);
	take_off(task);
	pthread_mutex_unlock(&agenda_lock);
}

/* One at a time, so that lanes get their turn in between. */
static void run_due_task(struct sb_task *timer __attribute__((unused)))
{
	struct sb_task *task;

	pthread_mutex_lock(&agenda_lock);
	task = TAILQ_FIRST(&agenda);
	if (task && task->due <= sb_now())
		take_off(task);
	else
		task = NULL;
	set_timer();
	pthread_mutex_unlock(&agenda_lock);
	if (task)
		task->run(task);
}

/* Events are fetched under the lock, so none names a task that is gone. */
bool sb_engine_run(void)
{
	struct epoll_event events[MAX_EVENTS];
	bool sound;
	int count;

	if (epoll_fd < 0)
		return false;
	sb_engine_halt();
	count = epoll_wait(epoll_fd, events, MAX_EVENTS, 0);
	sound = count >= 0 || errno == EINTR;
	for (int i = 0; i < count; i++) {
		struct sb_task *task = events[i].data.ptr;

		task->run(task);
	}
	sb_engine_resume();
	return sound;
}

static void *serve(void *unused __attribute__((unused)))
{
	struct pollfd any = { .fd = epoll_fd, .events = POLLIN };

	pthread_setname_np(pthread_self(), "seqbalance");
	do
		poll(&any, 1, -1);
	while (sb_engine_run());
	return NULL;
}

static void close_descriptors(void)
{
	if (epoll_fd >= 0)
		close(epoll_fd);
	if (timer_fd >= 0)
		close(timer_fd);
	epoll_fd = -1;
	timer_fd = -1;
}

static int start(void)
{
	static struct sb_task timer = { .run = run_due_task };
	sigset_t all, before;
	pthread_t thread;
	int error;

	epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	error = epoll_fd < 0 || timer_fd < 0 ?
			errno :
			sb_engine_watch(timer_fd, &timer);
	if (!error) {
		/* Signals are for the application's threads. */
		sigfillset(&all);
		pthread_sigmask(SIG_SETMASK, &all, &before);
		error = pthread_create(&thread, NULL, serve, NULL);
		pthread_sigmask(SIG_SETMASK, &before, NULL);
		if (!error)
			return pthread_detach(thread);
	}
	close_descriptors();
	return error;
}

int sb_engine_start(void)
{
	int error;

	pthread_mutex_lock(&agenda_lock);
	error = epoll_fd < 0 ? start() : 0;
	pthread_mutex_unlock(&agenda_lock);
	return error;
}

int sb_engine_watch(int fd, struct sb_task *task)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = task };

	return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event) ? errno : 0;
}

/* Closing is not enough, as a child may hold the file open. */
void sb_engine_unwatch(int fd)
{
	epoll_ctl(epoll_fd, EPOLL_CTL_DEL, fd, NULL);
}

void sb_engine_halt(void)
{
	pthread_mutex_lock(&running);
}

void sb_engine_resume(void)
{
	pthread_mutex_unlock(&running);
}

/* The child has no thread, and starts its own if it needs one. */
static void enter_child(void)
{
	pthread_mutex_init(&running, NULL);
	pthread_mutex_init(&agenda_lock, NULL);
	TAILQ_INIT(&agenda);
	close_descriptors();
}

__attribute__((constructor)) static void follow_forks(void)
{
	pthread_atfork(NULL, NULL, enter_child);
}
