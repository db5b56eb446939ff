// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Schedulers, drivers and peers that are not the usual ones. */
#include <sched.h>
#include <time.h>
#include <unistd.h>

#include "cases.h"
#include "driver.h"
#include "split.h"

#define LATE_S 45
#define SPIN_S 30

static void spin_for_writes(bool extended)
{
	struct pair pair = { .extended = extended };
	time_t deadline = time(NULL) + SPIN_S;
	struct ibv_wc wc;
	uint64_t before;

	split_start(&pair);
	before = split_stats(&pair).split_writes;
	check(pair_write(&pair, 0, 0, LARGE), "the queue is full");
	while (!pair_poll(&pair, &wc))
		check(time(NULL) < deadline, "no completion has come");
	check(!wc.status && split_stats(&pair).split_writes > before,
	      "the WRITE has failed, or gone whole");
	pair_destroy(&pair);
}

/* The shim's thread inherits both settings. rxe needs a second CPU. */
CASE(real_time)
{
	struct sched_param priority = { .sched_priority = 1 };
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(1, &one);
	check(!sched_setaffinity(0, sizeof(one), &one), "no second CPU");
	check(!sched_setscheduler(0, SCHED_FIFO, &priority), "no SCHED_FIFO");
	spin_for_writes(false);
	spin_for_writes(true);
}

CASE(late_peer)
{
	struct pair pair = { .late_s = LATE_S };

	split_start(&pair);
	pair_destroy(&pair);
}

CASE(no_second_init)
{
	struct pair pair = {};

	driver_refuse_second_init();
	pair_create(&pair);
	split_ask(&pair.src);
	split_ask(&pair.dst);
	pair_connect(&pair);
	usleep(SETTLE_US);
	check(pair_write(&pair, 0, 0, LARGE), "the queue is full");
	check(!pair_await(&pair).status, "a WRITE has failed");
	check(!split_stats(&pair).split_writes, "it was split");
	pair_destroy(&pair);
}
