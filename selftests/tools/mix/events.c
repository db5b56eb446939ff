// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What can happen to a QP while its lanes are busy. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"
#include "split.h"

#define LARGE (256 << 10)
#define WRITES 6
/* Longer than any path's delay and queue. */
#define SETTLE_US 200000
#define MAX_WAITS 60000

#define CASE(name) void case_##name(const char *unused __attribute__((unused)))

static void start(struct pair *pair)
{
	pair_create(pair);
	split_connect(pair);
	memset(pair->src.memory, 1, MEMORY_BYTES);
}

static void post_writes(const struct pair *pair)
{
	for (int i = 0; i < WRITES; i++)
		check(pair_write(pair, i, i * LARGE, LARGE),
		      "the queue is full");
}

static void expect_statuses(const struct pair *pair, enum ibv_wc_status first,
			    enum ibv_wc_status rest)
{
	struct ibv_wc wc;

	for (unsigned int i = 0; i < WRITES; i++) {
		wc = pair_await(pair);
		check(wc.wr_id == i && wc.status == (i ? rest : first),
		      "completion %u is for %ju, and says %s", i,
		      (uintmax_t)wc.wr_id, ibv_wc_status_str(wc.status));
	}
	check(!pair_poll(pair, &wc), "there is a completion too many");
}

static void expect_split_writes(const struct pair *pair)
{
	uint64_t before = split_stats(pair).split_writes;

	memset(pair->src.memory, 3, MEMORY_BYTES);
	post_writes(pair);
	expect_statuses(pair, IBV_WC_SUCCESS, IBV_WC_SUCCESS);
	check(!memcmp(pair->dst.memory, pair->src.memory, WRITES * LARGE),
	      "data is missing");
	check(split_stats(pair).split_writes == before + WRITES,
	      "not all were split");
}

/* The application has its buffers back. */
static void expect_lanes_stopped(const struct pair *pair)
{
	memset(pair->src.memory, 2, MEMORY_BYTES);
	usleep(SETTLE_US);
	check(!memchr(pair->dst.memory, 2, MEMORY_BYTES),
	      "a lane has kept on sending");
}

/* The last two overlap the tails of earlier ones, which only a poll would clear. */
CASE(no_polling)
{
	const uint32_t end = (WRITES + 1) * LARGE;
	struct pair pair = {};

	start(&pair);
	post_writes(&pair);
	pair_write(&pair, 0, LARGE / 2, LARGE);
	pair_write(&pair, 0, end - 2 * LARGE, 2 * LARGE);
	for (int i = 0;
	     !__atomic_load_n(&pair.dst.memory[end - 1], __ATOMIC_ACQUIRE);
	     i++) {
		check(i < MAX_WAITS, "there is no progress without polling");
		usleep(1000);
	}
	check(!memchr(pair.dst.memory, 0, end - 4096), "data is missing");
	pair_destroy(&pair);
}

/* The peer does not answer, so nothing leaves the queue. */
static unsigned int fill_queue(bool extended, bool split)
{
	struct pair pair = { .extended = extended };
	unsigned int count = 0;

	pair_create(&pair);
	if (split)
		split_connect(&pair);
	else
		pair_connect(&pair);
	end_move(&pair.dst, IBV_QPS_ERR);
	pair_write(&pair, 0, 0, 1);
	while (count < 4 * DEPTH && pair_write(&pair, 0, LARGE, THRESHOLD))
		count++;
	pair_destroy(&pair);
	return count;
}

CASE(queue_full)
{
	for (int extended = 0; extended <= 1; extended++) {
		unsigned int stock = fill_queue(extended, false);
		unsigned int split = fill_queue(extended, true);

		check(stock == split && stock < 4 * DEPTH,
		      "%u requests fit in place of %u", split, stock);
	}
}

CASE(flush)
{
	struct pair pair = {};
	bool flushed = false;

	start(&pair);
	post_writes(&pair);
	end_move(&pair.src, IBV_QPS_ERR);
	for (unsigned int i = 0; i < WRITES; i++) {
		struct ibv_wc wc = pair_await(&pair);

		flushed |= wc.status != IBV_WC_SUCCESS;
		check(wc.wr_id == i, "completion %u is out of order", i);
		check(!flushed || wc.status == IBV_WC_WR_FLUSH_ERR,
		      "completion %u is no flush", i);
	}
	check(flushed, "nothing was left to flush");
	expect_lanes_stopped(&pair);
	post_writes(&pair);
	expect_statuses(&pair, IBV_WC_WR_FLUSH_ERR, IBV_WC_WR_FLUSH_ERR);
	pair_destroy(&pair);
}

CASE(reset)
{
	struct pair pair = { .extended = true };
	struct ibv_wc stale;

	start(&pair);
	post_writes(&pair);
	end_move(&pair.src, IBV_QPS_RESET);
	expect_lanes_stopped(&pair);
	end_move(&pair.dst, IBV_QPS_RESET);
	while (pair_poll(&pair, &stale))
		;
	split_connect(&pair);
	expect_split_writes(&pair);
	pair_destroy(&pair);
}

/* A PD with a lane left in it could not be freed. */
CASE(destroy)
{
	struct pair pair = {};

	start(&pair);
	post_writes(&pair);
	pair_destroy(&pair);
	must_succeed(ibv_dealloc_pd(pair.src.pd), "free the sender's PD");
	must_succeed(ibv_dealloc_pd(pair.dst.pd), "free the receiver's PD");
}

