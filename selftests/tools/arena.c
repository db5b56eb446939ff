// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Message memory.
 *
 * Every message is a window on one block of random bytes, at an offset that
 * depends on its flow and number. Sending therefore writes nothing, and
 * checking is one memcmp().
 */
#include "arena.h"

#include <sys/mman.h>

#include "options.h"
#include "util.h"

/* A prime above any depth, so that a buffer never expects what it last held. */
#define PATTERN_WINDOWS 65521
#define PATTERN_FLOW_STEP 40499

struct arena arena;

static uint64_t *atomic_words;
static uint8_t *rdma_buffers;
static uint8_t *recv_buffers;

static size_t buffer_offset(uint32_t flow, uint32_t slot)
{
	/* Data that nobody checks can all land in one place. */
	return options.verify ?
		       ((size_t)flow * options.depth + slot) * options.size :
		       0;
}

static void fill_pattern(uint64_t *words, size_t count)
{
	uint64_t state = 0;

	for (size_t i = 0; i < count; i++)
		words[i] = random_next(&state);
}

void arena_create(uint32_t flow_count)
{
	size_t pattern_words =
		((size_t)options.size + PATTERN_WINDOWS) / sizeof(uint64_t) + 1;
	size_t words = pattern_words + (size_t)flow_count * (options.depth + 1);
	size_t buffer_bytes =
		flow_count ? buffer_offset(flow_count - 1, options.depth - 1) +
				     options.size :
			     0;
	size_t rdma_bytes = options.op == OP_SEND || options.op == OP_ATOMIC ?
				    0 :
				    buffer_bytes;
	size_t recv_bytes = options_need_receives() ? buffer_bytes : 0;
	uint64_t *block;

	arena.bytes = words * sizeof(uint64_t) + rdma_bytes + recv_bytes;
	block = mmap(NULL, arena.bytes, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (block == MAP_FAILED)
		err(EXIT_FAILURE, "cannot allocate %zu bytes for messages",
		    arena.bytes);

	arena.base = (uint8_t *)block;
	atomic_words = block + pattern_words;
	rdma_buffers = (uint8_t *)(block + words);
	recv_buffers = rdma_buffers + rdma_bytes;
	if (options.verify)
		fill_pattern(block, pattern_words);
}

const uint8_t *arena_pattern(uint32_t flow, uint64_t message)
{
	return arena.base +
	       ((uint64_t)flow * PATTERN_FLOW_STEP + message) % PATTERN_WINDOWS;
}

/* Where the data of a WRITE or READ lands. */
uint8_t *arena_rdma_buffer(uint32_t flow, uint32_t slot)
{
	return rdma_buffers + buffer_offset(flow, slot);
}

uint8_t *arena_recv_buffer(uint32_t flow, uint32_t slot)
{
	return recv_buffers + buffer_offset(flow, slot);
}

uint64_t *arena_atomic_counter(uint32_t flow)
{
	return atomic_words + (size_t)flow * (options.depth + 1);
}

uint64_t *arena_atomic_result(uint32_t flow, uint32_t slot)
{
	return arena_atomic_counter(flow) + 1 + slot;
}
