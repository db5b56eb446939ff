// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Only the peer knows how its memory is registered, and lists the keys that we ask
 * about. A key may come to name another region, so the list vouches only for
 * requests that were posted before it was read.
 */
#include "waiver.h"

#include "control.h"

static bool is_among(const uint32_t keys[SB_LISTED_KEYS], uint32_t key)
{
	for (int i = 0; i < SB_LISTED_KEYS; i++)
		if (keys[i] == key)
			return true;
	return false;
}

bool sb_waiver_covers(const struct sb_shaper *shaper,
		      const struct ibv_send_wr *wr)
{
	uint32_t rkey = wr->wr.rdma.rkey;

	if (shaper->policy.relaxed_ordering)
		return true;
	if (!shaper->waiver.any_keys || !rkey ||
	    !is_among(shaper->waiver.keys, rkey))
		return false;
	for (int i = 0; sb_wr_reads(wr) && i < wr->num_sge; i++)
		if (!sb_domain_is_relaxed(shaper->domain, wr->sg_list[i].lkey))
			return false;
	return true;
}

bool sb_waiver_holds(const struct sb_shaper *shaper,
		     const struct sb_request *request)
{
	return !(request->wr.send_flags & IBV_SEND_FENCE) &&
	       sb_waiver_covers(shaper, &request->wr) &&
	       (shaper->policy.relaxed_ordering ||
		request->number < shaper->waiver.known_until);
}

/* A READ still sees earlier WRITEs and no later ones. A fence holds up all that follows. */
unsigned int sb_waiver_passing(const struct sb_shaper *shaper,
			       const struct ibv_send_wr *wr)
{
	if (wr->send_flags & IBV_SEND_FENCE)
		return 0;
	if (wr->opcode == IBV_WR_SEND || wr->opcode == IBV_WR_SEND_WITH_IMM)
		return SB_PASS_ALL;
	if (!sb_wr_is_rdma(wr))
		return 0;
	if (sb_wr_reads(wr))
		return sb_waiver_covers(shaper, wr) ? SB_PASS_READS : 0;
	return !sb_wr_length(wr) || sb_waiver_covers(shaper, wr) ?
		       SB_PASS_WRITES :
		       0;
}

void sb_waiver_inquire(struct sb_shaper *shaper, const struct ibv_send_wr *wr)
{
	struct sb_waiver *waiver = &shaper->waiver;
	uint32_t rkey = wr->wr.rdma.rkey;

	if (shaper->policy.relaxed_ordering || shaper->given_up ||
	    !shaper->control.ready || !sb_control_is_free(&shaper->control) ||
	    is_among(waiver->keys, rkey) || is_among(waiver->asked, rkey))
		return;
	waiver->asked[waiver->next_asked++ % SB_LISTED_KEYS] = rkey;
	sb_control_say(shaper, SB_WORD_ASK, 0, rkey, 0);
}

void sb_waiver_answer(struct sb_shaper *shaper, uint32_t rkey)
{
	if (sb_domain_list(shaper->domain, &shaper->control.listing, rkey) &&
	    sb_control_is_free(&shaper->control))
		sb_control_say(shaper, SB_WORD_LISTED, 0, 0, 0);
}
