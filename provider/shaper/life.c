// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "life.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "backlog.h"
#include "base/say.h"
#include "batch.h"
#include "channel.h"
#include "lanes.h"
#include "lengths.h"
#include "meeting.h"
#include "post.h"
#include "progress.h"
#include "quota.h"
#include "report.h"
#include "states.h"
#include "watch.h"

#define ONE_THREAD \
	"the QP may be for one thread only, by its parent domain or MLX5_SINGLE_THREADED"

#define DEFAULT_THRESHOLD (256 * KIB)
/* A lane's new QP may complete before its old one's flushes have been taken. */
#define LANE_CQ_ENTRIES \
	(2 * SB_LANE_SLOTS * SB_LANE_DEPTH + SB_INBOX + SB_OUTBOX + 1)

const union sb_ops sb_shaper_data_path = {
	.post_send = sb_post_send,
	.poll_cq = sb_watch_poll,
	.bind_mw = sb_post_bind_mw,
};

static bool attach_cqs(struct sb_shaper *shaper)
{
	return sb_watch_attach(shaper->send_cq, shaper) &&
	       sb_watch_attach(shaper->recv_cq, shaper);
}

static void detach_cqs(struct sb_shaper *shaper)
{
	sb_watch_detach(shaper->send_cq, shaper);
	sb_watch_detach(shaper->recv_cq, shaper);
}

/*
 * A new QP may get this one's number before the provider has returned. If the QP
 * stays, we may have missed a completion.
 */
int sb_shaper_destroy_qp(struct sb_shaper *shaper)
{
	int error;

	if (sb_context_inherited(shaper->context))
		return sb_real(shaper)->destroy_qp(shaper->ibv);
	sb_shaper_set_dying(shaper, true);
	detach_cqs(shaper);
	error = sb_real(shaper)->destroy_qp(shaper->ibv);
	if (error) {
		attach_cqs(shaper);
		sb_shaper_renounce(shaper, "the QP could not be destroyed");
		sb_shaper_set_dying(shaper, false);
	}
	return error;
}

static void dismantle(struct sb_shaper *shaper)
{
	detach_cqs(shaper);
	if (shaper->lane_cq) {
		pthread_mutex_lock(&shaper->setup_lock);
		sb_meeting_end(shaper);
		sb_lanes_destroy(shaper);
		pthread_mutex_unlock(&shaper->setup_lock);
		sb_verbs.ibv_destroy_cq(shaper->lane_cq);
		sb_engine_retire(&shaper->traffic);
		sb_engine_retire(&shaper->setup);
	}
	sb_report_remove(shaper);
	sb_backlog_discard(shaper);
	munmap(shaper->mailbox, sizeof(*shaper->mailbox));
	sb_batch_destroy(shaper->batch);
	free(shaper->history.ring);
	free(shaper);
}

/* In a child, the lanes are still the parent's. */
void sb_shaper_destroy(struct sb_shaper *shaper)
{
	int cancel_state = sb_cancel_off();

	if (!sb_context_inherited(shaper->context))
		dismantle(shaper);
	sb_cancel_restore(cancel_state);
}

static struct sb_shaper *create(struct sb_qp *qp)
{
	struct sb_shaper *shaper = calloc(1, sizeof(*shaper));
	struct ibv_qp_attr attr;
	int error;

