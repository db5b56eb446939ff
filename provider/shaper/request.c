// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "request.h"

#include <stdlib.h>

#include "base/units.h"

#define ATOMIC_BYTES 8

bool sb_wr_can_wait(const struct ibv_send_wr *wr, const struct ibv_qp_cap *cap)
{
	bool is_inline = wr->send_flags & IBV_SEND_INLINE;

	if ((uint32_t)wr->num_sge > cap->max_send_sge ||
	    sb_wr_length(wr) > (is_inline ? cap->max_inline_data : 1U << 31))
		return false;
	switch (wr->opcode) {
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_WRITE_WITH_IMM:
	case IBV_WR_SEND:
	case IBV_WR_SEND_WITH_IMM:
	case IBV_WR_SEND_WITH_INV:
		return true;
	case IBV_WR_RDMA_READ:
	case IBV_WR_LOCAL_INV:
		return !is_inline;
	case IBV_WR_BIND_MW:
		return !is_inline && wr->bind_mw.mw &&
		       wr->bind_mw.mw->type == IBV_MW_TYPE_2;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		return !is_inline && sb_wr_length(wr) == ATOMIC_BYTES &&
		       wr->wr.atomic.remote_addr % ATOMIC_BYTES == 0;
	default:
		return false;
	}
}

/* Inline data needs one entry. */
static size_t list_room(const struct ibv_qp_cap *cap)
{
	return MAX(cap->max_send_sge, 1);
}

struct sb_request *sb_request_create(const struct ibv_send_wr *wr,
				     const struct ibv_qp_cap *cap)
{
	size_t room =
		list_room(cap) * sizeof(struct ibv_sge) + cap->max_inline_data;
	struct sb_request *request = malloc(sizeof(*request) + room);

	if (!request)
		return NULL;
	*request = (struct sb_request){};
	/* An older program's structure ends before these fields. */
	memcpy(&request->wr, wr,
	       wr->opcode == IBV_WR_BIND_MW ?
		       sizeof(*wr) :
		       offsetof(struct ibv_send_wr, qp_type));
	request->wr.next = NULL;
	request->wr.sg_list = request->sges;
	request->wr.num_sge = 0;
	return request;
}

bool sb_request_set_list(struct sb_request *request,
			 const struct ibv_qp_cap *cap,
			 const struct ibv_sge *list, size_t count)
{
	if (count > cap->max_send_sge)
		return false;
	for (size_t i = 0; i < count; i++)
		request->sges[i] = list[i];
	request->wr.num_sge = count;
	request->wr.send_flags &= ~IBV_SEND_INLINE;
	request->length = sb_wr_length(&request->wr);
	return true;
}

bool sb_request_add_inline(struct sb_request *request,
			   const struct ibv_qp_cap *cap, const void *data,
			   size_t length)
{
	char *copy = (char *)&request->sges[list_room(cap)];

	if (length > cap->max_inline_data - request->length)
		return false;
	if (length)
		memcpy(copy + request->length, data, length);
	request->length += length;
	request->sges[0] =
		(struct ibv_sge){ (uintptr_t)copy, request->length, 0 };
	request->wr.num_sge = 1;
	request->wr.send_flags |= IBV_SEND_INLINE;
	return true;
}

struct sb_request *sb_request_copy(const struct ibv_send_wr *wr,
				   const struct ibv_qp_cap *cap)
{
	struct sb_request *request = sb_request_create(wr, cap);

	if (request && !(wr->send_flags & IBV_SEND_INLINE))
		sb_request_set_list(request, cap, wr->sg_list, wr->num_sge);
	else
		for (int i = 0; request && i < wr->num_sge; i++)
			sb_request_add_inline(request, cap,
					      (void *)(uintptr_t)wr->sg_list[i]
						      .addr,
					      wr->sg_list[i].length);
	return request;
}

void sb_requests_free(struct sb_requests *requests)
{
	struct sb_request *request = TAILQ_FIRST(requests), *next;

	for (; request; request = next) {
		next = TAILQ_NEXT(request, link);
		free(request);
	}
	TAILQ_INIT(requests);
}

/* The index of the entry that holds @offset, and in @rest what is left of it. */
static int seek(const struct sb_request *request, uint32_t offset,
		struct ibv_sge *rest)
{
	const struct ibv_sge *sge = request->sges;

	for (; offset >= sge->length; sge++)
		offset -= sge->length;
	*rest = (struct ibv_sge){ sge->addr + offset, sge->length - offset,
				  sge->lkey };
	return sge - request->sges;
}

struct ibv_sge sb_request_next_piece(const struct sb_request *request)
{
	struct ibv_sge piece;

	seek(request, request->issued, &piece);
	piece.length = MIN(piece.length, request->body - request->issued);
	return piece;
}

void sb_request_tail(const struct sb_request *request, struct ibv_send_wr *wr,
		     struct ibv_sge *list)
{
	int first;

	if (!request->body)
		return;
	first = seek(request, request->body, list);
	wr->num_sge -= first;
	memcpy(list + 1, request->sges + first + 1,
	       (wr->num_sge - 1) * sizeof(*list));
	wr->sg_list = list;
	wr->wr.rdma.remote_addr += request->body;
}
