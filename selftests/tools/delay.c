// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Timers for pauses and late receives. */
#include "delay.h"

#include "util.h"

struct delay_entry {
	uint64_t due_ns;
	uint64_t value;
};

void delay_init(struct delay_line *line, uint64_t delay_ns, size_t capacity)
{
	*line = (struct delay_line){
		.entries = xcalloc(capacity, sizeof(*line->entries)),
		.capacity = capacity,
		.delay_ns = delay_ns,
	};
}

void delay_destroy(struct delay_line *line)
{
	free(line->entries);
}

void delay_push(struct delay_line *line, uint64_t value, uint64_t now_ns)
{
	struct delay_entry *entry =
		&line->entries[line->tail++ % line->capacity];

	entry->due_ns = now_ns + line->delay_ns;
	entry->value = value;
}

bool delay_pop(struct delay_line *line, uint64_t *value, uint64_t now_ns)
{
	if (delay_next_due_ns(line) > now_ns)
		return false;
	*value = line->entries[line->head++ % line->capacity].value;
	return true;
}

uint64_t delay_next_due_ns(const struct delay_line *line)
{
	return line->head == line->tail ?
		       NEVER :
		       line->entries[line->head % line->capacity].due_ns;
}