	if (!shaper)
		return NULL;
	error = qp->context->real.query_qp(qp->ibv, &attr, IBV_QP_CAP,
					   &shaper->init);
	shaper->init.qp_context = qp->ibv->qp_context;
	shaper->init.sq_sig_all = qp->signal_all;
	shaper->traffic.run = sb_progress_traffic;
	shaper->setup.run = sb_progress_setup;
	shaper->setup.engine = SB_ENGINE_SETUP;
	shaper->context = qp->context;
	shaper->domain = sb_domain_find(qp->ibv->pd);
	shaper->ibv = qp->ibv;
	shaper->qp_num = qp->ibv->qp_num;
	shaper->send_cq = sb_cq_find(qp->ibv->send_cq);
	shaper->recv_cq = sb_cq_find(qp->ibv->recv_cq) ?: shaper->send_cq;
	shaper->guards_queue = shaper->send_cq->extended &&
			       !sb_context_driver_is(qp->context, "rxe");
	if (qp->reused) {
		shaper->stale_sends = sb_cq_mark(shaper->send_cq);
		shaper->stale_receives = sb_cq_mark(shaper->recv_cq);
	}
	pthread_mutex_init(&shaper->setup_lock, NULL);
	pthread_mutex_init(&shaper->lock, NULL);
	pthread_cond_init(&shaper->backlog.emptied, NULL);
	TAILQ_INIT(&shaper->backlog.requests);
	TAILQ_INIT(&shaper->backlog.cut);
	sb_report_add(shaper);

	/* Pages of its own, since registering may keep them from a child. */
	shaper->mailbox =
		mmap(NULL, sizeof(*shaper->mailbox), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!error && shaper->mailbox != MAP_FAILED)
		shaper->lane_cq =
			sb_channel_create_cq(qp->context, LANE_CQ_ENTRIES,
					     &shaper->traffic);
	if (shaper->lane_cq && (!qp->send_ops || sb_batch_create(shaper)) &&
	    sb_history_init(&shaper->history, shaper->init.cap.max_send_wr) &&
	    attach_cqs(shaper))
		return shaper;
	error = error ?: errno;
	dismantle(shaper);
	errno = error;
	return NULL;
}

/* QPs then share a doorbell with no lock, and our threads post beside the program's. */
static bool may_be_single_threaded(const struct sb_qp *qp)
{
	return !sb_domain_find(qp->ibv->pd) ||
	       (sb_context_driver_is(qp->context, "mlx5") &&
		!strcmp(getenv("MLX5_SINGLE_THREADED") ?: "", "1"));
}

static bool can_split(const struct sb_qp *qp, struct cause *cause)
{
	if (sb_context_inherited(qp->context))
		return refuse(cause, "the device was opened before fork()");
	if (qp->wanted.pin || qp->wanted.rate_cap_mbit ||
	    qp->granted.rate_cap_mbit)
		return refuse(cause, "the QP has a pin or a rate cap");
	if (qp->rate_limited)
		return refuse(cause, "the QP has a rate limit");
	if (!sb_cq_find(qp->ibv->send_cq) || !sb_batch_understands(qp))
		return refuse(cause, "the QP uses verbs that we do not know");
	if (may_be_single_threaded(qp))
		return refuse(cause, ONE_THREAD);
	if (sb_quota_applies(qp->ibv->context->device->name))
		return refuse(cause, "an RDMA cgroup limits hca_object");
	return true;
}

/* Programs call these three through the context, and not through the table. */
static void wrap_data_path(struct sb_context *context)
{
	struct ibv_context_ops *ops = &context->ibv->ops;

	pthread_mutex_lock(&context->lock);
	if (ops->post_send != sb_shaper_data_path.post_send) {
		ops->post_send = sb_shaper_data_path.post_send;
		ops->poll_cq = sb_shaper_data_path.poll_cq;
		if (context->real.bind_mw)
			ops->bind_mw = sb_shaper_data_path.bind_mw;
	}
	pthread_mutex_unlock(&context->lock);
}

/* The peer's first WRITE with immediate must be counted, and none from before. */
static bool watch(struct sb_qp *qp, struct cause *cause)
{
	struct sb_shaper *shaper = qp->shaper ?: create(qp);

	if (!shaper)
		return refuse(cause, "cannot set up lanes: %m");
	qp->shaper = shaper;
	wrap_data_path(qp->context);

	pthread_mutex_lock(&shaper->lock);
	if (sb_cq_drained_since(shaper->recv_cq, shaper->stale_receives)) {
		shaper->stale_receives = 0;
		sb_lengths_clear(shaper);
	}
	pthread_mutex_unlock(&shaper->lock);
	return true;
}

