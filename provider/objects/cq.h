/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A CQ of the application's. */
#ifndef SB_PROVIDER_CQ_H
#define SB_PROVIDER_CQ_H

#include <stdatomic.h>

#include "blame.h"
#include "context.h"

struct sb_cq {
	struct ibv_cq *ibv;
	struct sb_context *context;

	LIST_ENTRY(sb_cq) link;
	_Atomic uint64_t marks, drained_at;
	/* Its size when it was made, and the entries that nobody has asked for. */
	int entries;
	atomic_int spare;

	struct sb_blames blames;

	/* Has completions observed in the order in which they are taken. */
	pthread_mutex_t polling;
	/* Guards the tree, and so keeps the shapers in it alive. */
	pthread_mutex_t lock;
	/* Of pointers to each shaper's qp_num. */
	void *tree;

	/* For ibv_start_poll(). The provider's lock guards `current`. */
	bool extended;
	struct ibv_cq_ex real;
	struct ibv_wc current;
};

/* Returns NULL for a CQ whose completions we could miss. */
static inline struct sb_cq *sb_cq_find(struct ibv_cq *ibv)
{
	return sb_registry_find(ibv);
}

static inline uint64_t sb_cq_mark(struct sb_cq *cq)
{
	return ++cq->marks;
}

/* Whether the CQ has been found empty since that mark was made. */
static inline bool sb_cq_drained_since(const struct sb_cq *cq, uint64_t mark)
{
	return cq->drained_at >= mark;
}

/* Finds room for a completion of ours. Whoever polls that gives it back. */
bool sb_cq_borrow_entry(struct sb_cq *cq);
void sb_cq_forget(struct sb_cq *cq);

/* These stand in for the provider's ops. */
struct ibv_cq *sb_cq_create(struct ibv_context *context, int entries,
			    struct ibv_comp_channel *channel, int vector);
struct ibv_cq_ex *sb_cq_create_ex(struct ibv_context *context,
				  struct ibv_cq_init_attr_ex *init);
int sb_cq_destroy(struct ibv_cq *ibv);

#endif
