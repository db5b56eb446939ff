// SPDX-License-Identifier: GPL-2.0
/*
 * READ data at its requester: whether it is whole, and whether it would gain by
 * another path.
 *
 * rxe sends a READ's data in one burst, which draws marks even on a path that
 * it has to itself. The responder cannot tell, but the requester can: packets
 * of one burst arrive at the rate of the slowest link. While the stream as a
 * whole gets about that much, the requester keeps its marks to itself.
 */
#include "reads.h"

#define METERED_PACKETS 16

/* rxe ignores all responses after a gap in READ data, so that is no progress. */
bool sb_reads_gap(const struct sb_reads *reads, const struct sb_order *order,
		  enum sb_answer answer, u32 psn)
{
	if (sb_psn_diff(psn, order->acked) < 0 ||
	    sb_psn_diff(psn, order->unused) >= 0)
		return false;
	/* Of a READ from before pairing, we may have missed the end. */
	if (reads->state == SB_READING_WITHIN)
		return sb_psn_diff(reads->next, order->acked) >= 0 &&
		       sb_psn_diff(psn, reads->next) > 0;
	return reads->state == SB_READING_BETWEEN &&
	       (answer == SB_ANSWER_READ_MIDDLE ||
		answer == SB_ANSWER_READ_LAST);
}

/* A response has made progress. */
void sb_reads_follow(struct sb_reads *reads, enum sb_answer answer, u32 psn)
{
	if (answer == SB_ANSWER_READ_FIRST || answer == SB_ANSWER_READ_MIDDLE)
		sb_reads_expect(reads, sb_psn_add(psn, 1));
	else if (answer == SB_ANSWER_READ_LAST ||
		 reads->state == SB_READING_WITHIN)
		reads->state = SB_READING_BETWEEN;
}

void sb_reads_arrived(struct sb_reads *reads, u32 packets, u32 waited_ns,
		      bool same_read, u32 rtt_ns, struct sb_paths *paths)
{
	if (same_read)
		sb_link_sample(&paths->return_link_ns, reads->gaps_ns,
			       waited_ns / packets);

	reads->packets += packets;
	reads->elapsed_ns =
		sb_min((u64)reads->elapsed_ns + waited_ns, 2000ULL * SB_MS);
	if (reads->packets < METERED_PACKETS || reads->elapsed_ns < rtt_ns)
		return;
	reads->packet_ns = reads->elapsed_ns / reads->packets;
	reads->elapsed_ns = 0;
	reads->packets = 0;
}

bool sb_reads_content(const struct sb_reads *reads,
		      const struct sb_paths *paths)
{
	/* A peer that has never probed may need its CNPs to slow down. */
	return paths->probes_us && paths->return_link_ns &&
	       !sb_link_starves(paths->return_link_ns, reads->packet_ns);
}
