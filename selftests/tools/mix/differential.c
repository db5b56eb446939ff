// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>
#include <unistd.h>

#include "cases.h"
#include "split.h"
#include "watcher.h"

#define THREADS 3
#define WRONG_KEY 0x00abcd01
/* Packets that lanes sent before a local error are still on their way. */
#define STRAGGLER_US 100000
/* 134 ms. */
#define SHORT_TIMEOUT 15

struct run {
	const struct plan *plan;
	struct pair pair;
	struct watcher watcher;
	struct ibv_send_wr wrs[STEPS];
	struct ibv_sge sges[STEPS][MAX_SGES];
	struct ibv_wc completions[STEPS];
	unsigned int completion_count;
	/* Requests up to this number have completed. */
	unsigned int completed;
};

/* A list takes its pieces from back to front, so that it is not one buffer. */
static void lay_out(struct run *run, unsigned int index)
{
	const struct step *step = &run->plan->steps[index];
	uint8_t *place = run->pair.src.memory +
			 (index - step->relays) * MAX_LENGTH + step->length;
	uint32_t done = 0;

	for (int i = 0; i < step->sges; i++) {
		bool even = run->plan->extended || i == step->sges - 1;
		uint32_t length = (step->length - done) /
				  (even ? step->sges - i : 2 + (int)index % 3);

		place -= length;
		run->sges[index][i] =
			(struct ibv_sge){ (uintptr_t)place, length,
					  step->fault == FAULT_LKEY ?
						  WRONG_KEY :
						  run->pair.src.mr->lkey };
		for (uint32_t byte = 0; !step->relays && byte < length; byte++)
			place[byte] = mark(index, done + byte);
		done += length;
	}
}

