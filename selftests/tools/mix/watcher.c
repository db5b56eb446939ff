// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "watcher.h"

#include <sys/param.h>
#include <unistd.h>

#define INTERVAL_US 300
/* The bytes of one packet land in no particular order. */
#define PACKET_BYTES 4096

static unsigned int writer_of(const struct watcher *watcher, uint32_t offset)
{
	return __atomic_load_n(&watcher->end->memory[offset],
			       __ATOMIC_ACQUIRE) >>
	       2;
}

/* The number of the newest WRITE of which a packet shows, or 0. */
static unsigned int newest_begun(const struct watcher *watcher)
{
	unsigned int newest = 0;

	for (uint32_t i = 0; i < WRITTEN_BYTES; i += PACKET_BYTES) {
		unsigned int writer = writer_of(watcher, i);

		newest = MAX(newest, writer);
	}
	return newest;
}

/* The number of the newest request whose end shows, or 0. */
static unsigned int newest_ended(struct watcher *watcher)
{
	const uint64_t *counter =
		(void *)(watcher->end->memory + COUNTER_OFFSET);
	uint64_t atomics = __atomic_load_n(counter, __ATOMIC_ACQUIRE);
	unsigned int newest = 0, receives;
	struct ibv_wc wc;

	while (end_poll(watcher->end, &wc))
		if (!wc.status)
			watcher->receives[watcher->receive_count++] = wc;
	receives = watcher->receive_count;

	for (unsigned int i = 0; i < STEPS; i++) {
		const struct step *step = &watcher->plan->steps[i];

		if (step_is_received(step) && receives) {
			receives--;
			newest = i + 1;
		} else if (step->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD &&
			   atomics) {
			atomics--;
			newest = i + 1;
		} else if (step_marks(step) &&
			   writer_of(watcher, step->offset + step->length -
						      1) == i + 1) {
			newest = i + 1;
		}
	}
	return newest;
}

static void verify(const struct watcher *watcher, unsigned int number,
		   unsigned int ended, unsigned int newest)
{
	const struct step *step = &watcher->plan->steps[number - 1];
	uint32_t spared = number == newest ? PACKET_BYTES : 0;

	check(number <= ended || !(step_is_received(step) ||
				   step->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD),
	      "seed %ju: request %u is visible before request %u",
	      (uintmax_t)watcher->plan->seed, newest, number);
	/* Packets are far larger than this stride. */
	for (uint32_t i = 0; step_marks(step) && i + spared < step->length;
	     i += 61)
		check(writer_of(watcher, step->offset + i) >= number,
		      "seed %ju: request %u is visible before byte %u of request %u",
		      (uintmax_t)watcher->plan->seed, newest, i, number);
}

static void *watch(void *arg)
{
	struct watcher *watcher = arg;
	bool last = false;

	while (!last) {
		unsigned int begun, ended, newest;

		usleep(INTERVAL_US);
		last = watcher->stop;
		/* Where order is waived, only the ends of requests keep it. */
		begun = watcher->plan->waived || watcher->plan->relaxed ?
				0 :
				newest_begun(watcher);
		ended = newest_ended(watcher);
		newest = MAX(begun, ended);
		check(newest <= watcher->plan->failing,
		      "seed %ju: failed request %u is visible",
		      (uintmax_t)watcher->plan->seed, newest);
		for (unsigned int number = watcher->verified + 1;
		     number < newest || number <= ended; number++)
			verify(watcher, number, ended, newest);
		if (newest > watcher->verified)
			watcher->verified = newest - 1;
	}
	return NULL;
}

void watcher_start(struct watcher *watcher, const struct plan *plan,
		   const struct end *end)
{
	*watcher = (struct watcher){ .plan = plan, .end = end };
	must_succeed(pthread_create(&watcher->thread, NULL, watch, watcher),
		     "start a thread");
}

void watcher_stop(struct watcher *watcher)
{
	watcher->stop = true;
	pthread_join(watcher->thread, NULL);
}
