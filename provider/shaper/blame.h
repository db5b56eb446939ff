/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Giving a request the error of its lane. We can only have it flushed, and a
 * flush does not say whether it is of a send or of a receive, which may have the
 * same wr_id. So the request goes under an alias until its completion is polled.
 */
#ifndef SB_SHAPER_BLAME_H
#define SB_SHAPER_BLAME_H

#include <infiniband/verbs.h>
#include <sys/queue.h>

/* A CQ's, since a completion may be polled after its QP is gone. */
struct sb_blames {
	/* No lock is taken under it. */
	pthread_mutex_t lock;

	LIST_HEAD(, sb_blame) list;
};

void sb_blames_init(struct sb_blames *blames);
void sb_blames_free(struct sb_blames *blames);

/* Replaces @wr_id. For lack of memory, the request is just flushed. */
void sb_blame_assign(struct sb_blames *blames, uint64_t *wr_id,
		     enum ibv_wc_status status);
/* Corrects a completion that has an alias. */
void sb_blame_reveal(struct sb_blames *blames, struct ibv_wc *wc);

#endif
