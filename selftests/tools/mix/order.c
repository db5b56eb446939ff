// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a large WRITE must not overtake, wherever the two go. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "cases.h"
#include "driver.h"
#include "split.h"

#define UPDATES 4
#define UNRELATED 8
#define IMMEDIATES 160
#define DATA_OFFSET LARGE
#define DATA_BYTES (2 * LARGE)
#define VERSION_OFFSET (DATA_OFFSET + DATA_BYTES)

struct reader {
	const uint8_t *memory;
	atomic_bool stop;
};

static void post(const struct pair *pair, enum ibv_wr_opcode opcode,
		 unsigned int flags, uint32_t offset, uint32_t length)
{
	check(pair_request(pair, 0, opcode, flags, offset, length),
	      "the queue is full");
}

static void await_successes(const struct pair *pair, int count)
{
	while (count--)
		check(!pair_await(pair).status, "a request has failed");
}

static uint8_t peek(const struct reader *reader, uint32_t offset)
{
	return __atomic_load_n(&reader->memory[offset], __ATOMIC_ACQUIRE);
}

static void *read_versions(void *arg)
{
	const struct reader *reader = arg;

	while (!reader->stop) {
		uint8_t version = peek(reader, VERSION_OFFSET);
		bool torn = false;

		for (uint32_t i = 0; i < DATA_BYTES; i += 4096)
			torn |= peek(reader, DATA_OFFSET + i) != version;
		if (version % 2 == 0 && peek(reader, VERSION_OFFSET) == version)
			check(!torn, "version %u has torn data", version);
		usleep(300);
	}
	return NULL;
}

static void post_version(const struct pair *pair, uint8_t version)
{
	pair->src.memory[VERSION_OFFSET] = version;
	post(pair, IBV_WR_RDMA_WRITE, IBV_SEND_INLINE, VERSION_OFFSET, 1);
}

/* A sequence lock. Unrelated WRITEs, too short to split, hold the odd version up. */
CASE(version)
{
	struct pair pair = { .signal_all = true };
	struct reader reader = {};
	pthread_t thread;
	uint64_t before;

	split_start(&pair);
	before = split_stats(&pair).split_writes;
	reader.memory = pair.dst.memory;
	must_succeed(pthread_create(&thread, NULL, read_versions, &reader),
		     "start a thread");
	for (uint8_t version = 2; version <= 2 * UPDATES; version += 2) {
		memset(pair.src.memory + DATA_OFFSET, version, DATA_BYTES);
		for (int i = 0; i < UNRELATED; i++)
			post(&pair, IBV_WR_RDMA_WRITE, 0, 0, THRESHOLD - 1);
		post_version(&pair, version - 1);
		post(&pair, IBV_WR_RDMA_WRITE, 0, DATA_OFFSET, DATA_BYTES);
		post_version(&pair, version);
		await_successes(&pair, UNRELATED + 3);
	}
	reader.stop = true;
	pthread_join(thread, NULL);
	check(split_stats(&pair).split_writes > before, "none was split");
	pair_destroy(&pair);
}

/* A SEND waits for a receive, and a large WRITE to offset 0 is behind it. */
static void expect_held_until_received(const struct pair *pair, int completions)
{
	usleep(SETTLE_US);
	check(!memchr(pair->dst.memory, 1, MEMORY_BYTES),
	      "a WRITE has overtaken a SEND");
	end_receive(&pair->dst, 0, 0, 0);
	await_successes(pair, completions);
	check(!memchr(pair->dst.memory, 0, LARGE), "data is missing");
}

CASE(overtake)
{
	for (int signalled = 0; signalled <= 1; signalled++) {
		struct pair pair = { .extended = signalled };

		split_start(&pair);
		post(&pair, IBV_WR_SEND, signalled ? IBV_SEND_SIGNALED : 0, 0,
		     0);
		post(&pair, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED, 0, LARGE);
		expect_held_until_received(&pair, 1 + signalled);
		pair_destroy(&pair);
	}
}

/* Whether a large request's first byte lands while a SEND before it waits. */
static bool overtakes(const struct pair *pair, enum ibv_wr_opcode opcode,
		      unsigned int flags)
{
	bool reads = opcode == IBV_WR_RDMA_READ, early;
	uint8_t *target = reads ? pair->src.memory : pair->dst.memory;
	struct ibv_wc wc;

	memset(pair->src.memory, !reads, LARGE);
	memset(pair->dst.memory, reads, LARGE);
	post(pair, IBV_WR_SEND, IBV_SEND_SIGNALED, 0, 0);
	post(pair, opcode, flags | IBV_SEND_SIGNALED, 0, LARGE);
	usleep(SETTLE_US);
	early = __atomic_load_n(target, __ATOMIC_ACQUIRE);
	check(!target[LARGE - 1] && !pair_poll(pair, &wc),
	      "the end of a request has overtaken a SEND");
	end_receive(&pair->dst, 0, 0, 0);
	await_successes(pair, 2);
	check(!memchr(target, 0, LARGE), "data is missing");
	return early;
}

/* The first request to a region finds out how it is registered. */
static void expect_overtaking(struct pair *pair, bool source, bool target)
{
	end_register(&pair->src, source);
	end_register(&pair->dst, target);
	post(pair, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED, 0, LARGE);
	await_successes(pair, 1);
	usleep(SETTLE_US);
	check(overtakes(pair, IBV_WR_RDMA_WRITE, 0) == target,
	      "a WRITE is wrong for relaxed ends %d and %d", source, target);
	check(overtakes(pair, IBV_WR_RDMA_READ, 0) == (source && target),
	      "a READ is wrong for relaxed ends %d and %d", source, target);
}

