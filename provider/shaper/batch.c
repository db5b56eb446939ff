// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "batch.h"

#include <stdlib.h>

#include "backlog.h"

/* Those that ibv_post_send() has too, since a tail is posted with that. */
#define KNOWN_SEND_OPS                                                    \
	(IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | \
	 IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM |             \
	 IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |   \
	 IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | IBV_QP_EX_WITH_LOCAL_INV | \
	 IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_SEND_WITH_INV)

struct sb_batch {
	struct ibv_qp_ex *ibv;
	/* Only the functions. */
	struct ibv_qp_ex real;
	/* Held from the start to the end, as a provider's own is. */
	pthread_mutex_t lock;
	struct sb_requests requests;
	uint32_t count;
	int error;
};

static struct sb_shaper *shaper_of(struct ibv_qp_ex *ibv)
{
	return sb_qp_find(&ibv->qp_base)->shaper;
}

static void record(struct ibv_qp_ex *ibv, enum ibv_wr_opcode opcode,
		   struct ibv_send_wr *wr)
{
	struct sb_shaper *shaper = shaper_of(ibv);
	struct sb_batch *batch = shaper->batch;
	struct sb_request *request;

	if (batch->count == shaper->init.cap.max_send_wr)
		batch->error = ENOSPC;
	if (batch->error)
		return;
	wr->opcode = opcode;
	wr->wr_id = ibv->wr_id;
	wr->send_flags = ibv->wr_flags;
	request = sb_request_create(wr, &shaper->init.cap);
	if (!request) {
		batch->error = ENOMEM;
		return;
	}
	TAILQ_INSERT_TAIL(&batch->requests, request, link);
	batch->count++;
}

