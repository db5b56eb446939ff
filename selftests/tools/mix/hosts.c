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
	split_start(&pair);
	pair_destroy(&pair);
}

/* Lanes allow READs for their proofs, which must not outlast the QP's own right. */
CASE(revoked)
{
	struct ibv_qp_attr attr = { .qp_access_flags =
					    IBV_ACCESS_REMOTE_WRITE };
	struct pair pair = {};

	split_start(&pair);
	must_succeed(ibv_modify_qp(pair.dst.qp, &attr, IBV_QP_ACCESS_FLAGS),
		     "take a right away");
	check(pair_request(&pair, 0, IBV_WR_RDMA_READ, 0, 0, LARGE),
	      "the queue is full");
	check(pair_await(&pair).status, "a READ has succeeded");
	check(!memchr(pair.src.memory, 0, LARGE), "a lane has read data");
	pair_destroy(&pair);
}