static void prepare(struct run *run, unsigned int index)
{
	const struct step *step = &run->plan->steps[index];
	uintptr_t base = (uintptr_t)run->pair.dst.memory;
	struct ibv_send_wr *wr = &run->wrs[index];
	uint32_t rkey = run->pair.dst.mr->rkey;

	lay_out(run, index);
	*wr = (struct ibv_send_wr){
		.wr_id = index + 1,
		.next = step->chained ? wr + 1 : NULL,
		.sg_list = run->sges[index],
		.num_sge = step->sges,
		.opcode = step->opcode,
		.send_flags = step->flags,
		.imm_data = index,
		.wr.rdma = { base + step->offset,
			     step->fault == FAULT_RKEY ? WRONG_KEY : rkey },
	};
	if (step->fault == FAULT_RANGE)
		wr->wr.rdma.remote_addr =
			base + MEMORY_BYTES - step->length / 2;
	if (step->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		wr->wr.atomic = (typeof(wr->wr.atomic)){ base + COUNTER_OFFSET,
							 1, 0, rkey };
}

static void await_one(struct run *run)
{
	struct ibv_wc wc = pair_await(&run->pair);

	check(wc.wr_id > run->completed && wc.wr_id <= STEPS,
	      "seed %ju: completion %ju follows %u", (uintmax_t)run->plan->seed,
	      (uintmax_t)wc.wr_id, run->completed);
	run->completed = wc.wr_id;
	run->completions[run->completion_count++] = wc;
}

/* What the application may reuse as soon as it has posted. */
static void scribble(struct run *run, unsigned int index)
{
	if (run->wrs[index].send_flags & IBV_SEND_INLINE)
		memset((void *)(uintptr_t)run->sges[index]->addr, 0xff,
		       run->sges[index]->length);
	memset(run->sges[index], 0xff, sizeof(run->sges[index]));
	memset(&run->wrs[index], 0xff, sizeof(run->wrs[index]));
}

static void post_all(struct run *run)
{
	for (unsigned int next = 0, end; next < STEPS; next = end) {
		const struct step *steps = run->plan->steps;

		for (end = next + 1; steps[end - 1].chained;)
			end++;
		while (end - run->completed > DEPTH ||
		       (steps[next].fault == FAULT_LKEY &&
			run->completed < next))
			await_one(run);
		check(pair_post(&run->pair, &run->wrs[next]) == end - next,
		      "seed %ju: the queue is full too soon",
		      (uintmax_t)run->plan->seed);
		for (unsigned int i = next; i < end; i++)
			scribble(run, i);
	}
	while (run->completed < STEPS)
		await_one(run);
}

/* Runs the command, if there is one, with these two words after it. */
static void ask_fabric(const char *command, const char *verb, uint64_t seed)
{
	char line[256];

	if (!command)
		return;
	snprintf(line, sizeof(line), "%s %s %ju", command, verb,
		 (uintmax_t)seed);
	check(!system(line), "'%s' has failed", line);
}

static struct run *execute(const struct plan *plan, bool split,
			   const char *fabric)
{
	struct run *run = xcalloc(1, sizeof(*run));
	struct ibv_wc extra;

	run->plan = plan;
	run->pair = (struct pair){ .extended = plan->extended,
				   .signal_all = plan->signal_all,
				   .shared = plan->shared,
				   .relaxed = plan->relaxed,
				   .label = !!fabric,
				   .timeout = fabric ? SHORT_TIMEOUT : 0 };
	pair_create(&run->pair);
	if (plan->waived)
		split_waive_order(&run->pair.src);
	if (fabric)
		split_keep_label(&run->pair);
	if (split)
		split_connect(&run->pair);
	else
		pair_connect(&run->pair);
	for (unsigned int i = 0; i < STEPS; i++) {
		prepare(run, i);
		end_receive(&run->pair.dst, i, RECEIVE_OFFSET + i * MAX_SEND,
			    MAX_SEND);
	}
	ask_fabric(fabric, "break", plan->seed);
	watcher_start(&run->watcher, plan, &run->pair.dst);
	post_all(run);
	ask_fabric(fabric, "repair", plan->seed);
	watcher_stop(&run->watcher);
	if (split && plan->failing < STEPS)
		usleep(STRAGGLER_US);
	check(!pair_poll(&run->pair, &extra), "there is a completion too many");
	return run;
}

/* After an error, the other fields mean nothing. */
static bool same_completion(const struct ibv_wc *a, const struct ibv_wc *b)
{
	if (a->wr_id != b->wr_id || a->status != b->status)
		return false;
	if (a->status)
		return true;
	if (a->wc_flags & IBV_WC_WITH_IMM && a->imm_data != b->imm_data)
		return false;
	return a->opcode == b->opcode && a->byte_len == b->byte_len;
}

static void compare_completions(uint64_t seed, const struct ibv_wc *stock,
				unsigned int stock_count,
				const struct ibv_wc *split,
				unsigned int split_count)
{
	check(stock_count == split_count,
	      "seed %ju: %u completions in place of %u", (uintmax_t)seed,
	      split_count, stock_count);
	for (; stock_count--; stock++, split++)
		check(same_completion(stock, split),
		      "seed %ju: completion %ju, status %d, %u bytes, in place of %ju, %d, %u",
		      (uintmax_t)seed, (uintmax_t)split->wr_id, split->status,
		      split->byte_len, (uintmax_t)stock->wr_id, stock->status,
		      stock->byte_len);
}

/* rxe checks a WRITE's whole range first, but each chunk is a WRITE of its own. */
static void excuse_overrun(const struct plan *plan, const uint8_t *stock,
			   uint8_t *split)
{
	const struct step *step = &plan->steps[plan->failing];
	uint32_t at;

	if (plan->failing == STEPS || step->fault != FAULT_RANGE)
		return;
	at = MEMORY_BYTES - step->length / 2;
	memcpy(split + at, stock + at, MEMORY_BYTES - at);
}

static void compare_memory(const struct plan *plan, const char *whose,
			   const uint8_t *stock, const uint8_t *split)
{
	uint32_t at = 0;

	if (!memcmp(stock, split, MEMORY_BYTES))
		return;
	while (stock[at] == split[at])
		at++;
	errx(EXIT_FAILURE,
	     "seed %ju: byte %u of %s memory is from request %u in place of %u",
	     (uintmax_t)plan->seed, at, whose, split[at] >> 2, stock[at] >> 2);
}

static void compare(const struct run *stock, struct run *split)
{
	const struct plan *plan = stock->plan;
	uintmax_t seed = plan->seed;

	compare_completions(seed, stock->completions, stock->completion_count,
			    split->completions, split->completion_count);
	compare_completions(seed, stock->watcher.receives,
			    stock->watcher.receive_count,
			    split->watcher.receives,
			    split->watcher.receive_count);
	excuse_overrun(plan, stock->pair.dst.memory, split->pair.dst.memory);
	compare_memory(plan, "the peer's", stock->pair.dst.memory,
		       split->pair.dst.memory);
	compare_memory(plan, "local", stock->pair.src.memory,
		       split->pair.src.memory);
}

void case_random(const char *seeds)
{
	uint64_t first, last, split_writes = 0, faults = 0;
	struct plan plan;
	char *rest;

	first = strtoull(seeds, &rest, 10);
	check(*rest == '-', "seeds are FIRST-LAST");
	last = strtoull(rest + 1, &rest, 10);
	for (uint64_t seed = first; seed <= last; seed++) {
		struct run *stock, *split;

		plan_draw(&plan, seed);
		stock = execute(&plan, false, NULL);
		split = execute(&plan, true, *rest ? rest + 1 : NULL);
		compare(stock, split);
		split_writes += split_stats(&split->pair).split_writes;
		faults += plan.failing < STEPS;
		pair_destroy(&stock->pair);
		pair_destroy(&split->pair);
		free(stock);
		free(split);
	}
	printf("seeds %s: %ju WRITEs split, %ju faults\n", seeds,
	       (uintmax_t)split_writes, (uintmax_t)faults);
	check(split_writes > 5 * (last - first + 1),
	      "too few WRITEs have been split");
}

static void *run_seeds(void *seeds)
{
	case_random(seeds);
	return NULL;
}

void case_threads(const char *seeds)
{
	pthread_t threads[THREADS];
	struct pair first = {};

	/* The first split on a device replaces its ops, which other threads read. */
	pair_create(&first);
	split_connect(&first);
	pair_destroy(&first);

	for (int i = 0; i < THREADS; i++)
		must_succeed(pthread_create(&threads[i], NULL, run_seeds,
					    (void *)seeds),
			     "start a thread");
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}
