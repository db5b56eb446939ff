// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "hazards.h"

/* Keys are not compared, since two may cover the same memory. */
static uint32_t first_conflict(const struct sb_request *request,
			       const struct sb_footprint *earlier)
{
	uint64_t start = request->wr.wr.rdma.remote_addr + request->issued;
	bool fenced = request->wr.send_flags & IBV_SEND_FENCE;

	if (earlier->barrier || (fenced && earlier->reads) ||
	    start - earlier->address < earlier->span)
		return request->issued;
	if (earlier->span &&
	    earlier->address - start < request->body - request->issued)
		return request->issued + (earlier->address - start);
	return request->body;
}

static void consider(struct sb_hazards *hazards,
		     const struct sb_request *request,
		     const struct sb_footprint *earlier)
{
	uint32_t conflict = first_conflict(request, earlier);

	/* A fence holds up all that follows it. */
	if (earlier->fenced && hazards->reads)
		conflict = request->issued;
	hazards->reads |= earlier->reads;
	hazards->clear = MIN(hazards->clear, conflict);
	hazards->bytes_ahead += earlier->length;
	if (conflict == request->issued)
		hazards->will_pass = false;
	hazards->will_pass |= earlier->signalled;
}

/* Earlier bodies are no hazard here, as a chunk waits for those that it overlaps. */
struct sb_hazards sb_hazards_find(const struct sb_shaper *shaper,
				  const struct sb_request *request)
{
	const struct sb_request *earlier =
		TAILQ_FIRST(&shaper->backlog.requests);
	const struct sb_history *history = &shaper->history;
	struct sb_hazards hazards = { .clear = request->body };

	for (uint32_t i = 0; i < sb_history_count(history); i++)
		consider(&hazards, request, sb_history_at(history, i));
	for (; earlier != request; earlier = TAILQ_NEXT(earlier, link)) {
		struct sb_footprint tail =
			sb_footprint_of(history, &earlier->wr);

		tail.address += earlier->body;
		tail.span -= earlier->body;
		consider(&hazards, request, &tail);
	}
	return hazards;
}