CASE(peer_fails)
{
	struct pair pair = { .timeout = 16 };

	start(&pair);
	end_move(&pair.dst, IBV_QPS_ERR);
	post_writes(&pair);
	expect_statuses(&pair, IBV_WC_RETRY_EXC_ERR, IBV_WC_WR_FLUSH_ERR);
	check(!memchr(pair.dst.memory, 1, MEMORY_BYTES),
	      "a lane has outlived its QP");
	pair_destroy(&pair);
}

void case_lane_timeout(const char *command)
{
	struct pair pair = { .extended = true, .timeout = 16 };

	start(&pair);
	check(!system(command), "the paths are not broken");
	post_writes(&pair);
	expect_statuses(&pair, IBV_WC_RETRY_EXC_ERR, IBV_WC_WR_FLUSH_ERR);
	check(!pair.dst.memory[LARGE - 1],
	      "a tail has landed without its body");
	pair_destroy(&pair);
}

/* One of type 2 belongs to the application's QP, and so refuses lanes. */
CASE(memory_window)
{
	struct ibv_send_wr *bad, bind = { .opcode = IBV_WR_BIND_MW };
	struct pair pair = {}, windowed;
	struct ibv_mr key;
	struct ibv_mw *mw;
	struct ibv_wc wc;

	start(&pair);
	mw = must_exist(ibv_alloc_mw(pair.dst.pd, IBV_MW_TYPE_2),
			"allocate a window");
	key.rkey = ibv_inc_rkey(mw->rkey);
	bind.bind_mw = (typeof(bind.bind_mw)){
		mw,
		key.rkey,
		{ pair.dst.mr, (uintptr_t)pair.dst.memory, MEMORY_BYTES,
		  IBV_ACCESS_REMOTE_WRITE }
	};
	must_succeed(ibv_post_send(pair.dst.qp, &bind, &bad), "bind a window");
	while (!ibv_poll_cq(pair.dst.cq, 1, &wc))
		usleep(1000);

	windowed = pair;
	windowed.dst.mr = &key;
	post_writes(&windowed);
	expect_statuses(&pair, IBV_WC_SUCCESS, IBV_WC_SUCCESS);
	check(!memchr(pair.dst.memory, 0, WRITES * LARGE), "data is missing");
	must_succeed(ibv_dealloc_mw(mw), "free a window");
	pair_destroy(&pair);
}

CASE(fork)
{
	struct pair pair = {};
	int status = 1;
	pid_t child;

	start(&pair);
	post_writes(&pair);
	child = fork();
	if (!child)
		exit(0);
	waitpid(child, &status, 0);
	check(!status, "the child has ended with status %#x", status);
	expect_statuses(&pair, IBV_WC_SUCCESS, IBV_WC_SUCCESS);
	expect_split_writes(&pair);
	pair_destroy(&pair);
}

/* The fence is on a request between the READ and the WRITE that needs it. */
CASE(fence)
{
	struct ibv_send_wr wrs[2] = {
		{ .opcode = IBV_WR_RDMA_READ, .next = &wrs[1], .num_sge = 1 },
		{ .opcode = IBV_WR_RDMA_WRITE,
		  .send_flags = IBV_SEND_FENCE | IBV_SEND_SIGNALED }
	};
	struct pair pair = {};
	struct ibv_sge sge;

	start(&pair);
	memset(pair.dst.memory + LARGE, 4, LARGE);
	sge = (struct ibv_sge){ (uintptr_t)pair.src.memory, LARGE,
				pair.src.mr->lkey };
	wrs[0].sg_list = &sge;
	wrs[0].wr.rdma.remote_addr = (uintptr_t)pair.dst.memory + LARGE;
	wrs[0].wr.rdma.rkey = pair.dst.mr->rkey;
	check(pair_post(&pair, wrs) == 2 && pair_write(&pair, 0, 0, LARGE),
	      "the queue is full");
	for (int i = 0; i < 2; i++)
		check(!pair_await(&pair).status, "a request has failed");
	check(!memcmp(pair.dst.memory, pair.dst.memory + LARGE, LARGE),
	      "old data has been sent");
	pair_destroy(&pair);
}

static void *post_while_cancelled(void *pair)
{
	pthread_cancel(pthread_self());
	post_writes(pair);
	return NULL;
}

CASE(cancel)
{
	struct pair pair = {};
	pthread_t thread;

	start(&pair);
	must_succeed(pthread_create(&thread, NULL, post_while_cancelled, &pair),
		     "start a thread");
	pthread_join(thread, NULL);
	expect_statuses(&pair, IBV_WC_SUCCESS, IBV_WC_SUCCESS);
	pair_destroy(&pair);
}

static void await_by_query(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr = {};

	for (int i = 0; attr.qp_state != IBV_QPS_ERR; i++) {
		check(i < MAX_WAITS, "the QP has not failed");
		usleep(1000);
		must_succeed(ibv_query_qp(qp, &attr, IBV_QP_STATE, &init),
			     "query");
	}
}

/* The peer's QP fails on a SEND that it never polls for. */
void case_silent_failure(const char *how)
{
	struct ibv_sge sge = { .length = 1 };
	struct ibv_send_wr *bad,
		wr = { .opcode = IBV_WR_SEND, .sg_list = &sge, .num_sge = 1 };
	struct pair pair = { .timeout = 16 };

	start(&pair);
	must_succeed(ibv_post_send(pair.dst.qp, &wr, &bad), "post");
	if (!strcmp(how, "queried"))
		await_by_query(pair.dst.qp);
	else
		sleep(2);
	post_writes(&pair);
	expect_statuses(&pair, IBV_WC_RETRY_EXC_ERR, IBV_WC_WR_FLUSH_ERR);
	check(!memchr(pair.dst.memory, 1, MEMORY_BYTES),
	      "a lane has outlived its QP");
	pair_destroy(&pair);
}
