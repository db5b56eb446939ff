/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef FLOWS_ARENA_H
#define FLOWS_ARENA_H

#include <stddef.h>
#include <stdint.h>

/* All message memory, in one block that each device registers once. */
struct arena {
	uint8_t *base;
	size_t bytes;
};

extern struct arena arena;

void arena_create(uint32_t flow_count);
const uint8_t *arena_pattern(uint32_t flow, uint64_t message);
uint8_t *arena_rdma_buffer(uint32_t flow, uint32_t slot);
uint8_t *arena_recv_buffer(uint32_t flow, uint32_t slot);
uint64_t *arena_atomic_counter(uint32_t flow);
uint64_t *arena_atomic_result(uint32_t flow, uint32_t slot);

#endif
