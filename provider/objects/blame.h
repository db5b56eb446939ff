/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Giving a request that we can only have flushed the error that was meant for it. */
#ifndef SB_PROVIDER_BLAME_H
#define SB_PROVIDER_BLAME_H

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <sys/queue.h>

/* A CQ's, since a completion may be polled after its QP is gone. */
struct sb_blames {
	/* No lock is taken under it. */
	pthread_mutex_t lock;

	LIST_HEAD(, sb_blame) list;
};

void sb_blames_init(struct sb_blames *blames);
void sb_blames_free(struct sb_blames *blames);

/*
 * The next flush that is like @flushed becomes @instead. Returns false for lack of
 * memory.
 */
bool sb_blame_assign(struct sb_blames *blames, const struct ibv_wc *flushed,
		     const struct ibv_wc *instead);
void sb_blame_reveal(struct sb_blames *blames, struct ibv_wc *wc);

#endif
