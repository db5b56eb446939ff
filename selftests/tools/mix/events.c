// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What can happen to a QP while its lanes are busy. */
#include <poll.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"
#include "driver.h"
#include "split.h"

#define WRITES 6
#define MAX_WAITS 60000
/* No WRITE has this one. */
#define RECEIVE_ID 100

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

/* One at a time, since a WRITE whose turn is long in coming goes whole. */
static void expect_split_writes(const struct pair *pair)
{
	uint64_t before = split_stats(pair).split_writes;

	memset(pair->src.memory, 3, MEMORY_BYTES);
	for (int i = 0; i < WRITES; i++) {
		check(pair_write(pair, i, i * LARGE, LARGE),
		      "the queue is full");
		check(!pair_await(pair).status, "a WRITE has failed");
	}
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

/* Only a poll would show that the second WRITE's turn has come. */
CASE(no_polling)
{
	const uint32_t end = (WRITES + 1) * LARGE;
	struct pair pair = {};

	split_start(&pair);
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

	split_start(&pair);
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

	split_start(&pair);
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

	split_start(&pair);
	post_writes(&pair);
	pair_destroy(&pair);
	must_succeed(ibv_dealloc_pd(pair.src.pd), "free the sender's PD");
	must_succeed(ibv_dealloc_pd(pair.dst.pd), "free the receiver's PD");
}

CASE(peer_fails)
{
	struct pair pair = { .timeout = 16 };

	split_start(&pair);
	end_move(&pair.dst, IBV_QPS_ERR);
	post_writes(&pair);
	expect_statuses(&pair, IBV_WC_RETRY_EXC_ERR, IBV_WC_WR_FLUSH_ERR);
	check(!memchr(pair.dst.memory, 1, MEMORY_BYTES),
	      "a lane has outlived its QP");
	pair_destroy(&pair);
}

/* A receive on the same CQ has the wr_id of the WRITE that fails. */
void case_lane_timeout(const char *command)
{
	struct pair pair = { .extended = true, .timeout = 16 };

	split_start(&pair);
	check(!system(command), "the paths are not broken");
	end_receive(&pair.src, RECEIVE_ID, 0, 0);
	end_receive(&pair.src, 0, 0, 0);
	post_writes(&pair);
	/* rxe flushes receives first. */
	check(pair_await(&pair).wr_id == RECEIVE_ID, "no receive comes first");
	check(pair_await(&pair).status == IBV_WC_WR_FLUSH_ERR,
	      "a receive has got the blame");
	expect_statuses(&pair, IBV_WC_RETRY_EXC_ERR, IBV_WC_WR_FLUSH_ERR);
	check(!pair.dst.memory[LARGE - 1],
	      "a tail has landed without its body");
	pair_destroy(&pair);
}

static struct ibv_mw *create_window(const struct end *end,
				    enum ibv_mw_type type)
{
	return must_exist(ibv_alloc_mw(end->pd, type), "allocate a window");
}

static struct ibv_mw_bind_info all_memory(const struct end *end)
{
	return (struct ibv_mw_bind_info){ end->mr, (uintptr_t)end->memory,
					  MEMORY_BYTES,
					  IBV_ACCESS_REMOTE_WRITE };
}

/* Of type 2. Returns its key. */
static uint32_t post_bind(const struct end *end, struct ibv_mw *mw)
{
	struct ibv_send_wr *bad, wr = {
		.wr_id = WRITES,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = IBV_SEND_SIGNALED,
		.bind_mw = { mw, ibv_inc_rkey(mw->rkey), all_memory(end) },
	};

	must_succeed(ibv_post_send(end->qp, &wr, &bad), "bind a window");
	return wr.bind_mw.rkey;
}

CASE(bind)
{
	struct pair pair = {};
	struct ibv_mw_bind bind = { .wr_id = WRITES + 1,
				    .send_flags = IBV_SEND_SIGNALED };
	struct ibv_mw *one, *two;

	split_start(&pair);
	one = create_window(&pair.src, IBV_MW_TYPE_1);
	two = create_window(&pair.src, IBV_MW_TYPE_2);
	bind.bind_info = all_memory(&pair.src);
	post_writes(&pair);
	post_bind(&pair.src, two);
	must_succeed(ibv_bind_mw(pair.src.qp, one, &bind), "bind a window");
	for (unsigned int i = 0; i <= bind.wr_id; i++) {
		struct ibv_wc wc = pair_await(&pair);

		check(wc.wr_id == i && !wc.status, "completion %u is wrong", i);
	}
	must_succeed(ibv_dealloc_mw(one) ?: ibv_dealloc_mw(two),
		     "free a window");
	pair_destroy(&pair);
}

static bool has_failed(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	must_succeed(ibv_query_qp(qp, &attr, IBV_QP_STATE, &init), "query");
	return attr.qp_state == IBV_QPS_ERR;
}

/* Lanes would time out after hours, and no call may wait for that. */
void case_stuck_lanes(const char *command)
{
	struct ibv_send_wr *bad, wrong = { .opcode = IBV_WR_RDMA_READ,
					   .send_flags = IBV_SEND_INLINE };
	struct ibv_qp_attr drain = { .qp_state = IBV_QPS_SQD };
	struct pair pair = { .extended = true, .timeout = 28 };
	struct ibv_mw_bind bind = {};
	struct ibv_mw *one, *two;
	struct ibv_qp_ex *qp;
	int error;

	split_start(&pair);
	qp = ibv_qp_to_qp_ex(pair.src.qp);
	one = create_window(&pair.src, IBV_MW_TYPE_1);
	two = create_window(&pair.src, IBV_MW_TYPE_2);
	bind.bind_info = all_memory(&pair.src);
	check(!system(command), "the paths are not broken");
	post_writes(&pair);

	post_bind(&pair.src, two);
	check(!has_failed(pair.src.qp),
	      "a post has waited for the lanes to fail");
	error = ibv_post_send(pair.src.qp, &wrong, &bad);
	check(error == EINVAL && bad == &wrong, "a bad request gets %d", error);
	ibv_wr_start(qp);
	ibv_wr_atomic_fetch_add(qp, pair.dst.mr->rkey, 1, 1);
	check(ibv_wr_complete(qp) == EINVAL, "a bad batch is not refused");
	check(ibv_bind_mw(pair.src.qp, one, &bind) == EAGAIN,
	      "a bind has not given up");
	check(ibv_modify_qp(pair.src.qp, &drain, IBV_QP_STATE) == EAGAIN,
	      "draining has not given up");
	check(!has_failed(pair.src.qp),
	      "a call has waited for the lanes to fail");

	end_move(&pair.src, IBV_QPS_RESET);
	must_succeed(ibv_dealloc_mw(one) ?: ibv_dealloc_mw(two),
		     "free a window");
	pair_destroy(&pair);
}

/* One of type 2 belongs to the application's QP, and so refuses lanes. */
CASE(memory_window)
{
	struct pair pair = {}, windowed;
	struct ibv_mr key;
	struct ibv_mw *mw;
	struct ibv_wc wc;

	split_start(&pair);
	mw = create_window(&pair.dst, IBV_MW_TYPE_2);
	key.rkey = post_bind(&pair.dst, mw);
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

	split_start(&pair);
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

	split_start(&pair);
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

	split_start(&pair);
	must_succeed(pthread_create(&thread, NULL, post_while_cancelled, &pair),
		     "start a thread");
	pthread_join(thread, NULL);
	expect_statuses(&pair, IBV_WC_SUCCESS, IBV_WC_SUCCESS);
	pair_destroy(&pair);
}

static void await_by_query(struct ibv_qp *qp)
{
	for (int i = 0; !has_failed(qp); i++) {
		check(i < MAX_WAITS, "the QP has not failed");
		usleep(1000);
	}
}

static void ask_for_event(const struct end *end)
{
	must_succeed(ibv_req_notify_cq(end->cq, 0), "arm a CQ");
}

/* The shim does not see this. */
static void await_unpolled(const struct end *end)
{
	struct pollfd event = { .fd = end->channel->fd, .events = POLLIN };

	check(poll(&event, 1, MAX_WAITS) == 1, "the QP has not failed");
}

/* The sender's QP fails on a request from the peer, and neither end looks. */
CASE(own_failure)
{
	struct pair pair = {};
	struct ibv_cq *cq;
	void *context;

	split_start(&pair);
	/* Forget the events of the first WRITEs. */
	while (poll(&(struct pollfd){ pair.src.channel->fd, POLLIN, 0 }, 1,
		    0) &&
	       !ibv_get_cq_event(pair.src.channel, &cq, &context))
		ibv_ack_cq_events(cq, 1);
	end_receive(&pair.src, RECEIVE_ID, 0, 0);
	ask_for_event(&pair.src);
	pair_write_astray(&(struct pair){ .src = pair.dst, .dst = pair.src });
	await_unpolled(&pair.src);
	post_writes(&pair);
	usleep(SETTLE_US);
	check(!memchr(pair.dst.memory, 1, MEMORY_BYTES),
	      "a QP that has failed has sent data");
	check(pair_await(&pair).wr_id == RECEIVE_ID, "no receive comes first");
	expect_statuses(&pair, IBV_WC_WR_FLUSH_ERR, IBV_WC_WR_FLUSH_ERR);
	pair_destroy(&pair);
}

/* The peer's QP fails on a SEND that it never polls for. */
void case_silent_failure(const char *how)
{
	struct ibv_sge sge = { .length = 1 };
	struct ibv_send_wr *bad,
		wr = { .opcode = IBV_WR_SEND, .sg_list = &sge, .num_sge = 1 };
	struct pair pair = { .timeout = 16 };

	split_start(&pair);
	ask_for_event(&pair.dst);
	must_succeed(ibv_post_send(pair.dst.qp, &wr, &bad), "post");
	await_unpolled(&pair.dst);
	if (!strcmp(how, "queried"))
		await_by_query(pair.dst.qp);
	else if (!strcmp(how, "event"))
		driver_report_failure(pair.dst.qp);
	else
		sleep(2);
	post_writes(&pair);
	expect_statuses(&pair, IBV_WC_RETRY_EXC_ERR, IBV_WC_WR_FLUSH_ERR);
	check(!memchr(pair.dst.memory, 1, MEMORY_BYTES),
	      "a lane has outlived its QP");
	pair_destroy(&pair);
}
