// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "post.h"

#include "backlog.h"
#include "objects/qp.h"

static struct sb_shaper *shaper_of(struct ibv_qp *ibv)
{
	const struct sb_qp *qp = sb_qp_find(ibv);

	return qp && !sb_context_inherited(qp->context) ? qp->shaper : NULL;
}

static int post_directly(struct sb_shaper *shaper, struct ibv_send_wr *wr,
			 struct ibv_send_wr **bad)
{
	int error = sb_real(shaper)->post_send(shaper->ibv, wr, bad);

	for (; wr && !(error && wr == *bad); wr = wr->next)
		sb_backlog_bypassed(shaper, wr);
	return error;
}

static int enqueue(struct sb_shaper *shaper, const struct ibv_send_wr *wr)
{
	const struct ibv_qp_cap *cap = &shaper->init.cap;
	struct sb_request *request;

	if (!sb_backlog_room(shaper))
		return ENOMEM;
	if (!sb_wr_can_wait(wr, cap))
		return EINVAL;
	request = sb_request_copy(wr, cap);
	if (!request)
		return ENOMEM;
	sb_backlog_add(shaper, request);
	return 0;
}

/* The provider judges what we cannot take, unless that would overtake. */
static int post_in_turn(struct sb_shaper *shaper, struct ibv_send_wr *wr,
			struct ibv_send_wr **bad)
{
	for (; wr; wr = wr->next) {
		int error = enqueue(shaper, wr);

		if (error && !shaper->backlog.count && !shaper->guards_queue)
			return post_directly(shaper, wr, bad);
		if (error) {
			*bad = wr;
			return error;
		}
	}
	return 0;
}

int sb_post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr,
		 struct ibv_send_wr **bad)
{
	struct sb_shaper *shaper = shaper_of(ibv);
	const struct ibv_send_wr *each = wr;
	int cancel_state, error;

	if (!shaper)
		return sb_context_of(ibv->context)
			->real.post_send(ibv, wr, bad);

	cancel_state = sb_cancel_off();
	pthread_mutex_lock(&shaper->lock);
	for (uint32_t places = sb_shaper_places(shaper);
	     each && places && !sb_backlog_needed(shaper, each); places--)
		each = each->next;
	error = each ? post_in_turn(shaper, wr, bad) :
		       post_directly(shaper, wr, bad);
	sb_backlog_advance(shaper);
	pthread_mutex_unlock(&shaper->lock);
	sb_cancel_restore(cancel_state);
	return error;
}

/* A provider posts this by itself, and sets the new key as it does. */
int sb_post_bind_mw(struct ibv_qp *ibv, struct ibv_mw *mw,
		    struct ibv_mw_bind *bind)
{
	struct ibv_send_wr wr = { .wr_id = bind->wr_id,
				  .opcode = IBV_WR_BIND_MW,
				  .send_flags = bind->send_flags };
	struct sb_shaper *shaper = shaper_of(ibv);
	int cancel_state, error;

	if (!shaper)
		return sb_context_of(ibv->context)->real.bind_mw(ibv, mw, bind);

	cancel_state = sb_cancel_off();
	pthread_mutex_lock(&shaper->lock);
	error = sb_backlog_settle(shaper);
	if (!error)
		error = sb_shaper_places(shaper) ?
				sb_real(shaper)->bind_mw(ibv, mw, bind) :
				ENOMEM;
	if (!error)
		sb_backlog_bypassed(shaper, &wr);
	pthread_mutex_unlock(&shaper->lock);
	sb_cancel_restore(cancel_state);
	return error;
}
