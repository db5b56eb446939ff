// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * What "seqbalance split-test" becomes. It is a program of its own, so that the command
 * needs no libibverbs.
 */
#include <endian.h>
#include <err.h>
#include <infiniband/seqbalancedv.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "link.h"

/* Each part goes on for this long, and for so many messages. */
#define PART_S 2
#define LEAST_MESSAGES 4

/* Any other SEND names the round that follows. */
#define GOODBYE 0

enum verdict {
	VERDICT_RIGHT,
	VERDICT_DISORDER,
	VERDICT_WRONG_COMPLETION,
};

struct speeds {
	double write, read;
};

static double now_s(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static uint64_t word_of(uint32_t round, size_t index)
{
	return htobe64((uint64_t)round << 32 | index);
}

static void fill(uint64_t *message, uint32_t round)
{
	for (size_t i = 0; i < MESSAGE_WORDS; i++)
		message[i] = word_of(round, i);
}

/* From the end, where what is late would be. */
static bool holds(const uint64_t *message, uint32_t round)
{
	for (size_t i = MESSAGE_WORDS; i--;)
		if (message[i] != word_of(round, i))
			return false;
	return true;
}

static void say(struct link *link, uint32_t value)
{
	link_post(link, IBV_WR_SEND_WITH_IMM, 0, value);
	link_await_send(link);
}

/* Memory shows a message before its completion does, so that is the harder test. */
static enum verdict judge(struct link *link, uint32_t round)
{
	const uint64_t *last = &link->memory[MESSAGE_WORDS - 1];
	struct ibv_wc wc;
	bool whole;

	while (__atomic_load_n(last, __ATOMIC_ACQUIRE) !=
	       word_of(round, MESSAGE_WORDS - 1))
		sched_yield();
	whole = holds(link->memory, round);
	wc = link_await_receive(link);
	if (wc.byte_len != MESSAGE_BYTES || be32toh(wc.imm_data) != round)
		return VERDICT_WRONG_COMPLETION;
	return whole ? VERDICT_RIGHT : VERDICT_DISORDER;
}

static void serve(void)
{
	struct rdma_cm_id *listener = link_listen();
	struct link link;
	uint32_t round;

	puts("Waiting for 'seqbalance split-test THIS-HOST' on the other host.");
	fflush(stdout);
	for (int connection = 0; connection < 2; connection++) {
		link_accept(&link, listener);
		while ((round = be32toh(link_await_receive(&link).imm_data)))
			say(&link, judge(&link, round));
		/* The client hangs up, once the ACK of its last word is there. */
		link_await_end(&link);
		link_close(&link);
	}
}

/* Two WRITEs to one place and a READ of it, with no wait in between. */
static void check_round(struct link *link, uint32_t round)
{
	uint32_t verdict, length;

	fill(link_message(link, 0), ~round);
	fill(link_message(link, 1), round);
	link_post(link, IBV_WR_SEND_WITH_IMM, 0, round);
	link_post(link, IBV_WR_RDMA_WRITE, 0, 0);
	link_post(link, IBV_WR_RDMA_WRITE_WITH_IMM, 1, round);
	link_post(link, IBV_WR_RDMA_READ, 2, 0);
	for (int i = 0; i < 3; i++)
		link_await_send(link);
	length = link_await_send(link).byte_len;
	if (!holds(link_message(link, 2), round))
		errx(EXIT_FAILURE,
		     "round %u: a READ has brought wrong data; do not split here",
		     round);
	verdict = be32toh(link_await_receive(link).imm_data);
	if (verdict == VERDICT_DISORDER)
		errx(EXIT_FAILURE,
		     "round %u: the end of a WRITE has landed early; do not split here",
		     round);
	if (verdict != VERDICT_RIGHT || length != MESSAGE_BYTES)
		errx(EXIT_FAILURE,
		     "round %u: a completion is wrong; do not split here",
		     round);
}

/* In Mbit/s. */
static double measure(struct link *link, enum ibv_wr_opcode opcode)
{
	double start = now_s();
	int posted = 0, done = 0;

	do {
		while (posted - done < 2 &&
		       (posted < LEAST_MESSAGES || now_s() < start + PART_S))
			link_post(link, opcode, posted++ % DEPTH, 0);
		link_await_send(link);
	} while (++done < posted);
	return 8.0 * MESSAGE_BYTES * done / (now_s() - start) / 1e6;
}

static uint64_t count_split(const struct link *link)
{
	struct seqbalancedv_qp_stats stats = {};

	seqbalancedv_query_qp_stats(link->id->qp, &stats, sizeof(stats));
	return stats.split_writes;
}

static void check(struct link *link)
{
	uint64_t before = count_split(link);
	double end = now_s() + PART_S;
	uint32_t round = 0;

	while (++round < LEAST_MESSAGES || now_s() < end)
		check_round(link, round);
	if (count_split(link) == before)
		errx(EXIT_FAILURE, "nothing was split");
	printf("data and order: ok in %ju split requests\n",
	       (uintmax_t)(count_split(link) - before));
}

static struct speeds try(const char *host, bool splits)
{
	struct speeds speeds;
	struct link link;

	link_connect(&link, host, splits);
	if (splits)
		check(&link);
	speeds.write = measure(&link, IBV_WR_RDMA_WRITE);
	speeds.read = measure(&link, IBV_WR_RDMA_READ);
	say(&link, GOODBYE);
	link_close(&link);
	return speeds;
}

static void print_gain(const char *name, double whole, double split)
{
	printf("%-6s%10.0f Mbit/s unsplit %10.0f Mbit/s split   %.2fx\n", name,
	       whole, split, split / whole);
}

static void give_up(int signal __attribute__((unused)))
{
	static const char line[] =
		"split-test: the other host has gone silent\n";

	(void)!write(STDERR_FILENO, line, sizeof(line) - 1);
	_exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
	struct speeds whole, split;

	signal(SIGALRM, give_up);
	if (argc < 2) {
		serve();
		return 0;
	}
	whole = try(argv[1], false);
	split = try(argv[1], true);
	print_gain("WRITE", whole.write, split.write);
	print_gain("READ", whole.read, split.read);
	return 0;
}
