// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "control.h"

#include <endian.h>

#include "hidden.h"
#include "policy/labels.h"
#include "report.h"

#define MOST_READS 16
/* The most that has an end: rxe takes 7 for no limit. */
#define RETRIES 6
/* This leaves room to open every lane, and to answer for each of the peer's. */
#define MOST_OPTIONAL_WORDS 8

/* A receive's is its place in the inbox. */
enum {
	ID_WORD = SB_INBOX,
	ID_FETCH,
};

static uint64_t wr_id(unsigned int id)
{
	return id << 8 | SB_CONTROL_ID;
}

/* With no way to close a lane, it is no longer safe to use any. */
static void fail(struct sb_shaper *shaper)
{
	shaper->control.failed = true;
	sb_report_give_up(shaper, "the peer's shim no longer answers");
	sb_shaper_wake_setup(shaper);
}

static int receive(struct sb_shaper *shaper, unsigned int place)
{
	struct sb_word *word = &shaper->mailbox->inbox[place];
	struct ibv_sge sge = sb_mailbox_part(shaper, word, sizeof(*word));
	struct ibv_recv_wr *bad,
		wr = { .wr_id = wr_id(place), .sg_list = &sge, .num_sge = 1 };

	return ibv_post_recv(shaper->control.qp, &wr, &bad);
}

int sb_control_create(struct sb_shaper *shaper, struct sb_offer *own)
{
	struct sb_control *control = &shaper->control;
	struct sb_mailbox *mailbox = shaper->mailbox;
	struct ibv_device_attr device;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	int reads, error = sb_verbs.ibv_query_device(shaper->context->ibv,
						     &device);

	if (error)
		return error;
	mr = sb_verbs.ibv_reg_mr_iova2(shaper->domain->ibv, mailbox,
				       sizeof(*mailbox), (uintptr_t)mailbox,
				       IBV_ACCESS_LOCAL_WRITE |
					       IBV_ACCESS_REMOTE_WRITE |
					       IBV_ACCESS_REMOTE_READ);
	if (!mr)
		return errno ?: ENOMEM;
	control->listing.keys = mailbox->notice.relaxed_keys;
	sb_domain_add_listing(shaper->domain, &control->listing);
	qp = sb_hidden_create(shaper, SB_OUTBOX + 1, SB_INBOX,
			      shaper->rights ? IBV_ACCESS_REMOTE_READ : 0);
	error = qp ? 0 : errno ?: ENOMEM;

	pthread_mutex_lock(&shaper->lock);
	control->mr = mr;
	control->qp = qp;
	for (int place = 0; !error && place < SB_INBOX; place++)
		error = receive(shaper, place);
	pthread_mutex_unlock(&shaper->lock);
	if (error)
		return error;

	reads = MIN(device.max_qp_rd_atom, device.max_qp_init_rd_atom);
	*own = (struct sb_offer){
		.qpn = htobe32(qp->qp_num),
		.psn = htobe32(sb_hidden_draw_psn()),
		.reads = htobe32(reads),
		.rkey = htobe32(mr->rkey),
		.address = htobe64((uintptr_t)mailbox),
	};
	return 0;
}

int sb_control_connect(struct sb_shaper *shaper, const struct sb_offer *own,
		       const struct sb_message *peer)
{
	uint32_t reads = MIN(be32toh(own->reads), be32toh(peer->offer.reads));
	struct sb_control *control = &shaper->control;
	struct sb_route route = {
		.peer_qpn = be32toh(peer->offer.qpn),
		.label = shaper->attr.ah_attr.grh.flow_label ?:
				 sb_label_of_qps(shaper->qp_num,
						 shaper->attr.dest_qp_num),
		.send_psn = be32toh(own->psn),
		.receive_psn = be32toh(peer->offer.psn),
	};
	bool steered =
		sb_hidden_tell_module(shaper, control->qp, route.peer_qpn);

	pthread_mutex_lock(&shaper->lock);
	control->peer = peer->offer;
	control->peer_rights = peer->rights;
	control->reads = MIN(reads, MOST_READS);
	shaper->lanes.keep_labels =
		steered ||
		shaper->policy.eagerness == SEQBALANCEDV_EAGERNESS_NEVER;
	route.timeout = shaper->timeout;
	route.retries = MAX(shaper->retry_count, RETRIES);
	pthread_mutex_unlock(&shaper->lock);
	return sb_hidden_connect(shaper, control->qp, &route);
}