/* Needs the lock. */
static void start_afresh(struct sb_shaper *shaper, const struct sb_qp *qp)
{
	struct sb_mailbox *mailbox = shaper->mailbox;

	shaper->attr.ah_attr = qp->path.ah_attr;
	shaper->attr.path_mtu = qp->path.path_mtu;
	shaper->attr.dest_qp_num = qp->path.dest_qp_num;
	shaper->rights = sb_rights_of(shaper->attr.qp_access_flags);
	if (shaper->rights & SB_RIGHT_WRITE && !shaper->stale_receives &&
	    shaper->recv_cq->ibv == qp->ibv->recv_cq)
		shaper->rights |= SB_RIGHT_IMMEDIATE;
	shaper->policy = qp->granted;
	shaper->threshold = qp->wanted.split_min_bytes ?: DEFAULT_THRESHOLD;
	shaper->given_up = false;
	shaper->peer_heard = false;
	shaper->gain = (struct sb_gain){};
	shaper->immediates.posted = 0;
	shaper->immediates.polled_by_peer = 0;
	memset(mailbox->peer_lengths, 0, sizeof(mailbox->peer_lengths));
}

static bool meet_peer(struct sb_qp *qp, const struct ibv_gid_entry *source,
		      struct cause *cause)
{
	struct sb_shaper *shaper = qp->shaper;
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr = {};
	struct ibv_ece ece = {};
	bool begun;

	sb_batch_wrap(shaper);
	errno = qp->context->real.query_qp(qp->ibv, &attr,
					   IBV_QP_ACCESS_FLAGS |
						   IBV_QP_PKEY_INDEX |
						   IBV_QP_PORT,
					   &init);
	if (errno)
		return refuse(cause, "cannot query the QP: %m");
	if (sb_verbs.ibv_query_ece(qp->ibv, &ece))
		ece.options = 0;

	pthread_mutex_lock(&shaper->setup_lock);
	pthread_mutex_lock(&shaper->lock);
	shaper->attr = attr;
	shaper->ece = ece;
	start_afresh(shaper, qp);
	pthread_mutex_unlock(&shaper->lock);
	begun = sb_meeting_begin(shaper, source, cause);
	if (!begun)
		sb_progress_stop(shaper);
	pthread_mutex_unlock(&shaper->setup_lock);
	return begun;
}

/* MPI connects one such QP in each process. Its packets never leave the host. */
static bool is_own_peer(const struct sb_qp *qp,
			const struct ibv_gid_entry *source)
{
	return qp->path.dest_qp_num == qp->ibv->qp_num &&
	       !memcmp(&source->gid, &qp->path.ah_attr.grh.dgid,
		       sizeof(source->gid));
}

static void withdraw_grant(struct sb_qp *qp, const struct cause *cause)
{
	if (*cause->text)
		sb_say_unsplit("%s", cause->text);
	qp->granted.comp_mask &= ~SEQBALANCEDV_POLICY_SPLIT;
	qp->granted.split = 0;
}

bool sb_shaper_prepare(struct sb_qp *qp, const struct ibv_gid_entry *source)
{
	int cancel_state = sb_cancel_off();
	struct cause cause = {};
	bool ready = !is_own_peer(qp, source) && can_split(qp, &cause) &&
		     watch(qp, &cause);

	if (!ready)
		withdraw_grant(qp, &cause);
	sb_cancel_restore(cancel_state);
	return ready;
}

void sb_shaper_connect(struct sb_qp *qp, const struct ibv_gid_entry *source)
{
	int cancel_state = sb_cancel_off();
	struct cause cause;

	if (!meet_peer(qp, source, &cause))
		withdraw_grant(qp, &cause);
	sb_cancel_restore(cancel_state);
}
