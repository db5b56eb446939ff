// SPDX-License-Identifier: GPL-2.0
/*
 * The proof that a response stream has nothing left in the fabric.
 *
 * Nothing acknowledges a response. So a fence, which is a probe, follows the
 * stream's packets through the same queues, and its echo says that they have
 * all left. Later packets are held until then, or until a deadline.
 */
#include "fence.h"

/* At most, a stream that gets no echo is held for one part in 2^this. */
#define MAX_FAILURES 6

/* The steering has been aimed, and every packet so far has been sent. */
void sb_fence_move(struct sb_fence *fence, struct sb_step *step)
{
	struct sb_probe_order probe = { .port = fence->steering.port };

	if (fence->failures &&
	    step->now <
		    fence->since + ((u64)fence->patience_ns << fence->failures))
		return;

	fence->since = step->now;
	fence->patience_ns =
		sb_min(sb_hold_patience_ns(fence->rtt_ns),
		       sb_step_longest_hold_ns(step, fence->rtt_ns));
	/* Hold nothing for a peer that may never echo. */
	if (READ_ONCE(step->paths->echoed_at)) {
		fence->steering.draining = true;
		probe.flags = SB_PROBE_FENCE;
	} else {
		fence->failures = sb_min(fence->failures + 1, MAX_FAILURES);
	}
	sb_step_send(step, probe);
}

/* The hold ends with no proof, and the next must wait. */
void sb_fence_give_up(struct sb_fence *fence, struct sb_step *step)
{
	if (fence->steering.draining)
		fence->failures = sb_min(fence->failures + 1, MAX_FAILURES);
	sb_steering_abort(&fence->steering, step);
}

void sb_fence_expire(struct sb_fence *fence, struct sb_step *step)
{
	if (!fence->steering.draining || step->now < sb_fence_deadline(fence))
		return;
	step->outcomes |= SB_HOLD_EXPIRED;
	sb_fence_give_up(fence, step);
}

void sb_fence_echo(struct sb_fence *fence, const struct sb_echo *echo,
		   struct sb_step *step)
{
	struct sb_steering *steering = &fence->steering;

	if (!(echo->flags & SB_PROBE_FENCE) || echo->port != steering->port)
		return;
	/* One that is too late, even by several fences, says how long the next needs. */
	fence->rtt_ns = sb_elapsed(step->now, echo->sent_at);
	if (echo->sent_at < fence->since)
		return;
	/* If no hold may last that long, the next would fail too. */
	if (fence->rtt_ns < sb_step_longest_hold_ns(step, fence->rtt_ns))
		fence->failures = 0;
	if (steering->draining)
		fence->moves += sb_steering_move(steering, true, step);
}

/* The stream's path is dead. */
void sb_fence_escape(struct sb_fence *fence, u16 port, struct sb_step *step)
{
	sb_steering_abort(&fence->steering, step);
	if (sb_steering_aim(&fence->steering, port,
			    SEQBALANCE_REASON_DEAD_PATH))
		fence->moves += sb_steering_move(&fence->steering, false, step);
}
