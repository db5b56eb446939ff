/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef FLOWS_DELAY_H
#define FLOWS_DELAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NEVER UINT64_MAX

/* Gives each value back after a fixed delay, so a ring stays sorted. */
struct delay_line {
	struct delay_entry *entries;
	size_t capacity;
	size_t head;
	size_t tail;
	uint64_t delay_ns;
};

void delay_init(struct delay_line *line, uint64_t delay_ns, size_t capacity);
void delay_destroy(struct delay_line *line);
void delay_push(struct delay_line *line, uint64_t value, uint64_t now_ns);
bool delay_pop(struct delay_line *line, uint64_t *value, uint64_t now_ns);
uint64_t delay_next_due_ns(const struct delay_line *line);

#endif
