/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A copy of a work request, which the application is free to reuse. */
#ifndef SB_SHAPER_REQUEST_H
#define SB_SHAPER_REQUEST_H

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <sys/queue.h>

/* How a request's bytes went, or why they went whole. */
enum sb_fate {
	SB_FATE_SPLIT,
	SB_FATE_SHORT,
	SB_FATE_READ,
	SB_FATE_OTHER,
	SB_FATE_NO_LANES,
	SB_FATE_UNSIGNALLED,
	SB_FATE_NOT_POLLED,
	SB_FATES,
};

/*
 * A WRITE's body is what lanes carry, from its start. The rest is its tail,
 * which goes on the application's QP. Any other request is all tail.
 */
struct sb_request {
	TAILQ_ENTRY(sb_request) link;
	struct ibv_send_wr wr;
	/* It is a WRITE that ought to be split. */
	bool large;
	/* Why, if it then has no body. */
	enum sb_fate fate;
	uint32_t length;
	uint32_t body;
	/* Of the body: given to lanes. */
	uint32_t issued;
	/* Room for the QP's longest list, and then for its inline data. */
	struct ibv_sge sges[];
};

TAILQ_HEAD(sb_requests, sb_request);

static inline uint64_t sb_wr_length(const struct ibv_send_wr *wr)
{
	uint64_t length = 0;

	for (int i = 0; i < wr->num_sge; i++)
		length += wr->sg_list[i].length;
	return length;
}

/* It is well-formed, so the provider will take it later if we accept it now. */
bool sb_wr_can_wait(const struct ibv_send_wr *wr, const struct ibv_qp_cap *cap);

/* Copies @wr without its data. Returns NULL for lack of memory. */
struct sb_request *sb_request_create(const struct ibv_send_wr *wr,
				     const struct ibv_qp_cap *cap);
/* These two return false if the QP has no room for it. */
bool sb_request_set_list(struct sb_request *request,
			 const struct ibv_qp_cap *cap,
			 const struct ibv_sge *list, size_t count);
bool sb_request_add_inline(struct sb_request *request,
			   const struct ibv_qp_cap *cap, const void *data,
			   size_t length);
/* All of that, for a request that can wait. */
struct sb_request *sb_request_copy(const struct ibv_send_wr *wr,
				   const struct ibv_qp_cap *cap);
void sb_requests_free(struct sb_requests *requests);

/* What follows the issued bytes, up to the end of the body or of one buffer. */
struct ibv_sge sb_request_next_piece(const struct sb_request *request);
/* Leaves only the tail in request->wr. Doing so again changes nothing. */
void sb_request_drop_body(struct sb_request *request);

#endif