CASE(waived)
{
	struct pair pair = {}, flagged = {};

	split_start(&pair);
	expect_overtaking(&pair, false, true);
	expect_overtaking(&pair, true, true);
	expect_overtaking(&pair, true, false);
	pair_destroy(&pair);

	pair_create(&flagged);
	split_waive_order(&flagged.src);
	split_connect(&flagged);
	check(overtakes(&flagged, IBV_WR_RDMA_WRITE, 0), "the flag is ignored");
	check(!overtakes(&flagged, IBV_WR_RDMA_WRITE, IBV_SEND_FENCE),
	      "a fence is ignored");
	pair_destroy(&flagged);
}

static void expect_split_behind_unsignalled(bool extended,
					    enum ibv_wr_opcode opcode)
{
	struct pair pair = { .extended = extended };
	struct ibv_wc wc;
	uint64_t before;

	split_start(&pair);
	before = split_stats(&pair).split_writes;
	post(&pair, IBV_WR_RDMA_WRITE, 0, 0, 1);
	check(pair_request(&pair, 7, opcode, IBV_SEND_SIGNALED, 0, LARGE),
	      "the queue is full");
	wc = pair_await(&pair);
	check(wc.wr_id == 7 && !wc.status && wc.byte_len == LARGE,
	      "the completion is not that of an unsplit QP");
	check(!pair_poll(&pair, &wc), "there is a completion too many");
	check(split_stats(&pair).split_writes > before, "it was not split");

	/* The error that a marker meets is its request's. */
	pair.dst.memory += MEMORY_BYTES;
	post(&pair, IBV_WR_RDMA_WRITE, 0, 0, 0);
	check(pair_request(&pair, 8, IBV_WR_RDMA_READ, 0, 0, LARGE),
	      "the queue is full");
	wc = pair_await(&pair);
	check(wc.wr_id == 8 && wc.status == IBV_WC_REM_ACCESS_ERR,
	      "request %ju says %s", (uintmax_t)wc.wr_id,
	      ibv_wc_status_str(wc.status));
	pair.dst.memory -= MEMORY_BYTES;
	pair_destroy(&pair);
}

CASE(behind_unsignalled)
{
	expect_split_behind_unsignalled(false, IBV_WR_RDMA_WRITE);
	expect_split_behind_unsignalled(true, IBV_WR_RDMA_READ);
}

static void write_immediate(const struct pair *pair, uint32_t length)
{
	end_receive(&pair->dst, length, 0, 0);
	post(pair, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_SEND_SIGNALED, 0, length);
	await_successes(pair, 1);
}

/* The target has room for fewer lengths than this, and polls only at the end. */
CASE(unpolled_immediates)
{
	struct pair pair = {};
	struct ibv_wc wc;

	split_start(&pair);
	for (int round = 0; round < 2; round++) {
		uint64_t before = split_stats(&pair).split_writes;
		int count = 0;

		/* The short ones are as long as a tail is. */
		for (int i = 0; i < IMMEDIATES; i++)
			write_immediate(&pair, i % 16 ? 256 : THRESHOLD + i);
		for (; end_poll(&pair.dst, &wc); count++)
			check(wc.byte_len == wc.wr_id,
			      "%u bytes in place of %ju", wc.byte_len,
			      (uintmax_t)wc.wr_id);
		check(count == IMMEDIATES, "%d completions", count);
		check(split_stats(&pair).split_writes > before + 4,
		      "too few were split");
	}
	pair_destroy(&pair);
}

CASE(behind_failure)
{
	struct pair pair = {};

	split_start(&pair);
	pair_write_astray(&pair);
	post(&pair, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED, 0, LARGE);
	usleep(SETTLE_US);
	check(pair_await(&pair).status == IBV_WC_REM_ACCESS_ERR, "no error");
	check(pair_await(&pair).status == IBV_WC_WR_FLUSH_ERR, "no flush");
	check(!memchr(pair.dst.memory, 1, MEMORY_BYTES),
	      "a WRITE has landed behind one that failed");
	pair_destroy(&pair);
}

static void start_misreported(struct pair *pair)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	driver_misreport_sq_sig_all(true);
	split_start(pair);
	must_succeed(ibv_query_qp(pair->src.qp, &attr, IBV_QP_CAP, &init),
		     "query");
	check(!init.sq_sig_all == pair->signal_all, "the driver is truthful");
	driver_misreport_sq_sig_all(false);
}

/* The first completion must not pass for that of the request with the flag. */
CASE(hidden_sq_sig_all)
{
	struct pair pair = { .signal_all = true };

	start_misreported(&pair);
	post(&pair, IBV_WR_RDMA_WRITE, 0, 0, 0);
	post(&pair, IBV_WR_SEND, 0, 0, 0);
	post(&pair, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED, 0, 1);
	await_successes(&pair, 1);
	post(&pair, IBV_WR_RDMA_WRITE, 0, 0, LARGE);
	expect_held_until_received(&pair, 3);
	pair_destroy(&pair);
}

/* Completions that never come must not fill the queue. */
CASE(false_sq_sig_all)
{
	struct pair pair = { .extended = true };
	uint64_t before;

	start_misreported(&pair);
	for (int i = 0; i < DEPTH; i++) {
		post(&pair, IBV_WR_RDMA_WRITE, 0, 0, 1);
		post(&pair, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED, 0, 1);
		await_successes(&pair, 1);
	}
	before = split_stats(&pair).split_writes;
	post(&pair, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED, 0, LARGE);
	await_successes(&pair, 1);
	check(split_stats(&pair).split_writes > before, "it was not split");
	pair_destroy(&pair);
}
