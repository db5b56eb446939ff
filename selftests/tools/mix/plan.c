// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "plan.h"

#include "split.h"

static uint32_t draw(uint64_t *state, uint32_t bound)
{
	return random_next(state) % bound;
}

static uint32_t large_length(uint64_t *state)
{
	return THRESHOLD - 1 +
	       (draw(state, 8) ? draw(state, MAX_LENGTH - THRESHOLD) :
				 draw(state, 2));
}

static void draw_kind(struct step *step, const struct step *before,
		      uint64_t *state)
{
	uint32_t kind = draw(state, 16);

	step->opcode = IBV_WR_RDMA_WRITE;
	step->length = large_length(state);
	if (before && before->opcode == IBV_WR_RDMA_READ && kind % 2) {
		step->relays = true;
		step->flags = IBV_SEND_FENCE;
		step->length = before->length;
	} else if (kind < 2 || kind == 8) {
		step->opcode = IBV_WR_RDMA_READ;
	} else if (kind == 2 || kind == 9) {
		step->opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
	} else if (kind == 3) {
		step->opcode = IBV_WR_ATOMIC_FETCH_AND_ADD;
		step->length = sizeof(uint64_t);
	} else if (kind < 8) {
		step->opcode = kind < 6 ? IBV_WR_SEND : IBV_WR_RDMA_WRITE;
		step->flags = kind % 2 ? IBV_SEND_INLINE : 0;
		step->length =
			1 + draw(state, kind % 2 ? MAX_INLINE : MAX_SEND);
	}
}

static void draw_step(struct step *step, const struct step *before,
		      uint64_t *state)
{
	draw_kind(step, before, state);
	step->offset = draw(state, WRITTEN_BYTES - step->length);
	/* As programs do: the same place again, or the next. */
	if (before &&
	    before->offset + before->length + step->length < WRITTEN_BYTES &&
	    !draw(state, 3))
		step->offset = before->offset + draw(state, 2) * before->length;
	if (step->relays)
		step->offset += RELAY_OFFSET;
	step->sges = step->length > MAX_INLINE ? 1 + draw(state, MAX_SGES) : 1;
	step->chained = !draw(state, 3);
	if (draw(state, 3))
		step->flags |= IBV_SEND_SIGNALED;
}

static void draw_fault(struct plan *plan, uint64_t *state)
{
	unsigned int index = STEPS / 2 + draw(state, STEPS / 2);
	struct step *step = &plan->steps[index];

	for (;
	     step->opcode != IBV_WR_RDMA_WRITE || step->flags & IBV_SEND_INLINE;
	     step++)
		if (++index == STEPS)
			return;
	plan->failing = index;
	step->fault = FAULT_RKEY + draw(state, 3);
	/* A local error flushes whatever happens to be under way, so nothing may be. */
	if (step->fault == FAULT_LKEY) {
		step[-1].chained = false;
		step[-1].flags |= IBV_SEND_SIGNALED;
	}
}

static void keep_writes_apart(struct plan *plan)
{
	uint32_t used = 0;

	for (struct step *step = plan->steps; step < plan->steps + STEPS;
	     step++) {
		if (!step_marks(step))
			continue;
		step->offset = used;
		used += step->length;
	}
	check(used <= RELAXED_BYTES, "seed %ju writes too much",
	      (uintmax_t)plan->seed);
}

void plan_draw(struct plan *plan, uint64_t seed)
{
	uint64_t state = seed;

	*plan = (struct plan){ .seed = seed,
			       .extended = seed & 1,
			       .signal_all = !draw(&state, 4),
			       .shared = seed % 3 == 0,
			       .waived = (seed & 6) == 4,
			       .relaxed = (seed & 6) == 6,
			       .failing = STEPS };
	for (int i = 0; i < STEPS; i++) {
		draw_step(&plan->steps[i], i ? &plan->steps[i - 1] : NULL,
			  &state);
		/* rxe in rdma-core 44 takes these entries to be of one length. */
		while (plan->extended &&
		       plan->steps[i].length % plan->steps[i].sges)
			plan->steps[i].sges--;
		/* So a full queue always has a completion to wait for. */
		if (i % 4 == 3) {
			plan->steps[i].chained = false;
			plan->steps[i].flags |= IBV_SEND_SIGNALED;
		}
	}
	if (seed & 4)
		keep_writes_apart(plan);
	else if (seed & 2)
		draw_fault(plan, &state);
}
