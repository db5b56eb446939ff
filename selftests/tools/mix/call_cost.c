// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Prints the least time that one ibv_post_send() and one empty ibv_poll_cq() take,
 * in nanoseconds. On the guest's counting clock, those are instructions.
 */
#include <stdio.h>
#include <sys/param.h>

#include "pair.h"

#define CALLS 2000

int main(void)
{
	uint64_t idle = UINT64_MAX, post = UINT64_MAX, poll = UINT64_MAX;
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_RDMA_WRITE };
	struct pair pair = { .signal_all = true };
	struct ibv_wc wc;

	pair_create(&pair);
	pair_connect(&pair);
	for (int i = 0; i < CALLS; i++) {
		uint64_t times[4];

		times[0] = clock_ns();
		times[1] = clock_ns();
		check(!ibv_poll_cq(pair.src.cq, 1, &wc), "the CQ is not empty");
		times[2] = clock_ns();
		must_succeed(ibv_post_send(pair.src.qp, &wr, &bad), "post");
		times[3] = clock_ns();
		pair_await(&pair);
		idle = MIN(idle, times[1] - times[0]);
		poll = MIN(poll, times[2] - times[1]);
		post = MIN(post, times[3] - times[2]);
	}
	printf("%ju %ju\n", (uintmax_t)(post - idle), (uintmax_t)(poll - idle));
	return 0;
}
