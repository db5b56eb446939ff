// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "history.h"

#include <stdlib.h>

#include "units.h"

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

bool sb_history_init(struct sb_history *history, uint32_t depth,
		     bool signal_all)
{
	*history =
		(struct sb_history){ .depth = depth, .signal_all = signal_all };
	history->ring = calloc(ring_size(history), sizeof(*history->ring));
	return history->ring;
}

void sb_history_clear(struct sb_history *history)
{
	history->oldest = history->next;
	history->signalled = 0;
	history->overwritten = 0;
}

struct sb_footprint sb_footprint_of(const struct sb_history *history,
				    const struct ibv_send_wr *wr)
{
	uint32_t length = sb_wr_length(wr);

	return (struct sb_footprint){
		.wr_id = wr->wr_id,
		.tail = length,
		.length = length,
		.signalled = history->signal_all ||
			     wr->send_flags & IBV_SEND_SIGNALED,
	};
}

void sb_history_add(struct sb_history *history, struct sb_footprint footprint)
{
	if (history->next - history->oldest == ring_size(history) &&
	    slot(history, history->oldest++)->signalled) {
		history->signalled--;
		history->overwritten++;
	}
	*slot(history, history->next++) = footprint;
	history->signalled += footprint.signalled;
}

/* Counting is right in whatever order several threads report completions. */
const struct sb_footprint *sb_history_retire(struct sb_history *history)
{
	const struct sb_footprint *footprint;

	if (history->overwritten) {
		history->overwritten--;
		return NULL;
	}
	if (!history->signalled)
		return NULL;
	history->signalled--;
	do
		footprint = slot(history, history->oldest++);
	while (!footprint->signalled);
	return footprint;
}

uint32_t sb_history_count(const struct sb_history *history)
{
	return MIN(history->next - history->oldest, history->depth);
}

bool sb_history_is_empty(const struct sb_history *history)
{
	return history->oldest == history->next;
}

bool sb_history_ends_signalled(const struct sb_history *history)
{
	return !sb_history_is_empty(history) &&
	       slot(history, history->next - 1)->signalled;
}

uint64_t sb_history_bytes(const struct sb_history *history)
{
	uint64_t bytes = 0;

	for (uint64_t i = history->oldest; i < history->next; i++)
		bytes += slot(history, i)->tail;
	return bytes;
}
