// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The target's device sees only the tail. So both ends number the QP's WRITEs with
 * immediate, and a lane writes the length to the target's mailbox along with the body.
 */
#include "lengths.h"

#include <endian.h>

#include "control.h"

void sb_lengths_clear(struct sb_shaper *shaper)
{
	struct sb_mailbox *mailbox = shaper->mailbox;

	memset(mailbox->lengths, 0, sizeof(mailbox->lengths));
	mailbox->notice.immediates = 0;
	shaper->immediates.polled = 0;
}

static bool is_taken(const struct sb_shaper *shaper, uint32_t number)
{
	const struct sb_length *last =
		&shaper->mailbox->peer_lengths[number % SB_LENGTHS];
	uint32_t polled = shaper->immediates.polled_by_peer;

	return last->bytes && be32toh(last->number) - polled <= INT32_MAX;
}

bool sb_lengths_can_send(struct sb_shaper *shaper,
			 const struct sb_request *request)
{
	/* Well ahead, so that no request has to wait for the answer. */
	if (is_taken(shaper, request->immediate) ||
	    request->immediate - shaper->immediates.polled_by_peer >
		    SB_LENGTHS / 2)
		sb_control_fetch(shaper);
	return !is_taken(shaper, request->immediate);
}

struct ibv_send_wr sb_lengths_request(struct sb_shaper *shaper,
				      const struct sb_request *request,
				      struct ibv_sge *sge)
{
	uint32_t place = request->immediate % SB_LENGTHS;
	struct sb_length *length = &shaper->mailbox->peer_lengths[place];

	*length = (struct sb_length){ htobe32(request->immediate),
				      htobe32(request->length) };
	*sge = sb_mailbox_part(shaper, length, sizeof(*length));
	return sb_mailbox_request(shaper, IBV_WR_RDMA_WRITE, sge,
				  offsetof(struct sb_mailbox, lengths) +
					  place * sizeof(*length));
}

void sb_lengths_restore(struct sb_shaper *shaper, struct ibv_wc *wc)
{
	uint32_t number = shaper->immediates.polled++;
	struct sb_mailbox *mailbox = shaper->mailbox;
	struct sb_length *length = &mailbox->lengths[number % SB_LENGTHS];
	uint32_t bytes = __atomic_load_n(&length->bytes, __ATOMIC_ACQUIRE);

	if (bytes && be32toh(length->number) == number) {
		wc->byte_len = be32toh(bytes);
		length->bytes = 0;
	}
	__atomic_store_n(&mailbox->notice.immediates, htobe32(number + 1),
			 __ATOMIC_RELEASE);
}
