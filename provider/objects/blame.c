// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "blame.h"

#include <stdlib.h>

struct sb_blame {
	LIST_ENTRY(sb_blame) link;
	uint32_t qp_num;
	uint64_t alias;
	uint64_t wr_id;
	enum ibv_wc_status status;
};

void sb_blames_init(struct sb_blames *blames)
{
	pthread_mutex_init(&blames->lock, NULL);
	LIST_INIT(&blames->list);
}

void sb_blames_free(struct sb_blames *blames)
{
	struct sb_blame *blame = LIST_FIRST(&blames->list), *next;

	for (; blame; blame = next) {
		next = LIST_NEXT(blame, link);
		free(blame);
	}
}

bool sb_blame_assign(struct sb_blames *blames, const struct ibv_wc *flushed,
		     const struct ibv_wc *instead)
{
	struct sb_blame *blame = malloc(sizeof(*blame));

	if (!blame)
		return false;
	*blame = (struct sb_blame){ .qp_num = flushed->qp_num,
				    .alias = flushed->wr_id,
				    .wr_id = instead->wr_id,
				    .status = instead->status };
	pthread_mutex_lock(&blames->lock);
	LIST_INSERT_HEAD(&blames->list, blame, link);
	pthread_mutex_unlock(&blames->lock);
	return true;
}

void sb_blame_reveal(struct sb_blames *blames, struct ibv_wc *wc)
{
	struct sb_blame *blame;

	pthread_mutex_lock(&blames->lock);
	LIST_FOREACH(blame, &blames->list, link)
		if (blame->qp_num == wc->qp_num && blame->alias == wc->wr_id)
			break;
	if (blame) {
		wc->wr_id = blame->wr_id;
		wc->status = blame->status;
		LIST_REMOVE(blame, link);
	}
	pthread_mutex_unlock(&blames->lock);
	free(blame);
}