#define RECORD(opcode, ...) \
	record(ibv, IBV_WR_##opcode, &(struct ibv_send_wr){ __VA_ARGS__ })

static void wr_atomic_cmp_swp(struct ibv_qp_ex *ibv, uint32_t rkey,
			      uint64_t address, uint64_t compare, uint64_t swap)
{
	RECORD(ATOMIC_CMP_AND_SWP,
	       .wr.atomic = { address, compare, swap, rkey });
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *ibv, uint32_t rkey,
				uint64_t address, uint64_t add)
{
	RECORD(ATOMIC_FETCH_AND_ADD, .wr.atomic = { address, add, 0, rkey });
}

static void wr_bind_mw(struct ibv_qp_ex *ibv, struct ibv_mw *mw, uint32_t rkey,
		       const struct ibv_mw_bind_info *info)
{
	RECORD(BIND_MW, .bind_mw = { mw, rkey, *info });
}

static void wr_local_inv(struct ibv_qp_ex *ibv, uint32_t rkey)
{
	RECORD(LOCAL_INV, .invalidate_rkey = rkey);
}

static void wr_rdma_read(struct ibv_qp_ex *ibv, uint32_t rkey, uint64_t address)
{
	RECORD(RDMA_READ, .wr.rdma = { address, rkey });
}

static void wr_rdma_write(struct ibv_qp_ex *ibv, uint32_t rkey,
			  uint64_t address)
{
	RECORD(RDMA_WRITE, .wr.rdma = { address, rkey });
}

static void wr_rdma_write_imm(struct ibv_qp_ex *ibv, uint32_t rkey,
			      uint64_t address, __be32 data)
{
	RECORD(RDMA_WRITE_WITH_IMM, .imm_data = data,
	       .wr.rdma = { address, rkey });
}

static void wr_send(struct ibv_qp_ex *ibv)
{
	RECORD(SEND, .imm_data = 0);
}

static void wr_send_imm(struct ibv_qp_ex *ibv, __be32 data)
{
	RECORD(SEND_WITH_IMM, .imm_data = data);
}

static void wr_send_inv(struct ibv_qp_ex *ibv, uint32_t rkey)
{
	RECORD(SEND_WITH_INV, .invalidate_rkey = rkey);
}

/* The request that data is for, or NULL once the batch has failed. */
static struct sb_request *newest(struct sb_batch *batch)
{
	if (!batch->count && !batch->error)
		batch->error = EINVAL;
	return batch->error ? NULL : TAILQ_LAST(&batch->requests, sb_requests);
}

static void wr_set_sge_list(struct ibv_qp_ex *ibv, size_t count,
			    const struct ibv_sge *list)
{
	struct sb_shaper *shaper = shaper_of(ibv);
	struct sb_request *request = newest(shaper->batch);

	if (request &&
	    !sb_request_set_list(request, &shaper->init.cap, list, count))
		shaper->batch->error = ENOSPC;
}

static void wr_set_sge(struct ibv_qp_ex *ibv, uint32_t lkey, uint64_t address,
		       uint32_t length)
{
	wr_set_sge_list(ibv, 1, &(struct ibv_sge){ address, length, lkey });
}

static void wr_set_inline_data(struct ibv_qp_ex *ibv, void *data, size_t length)
{
	struct sb_shaper *shaper = shaper_of(ibv);
	struct sb_request *request = newest(shaper->batch);

	if (request &&
	    !sb_request_add_inline(request, &shaper->init.cap, data, length))
		shaper->batch->error = ENOSPC;
}

static void wr_set_inline_data_list(struct ibv_qp_ex *ibv, size_t count,
				    const struct ibv_data_buf *list)
{
	for (size_t i = 0; i < count; i++)
		wr_set_inline_data(ibv, list[i].addr, list[i].length);
}

static void replay_operation(struct ibv_qp_ex *ibv,
			     const struct ibv_qp_ex *real,
			     const struct ibv_send_wr *wr)
{
	const typeof(wr->wr.atomic) *atomic = &wr->wr.atomic;
	const typeof(wr->wr.rdma) *rdma = &wr->wr.rdma;

	switch (wr->opcode) {
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		return real->wr_atomic_cmp_swp(ibv, atomic->rkey,
					       atomic->remote_addr,
					       atomic->compare_add,
					       atomic->swap);
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		return real->wr_atomic_fetch_add(ibv, atomic->rkey,
						 atomic->remote_addr,
						 atomic->compare_add);
	case IBV_WR_BIND_MW:
		return real->wr_bind_mw(ibv, wr->bind_mw.mw, wr->bind_mw.rkey,
					&wr->bind_mw.bind_info);
	case IBV_WR_LOCAL_INV:
		return real->wr_local_inv(ibv, wr->invalidate_rkey);
	case IBV_WR_RDMA_READ:
		return real->wr_rdma_read(ibv, rdma->rkey, rdma->remote_addr);
	case IBV_WR_RDMA_WRITE:
		return real->wr_rdma_write(ibv, rdma->rkey, rdma->remote_addr);
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		return real->wr_rdma_write_imm(ibv, rdma->rkey,
					       rdma->remote_addr, wr->imm_data);
	case IBV_WR_SEND_WITH_IMM:
		return real->wr_send_imm(ibv, wr->imm_data);
	case IBV_WR_SEND_WITH_INV:
		return real->wr_send_inv(ibv, wr->invalidate_rkey);
	default:
		return real->wr_send(ibv);
	}
}

static void replay_data(struct ibv_qp_ex *ibv, const struct ibv_qp_ex *real,
			const struct ibv_send_wr *wr)
{
	const struct ibv_sge *sge = wr->sg_list;

	if (wr->opcode == IBV_WR_BIND_MW || wr->opcode == IBV_WR_LOCAL_INV)
		return;
	if (wr->num_sge != 1)
		real->wr_set_sge_list(ibv, wr->num_sge, sge);
	else if (wr->send_flags & IBV_SEND_INLINE)
		real->wr_set_inline_data(ibv, (void *)(uintptr_t)sge->addr,
					 sge->length);
	else
		real->wr_set_sge(ibv, sge->lkey, sge->addr, sge->length);
}

static int replay(struct sb_shaper *shaper, struct sb_batch *batch)
{
	struct ibv_qp_ex *ibv = batch->ibv;
	unsigned int flags = ibv->wr_flags;
	const struct sb_request *request;
	uint64_t wr_id = ibv->wr_id;
	int error;

	batch->real.wr_start(ibv);
	TAILQ_FOREACH(request, &batch->requests, link) {
		ibv->wr_id = request->wr.wr_id;
		ibv->wr_flags = request->wr.send_flags;
		replay_operation(ibv, &batch->real, &request->wr);
		replay_data(ibv, &batch->real, &request->wr);
	}
	ibv->wr_id = wr_id;
	ibv->wr_flags = flags;
	error = batch->real.wr_complete(ibv);
	if (error)
		return error;
	TAILQ_FOREACH(request, &batch->requests, link)
		sb_backlog_bypassed(shaper, &request->wr);
	return 0;
}

/* A batch is taken whole, or not at all. */
static int submit(struct sb_shaper *shaper, struct sb_batch *batch)
{
	bool needed = false, can_wait = batch->count <= sb_backlog_room(shaper);
	struct sb_request *request;

	if (!can_wait && (shaper->backlog.count || shaper->guards_queue))
		return ENOSPC;
	TAILQ_FOREACH(request, &batch->requests, link) {
		needed |= sb_backlog_needed(shaper, &request->wr);
		can_wait &= sb_wr_can_wait(&request->wr, &shaper->init.cap);
	}
	if (!can_wait && shaper->backlog.count)
		return EINVAL;
	if (!needed || !can_wait)
		return replay(shaper, batch);
	while ((request = TAILQ_FIRST(&batch->requests))) {
		TAILQ_REMOVE(&batch->requests, request, link);
		sb_backlog_add(shaper, request);
	}
	sb_backlog_advance(shaper);
	return 0;
}

static void wr_start(struct ibv_qp_ex *ibv)
{
	pthread_mutex_lock(&shaper_of(ibv)->batch->lock);
}

static void wr_abort(struct ibv_qp_ex *ibv)
{
	struct sb_batch *batch = shaper_of(ibv)->batch;

	sb_requests_free(&batch->requests);
	batch->count = 0;
	batch->error = 0;
	pthread_mutex_unlock(&batch->lock);
}

static int wr_complete(struct ibv_qp_ex *ibv)
{
	struct sb_shaper *shaper = shaper_of(ibv);
	int cancel_state = sb_cancel_off();
	int error = shaper->batch->error;

	if (!error && sb_context_inherited(shaper->context)) {
		error = replay(shaper, shaper->batch);
	} else if (!error) {
		pthread_mutex_lock(&shaper->lock);
		error = submit(shaper, shaper->batch);
		pthread_mutex_unlock(&shaper->lock);
	}
	wr_abort(ibv);
	sb_cancel_restore(cancel_state);
	return error;
}

#define WRAP(op)                                               \
	do {                                                   \
		if (ibv->wr_##op && ibv->wr_##op != wr_##op) { \
			batch->real.wr_##op = ibv->wr_##op;    \
			ibv->wr_##op = wr_##op;                \
		}                                              \
	} while (0)

void sb_batch_wrap(struct sb_shaper *shaper)
{
	struct sb_batch *batch = shaper->batch;
	struct ibv_qp_ex *ibv;

	if (!batch)
		return;
	ibv = batch->ibv;
	WRAP(atomic_cmp_swp);
	WRAP(atomic_fetch_add);
	WRAP(bind_mw);
	WRAP(local_inv);
	WRAP(rdma_read);
	WRAP(rdma_write);
	WRAP(rdma_write_imm);
	WRAP(send);
	WRAP(send_imm);
	WRAP(send_inv);
	WRAP(set_sge);
	WRAP(set_sge_list);
	WRAP(set_inline_data);
	WRAP(set_inline_data_list);
	WRAP(start);
	WRAP(complete);
	WRAP(abort);
}

bool sb_batch_understands(const struct sb_qp *qp)
{
	return qp->created_here && !(qp->send_ops & ~KNOWN_SEND_OPS);
}

/* Only for a QP that was created for these calls: others may be no verbs_qp. */
bool sb_batch_create(struct sb_shaper *shaper)
{
	struct ibv_qp_ex *ibv = sb_verbs.ibv_qp_to_qp_ex(shaper->ibv);
	struct sb_batch *batch = ibv ? calloc(1, sizeof(*batch)) : NULL;

	if (!batch)
		return !ibv;
	batch->ibv = ibv;
	pthread_mutex_init(&batch->lock, NULL);
	TAILQ_INIT(&batch->requests);
	shaper->batch = batch;
	return true;
}

void sb_batch_destroy(struct sb_batch *batch)
{
	if (batch)
		sb_requests_free(&batch->requests);
	free(batch);
}