void sb_control_destroy(struct sb_shaper *shaper)
{
	struct sb_control *control = &shaper->control;
	struct ibv_qp *qp = control->qp;
	struct ibv_mr *mr = control->mr;

	pthread_mutex_lock(&shaper->lock);
	if (mr)
		sb_domain_remove_listing(shaper->domain, &control->listing);
	*control = (struct sb_control){};
	shaper->waiver = (struct sb_waiver){};
	pthread_mutex_unlock(&shaper->lock);
	sb_hidden_destroy(qp);
	if (mr)
		sb_verbs.ibv_dereg_mr(mr);
}

static void post(struct sb_shaper *shaper, struct ibv_send_wr *wr,
		 unsigned int id)
{
	struct ibv_send_wr *bad;

	wr->wr_id = wr_id(id);
	wr->send_flags = IBV_SEND_SIGNALED;
	if (sb_real(shaper)->post_send(shaper->control.qp, wr, &bad))
		fail(shaper);
}

void sb_control_say(struct sb_shaper *shaper, enum sb_word_type type,
		    unsigned int lane, uint32_t value, uint32_t psn)
{
	struct sb_control *control = &shaper->control;
	struct sb_word *word =
		&shaper->mailbox->outbox[control->words_sent % SB_OUTBOX];
	struct ibv_sge sge = sb_mailbox_part(shaper, word, sizeof(*word));
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND,
				  .sg_list = &sge,
				  .num_sge = 1 };

	if (control->failed ||
	    control->words_sent - control->words_done == SB_OUTBOX)
		return fail(shaper);
	*word = (struct sb_word){ type,
				  lane,
				  {},
				  htobe32(value),
				  htobe32(psn) };
	control->words_sent++;
	post(shaper, &wr, ID_WORD);
}

bool sb_control_is_free(const struct sb_control *control)
{
	return control->words_sent - control->words_done < MOST_OPTIONAL_WORDS;
}

struct ibv_send_wr sb_mailbox_request(const struct sb_shaper *shaper,
				      enum ibv_wr_opcode opcode,
				      struct ibv_sge *own, size_t offset)
{
	const struct sb_offer *peer = &shaper->control.peer;

	return (struct ibv_send_wr){
		.sg_list = own,
		.num_sge = 1,
		.opcode = opcode,
		.wr.rdma = { be64toh(peer->address) + offset,
			     be32toh(peer->rkey) },
	};
}

void sb_control_fetch(struct sb_shaper *shaper)
{
	struct sb_notice *copy = &shaper->mailbox->peer_notice;
	struct sb_control *control = &shaper->control;
	struct ibv_send_wr wr;
	struct ibv_sge sge;

	control->fetch_again = control->fetching;
	if (control->fetching || control->failed || !control->peer_rights)
		return;
	control->fetching = true;
	shaper->waiver.fetching_until = shaper->backlog.accepted;
	sge = sb_mailbox_part(shaper, copy, sizeof(*copy));
	wr = sb_mailbox_request(shaper, IBV_WR_RDMA_READ, &sge,
				offsetof(struct sb_mailbox, notice));
	post(shaper, &wr, ID_FETCH);
}

static void take_notice(struct sb_shaper *shaper)
{
	const struct sb_notice *notice = &shaper->mailbox->peer_notice;
	struct sb_waiver *waiver = &shaper->waiver;

	shaper->immediates.polled_by_peer = be32toh(notice->immediates);
	waiver->known_until = waiver->fetching_until;
	waiver->any_keys = false;
	for (int i = 0; i < SB_LISTED_KEYS; i++) {
		uint32_t key = be32toh(notice->relaxed_keys[i]);

		/* Requests that went by the old one may have been to strict memory. */
		if (waiver->keys[i] && waiver->keys[i] != key)
			sb_history_bar(&shaper->history, 0);
		waiver->keys[i] = key;
		waiver->any_keys |= !!waiver->keys[i];
	}
	shaper->control.fetching = false;
	if (shaper->control.fetch_again)
		sb_control_fetch(shaper);
}

bool sb_control_reap(struct sb_shaper *shaper, const struct ibv_wc *wc,
		     struct sb_word *word)
{
	unsigned int id = wc->wr_id >> 8;

	if (!shaper->control.qp)
		return false;
	if (wc->status) {
		fail(shaper);
	} else if (id == ID_WORD) {
		shaper->control.words_done++;
	} else if (id == ID_FETCH) {
		take_notice(shaper);
	} else {
		*word = shaper->mailbox->inbox[id];
		if (receive(shaper, id))
			fail(shaper);
		return wc->byte_len == sizeof(*word);
	}
	return false;
}
