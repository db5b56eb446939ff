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
	struct sb_footprint footprint = {
		.wr_id = wr->wr_id,
		.fenced = wr->send_flags & IBV_SEND_FENCE,
		.signalled = history->signal_all ||
			     wr->send_flags & IBV_SEND_SIGNALED,
	};

	switch (wr->opcode) {
	case IBV_WR_SEND:
	case IBV_WR_SEND_WITH_IMM:
		break;
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_WRITE_WITH_IMM:
	case IBV_WR_RDMA_READ:
		footprint.address = wr->wr.rdma.remote_addr;
		footprint.span = sb_wr_length(wr);
		footprint.reads = wr->opcode == IBV_WR_RDMA_READ;
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		footprint.address = wr->wr.atomic.remote_addr;
		footprint.span = sizeof(uint64_t);
		footprint.reads = true;
		break;
	default:
		footprint.barrier = true;
	}
	footprint.length = footprint.span;
	return footprint;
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

const struct sb_footprint *sb_history_at(const struct sb_history *history,
					 uint32_t index)
{
	return slot(history, history->next - sb_history_count(history) + index);
}
