// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "history.h"

#include <stdlib.h>

#include "base/units.h"

/* rxe frees a place in its queue before the completion has been polled. */
static uint32_t ring_size(const struct sb_history *history)
{
	return 2 * history->depth + 1;
}

static struct sb_footprint *slot(const struct sb_history *history,
				 uint64_t number)
{
	return &history->ring[number % ring_size(history)];
}

bool sb_history_init(struct sb_history *history, uint32_t depth)
{
	*history = (struct sb_history){ .depth = depth };
	history->ring = calloc(ring_size(history), sizeof(*history->ring));
	return history->ring;
}

void sb_history_clear(struct sb_history *history)
{
	*history = (struct sb_history){ .ring = history->ring,
					.depth = history->depth };
}

static void drop_oldest(struct sb_history *history)
{
	const struct sb_footprint *footprint = slot(history, history->oldest++);

	history->bytes -= footprint->bytes;
	history->timed_bytes -= footprint->timed ? footprint->bytes : 0;
	history->forgotten += footprint->signalled;
}

void sb_history_bar(struct sb_history *history, unsigned int passing)
{
	if (!(passing & SB_PASS_WRITES))
		history->write_barrier = history->next;
	if (!(passing & SB_PASS_READS))
		history->read_barrier = history->next;
}

void sb_history_add(struct sb_history *history, struct sb_footprint footprint)
{
	if (history->next - history->oldest == ring_size(history))
		drop_oldest(history);
	*slot(history, history->next++) = footprint;
	history->bytes += footprint.bytes;
	history->timed_bytes += footprint.timed ? footprint.bytes : 0;
	history->expected += footprint.signalled;
	sb_history_bar(history, footprint.passing);
}

void sb_history_retire(struct sb_history *history)
{
	history->polled += sb_history_awaits(history);
	while (history->forgotten < history->polled)
		drop_oldest(history);
}

uint32_t sb_history_count(const struct sb_history *history)
{
	return MIN(history->next - history->oldest, history->depth);
}

bool sb_history_ends_signalled(const struct sb_history *history)
{
	return !sb_history_is_empty(history) &&
	       slot(history, history->next - 1)->signalled;
}
