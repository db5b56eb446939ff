/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Watching the application poll its CQs. Nothing is added to them or taken out. */
#ifndef SB_SHAPER_CQ_H
#define SB_SHAPER_CQ_H

#include "blame.h"
#include "context.h"

struct sb_shaper;

/* Returns NULL for a CQ whose completions we could miss. */
struct sb_cq *sb_cq_find(struct ibv_cq *ibv);
/* Returns false for lack of memory. */
bool sb_cq_attach(struct sb_cq *cq, struct sb_shaper *shaper);
/* Doing so again leaves a newer QP with the same number alone. */
void sb_cq_detach(struct sb_cq *cq, struct sb_shaper *shaper);
void sb_cq_forget(struct sb_cq *cq);
struct sb_blames *sb_cq_blames(struct sb_cq *cq);

/* Whether the CQ has been found empty since a mark was made. */
uint64_t sb_cq_mark(struct sb_cq *cq);
bool sb_cq_drained_since(const struct sb_cq *cq, uint64_t mark);

/* These stand in for the provider's ops. */
struct ibv_cq *sb_cq_create(struct ibv_context *context, int entries,
			    struct ibv_comp_channel *channel, int vector);
struct ibv_cq_ex *sb_cq_create_ex(struct ibv_context *context,
				  struct ibv_cq_init_attr_ex *init);
int sb_cq_destroy(struct ibv_cq *ibv);
int sb_cq_poll(struct ibv_cq *ibv, int count, struct ibv_wc *wc);

#endif
