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
/* A thread that is this late is not getting the CPU. */
#define STARVED (10 * MILLISECOND)

struct engine {
	/* Comes first, so that it leads to its engine. */
	struct sb_task timer;
	/* Held while tasks run. */
	pthread_mutex_t running;
	/* Guards the agenda and the start. No lock is taken under it. */
	pthread_mutex_t lock;

	TAILQ_HEAD(sb_agenda, sb_task) agenda;
	_Atomic int epoll_fd, timer_fd;
};

static struct engine engines[SB_ENGINES];

uint64_t sb_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

static uint64_t first_due(const struct engine *engine)
{
	const struct sb_task *first = TAILQ_FIRST(&engine->agenda);

	return first ? first->due : 0;
}

/* Setting the timer also clears its expiry. */
static void set_timer(struct engine *engine)
{
	uint64_t due = first_due(engine);
	struct itimerspec when = { .it_value = { due / SECOND, due % SECOND } };

	timerfd_settime(engine->timer_fd, TFD_TIMER_ABSTIME, &when, NULL);
}

static void take_off(struct engine *engine, struct sb_task *task)
{
	if (task->due)
		TAILQ_REMOVE(&engine->agenda, task, link);
	task->due = 0;
}

void sb_engine_schedule(struct sb_task *task, uint64_t due)
{
	struct engine *engine = &engines[task->engine];
	struct sb_task *before;

	pthread_mutex_lock(&engine->lock);
	if (task->retired || (task->due && task->due <= due))
		goto unlock;
	take_off(engine, task);
	task->due = due;
	TAILQ_FOREACH_REVERSE(before, &engine->agenda, sb_agenda, link)
		if (before->due <= due)
			break;
	if (before) {
		TAILQ_INSERT_AFTER(&engine->agenda, before, task, link);
	} else {
		TAILQ_INSERT_HEAD(&engine->agenda, task, link);
		set_timer(engine);
	}
unlock:
	pthread_mutex_unlock(&engine->lock);
}

void sb_engine_retire(struct sb_task *task)
{
	struct engine *engine = &engines[task->engine];

	pthread_mutex_lock(&engine->running);
	pthread_mutex_lock(&engine->lock);
	take_off(engine, task);
	task->retired = true;
	pthread_mutex_unlock(&engine->lock);
	pthread_mutex_unlock(&engine->running);
}

/* One at a time, so that descriptors get their turn in between. */
static void run_due_task(struct sb_task *timer)
{
	struct engine *engine = (void *)timer;
	struct sb_task *task;

	pthread_mutex_lock(&engine->lock);
	task = TAILQ_FIRST(&engine->agenda);
	if (task && task->due <= sb_now())
		take_off(engine, task);
	else
		task = NULL;
	set_timer(engine);
	pthread_mutex_unlock(&engine->lock);
	if (task)
		task->run(task);
}

/* Needs `running`, so that no event names a task that is gone. Drops it. */
static bool run_events(struct engine *engine)
{
	struct epoll_event events[MAX_EVENTS];
	int count = epoll_wait(engine->epoll_fd, events, MAX_EVENTS, 0);
	bool sound = count >= 0 || errno == EINTR;

	for (int i = 0; i < count; i++) {
		struct sb_task *task = events[i].data.ptr;

		task->run(task);
	}
	pthread_mutex_unlock(&engine->running);
	return sound;
}

/* Setting up would delay the caller, so that is left to its thread if it can be. */
void sb_engine_help(void)
{
	struct engine *traffic = &engines[SB_ENGINE_TRAFFIC];
	struct engine *setup = &engines[SB_ENGINE_SETUP];
	uint64_t due;

	pthread_mutex_lock(&traffic->running);
	run_events(traffic);

	pthread_mutex_lock(&setup->lock);
	due = first_due(setup);
	pthread_mutex_unlock(&setup->lock);
	if (!due || sb_now() < due + STARVED)
		return;
	if (pthread_mutex_trylock(&setup->running))
		sched_yield();
	else
		run_events(setup);
}

static void *serve(void *arg)
{
	struct engine *engine = arg;
	struct pollfd any = { .fd = engine->epoll_fd, .events = POLLIN };

	pthread_setname_np(pthread_self(), "seqbalance");
	do {
		poll(&any, 1, -1);
		pthread_mutex_lock(&engine->running);
	} while (run_events(engine));
	return NULL;
}

static void close_descriptors(struct engine *engine)
{
	if (engine->epoll_fd >= 0)
		close(engine->epoll_fd);
	if (engine->timer_fd >= 0)
		close(engine->timer_fd);
	engine->epoll_fd = -1;
	engine->timer_fd = -1;
}

static int start(struct engine *engine)
{
	sigset_t all, before;
	pthread_t thread;
	int error;

	engine->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	engine->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	error = engine->epoll_fd < 0 || engine->timer_fd < 0 ?
			errno :
			sb_engine_watch(engine->timer_fd, &engine->timer);
	if (!error) {
		/* Signals are for the application's threads. */
		sigfillset(&all);
		pthread_sigmask(SIG_SETMASK, &all, &before);
		error = pthread_create(&thread, NULL, serve, engine);
		pthread_sigmask(SIG_SETMASK, &before, NULL);
		if (!error)
			return pthread_detach(thread);
	}
	close_descriptors(engine);
	return error;
}

int sb_engine_start(void)
{
	int error = 0;

	for (int id = 0; !error && id < SB_ENGINES; id++) {
		pthread_mutex_lock(&engines[id].lock);
		if (engines[id].epoll_fd < 0)
			error = start(&engines[id]);
		pthread_mutex_unlock(&engines[id].lock);
	}
	return error;
}

int sb_engine_watch(int fd, struct sb_task *task)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = task };
	int epoll_fd = engines[task->engine].epoll_fd;

	return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event) ? errno : 0;
}

/* Closing is not enough, as a child may hold the file open. */
void sb_engine_unwatch(int fd, const struct sb_task *task)
{
	epoll_ctl(engines[task->engine].epoll_fd, EPOLL_CTL_DEL, fd, NULL);
}

static void init_engines(void)
{
	for (int id = 0; id < SB_ENGINES; id++) {
		engines[id] = (struct engine){
			.timer = { .run = run_due_task, .engine = id },
			.running = PTHREAD_MUTEX_INITIALIZER,
			.lock = PTHREAD_MUTEX_INITIALIZER,
			.agenda = TAILQ_HEAD_INITIALIZER(engines[id].agenda),
			.epoll_fd = -1,
			.timer_fd = -1,
		};
	}
}

/* The child has no threads, and starts its own if it needs them. */
static void enter_child(void)
{
	for (int id = 0; id < SB_ENGINES; id++)
		close_descriptors(&engines[id]);
	init_engines();
}

__attribute__((constructor)) static void follow_forks(void)
{
	init_engines();
	pthread_atfork(NULL, NULL, enter_child);
}
