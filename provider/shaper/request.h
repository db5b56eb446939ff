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
	SB_FATE_OTHER,
	SB_FATE_NO_LANES,
	SB_FATE_NO_GAIN,
	SB_FATE_IMMEDIATE,
	SB_FATE_UNSIGNALLED,
	SB_FATE_NOT_POLLED,
	SB_FATE_LOST,
	SB_FATES,
};

enum sb_request_stage {
	/* It is large, and may yet go either way. */
	SB_REQUEST_UNDECIDED,
	/* Its body waits for its turn. */
	SB_REQUEST_WAITING,
	SB_REQUEST_STARTED,
	/* Lanes get no more of it. */
	SB_REQUEST_ISSUED,
};

/*
 * A request's body is what lanes carry, from its start. The rest is its tail, which
 * goes on the application's QP.
 */
struct sb_request {
	TAILQ_ENTRY(sb_request) link;
	struct ibv_send_wr wr;
	/* Its place in the backlog, and among the QP's WRITEs with immediate. */
	uint64_t number;
	uint32_t immediate;
	/* Once posted: how many completions come before its own. */
	uint64_t completion;
	enum sb_request_stage stage;
	bool large;
	enum sb_fate fate;
	uint32_t length;
	uint32_t body;
	/* Of the body: given to lanes. */
	uint32_t issued;
	/* That are in flight, or lost on a lane that the peer has yet to close. */
	uint32_t chunks;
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

static inline bool sb_wr_reads(const struct ibv_send_wr *wr)
{
	return wr->opcode == IBV_WR_RDMA_READ;
}

static inline bool sb_wr_is_rdma(const struct ibv_send_wr *wr)
{
	return wr->opcode == IBV_WR_RDMA_WRITE || sb_wr_reads(wr) ||
	       wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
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
/* Takes the body out of @wr, a copy of its own. @list must be as long as that one's. */
void sb_request_tail(const struct sb_request *request, struct ibv_send_wr *wr,
		     struct ibv_sge *list);

#endif
