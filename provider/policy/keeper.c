// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "keeper.h"

#include <netlink/socket.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/engine.h"
#include "base/say.h"
#include "module.h"
#include "netlink.h"
#include "objects/context.h"

struct kept {
	struct ibv_qp *qp;
	struct ibv_qp_attr path;
	uint32_t lane_of;
	struct seqbalancedv_qp_policy wanted;
};

/* Held across requests, so that an old policy never follows a new one. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tree;
static struct sb_netlink news;

static int compare(const void *a, const void *b)
{
	uintptr_t left = (uintptr_t)((const struct kept *)a)->qp;
	uintptr_t right = (uintptr_t)((const struct kept *)b)->qp;

	return (left > right) - (left < right);
}

static void tell_again(const void *node, VISIT visit,
		       int depth __attribute__((unused)))
{
	const struct kept *kept = *(struct kept *const *)node;
	struct seqbalancedv_qp_policy granted;
	struct cause unused;

	if (visit == postorder || visit == leaf)
		sb_module_set(kept->qp, &kept->path, kept->lane_of,
			      &kept->wanted, &granted, &unused);
}

static void hear_news(struct sb_task *task __attribute__((unused)))
{
	pthread_mutex_lock(&lock);
	if (sb_netlink_loaded(&news))
		twalk(tree, tell_again);
	pthread_mutex_unlock(&lock);
}

static bool watch(void)
{
	static struct sb_task task = { .run = hear_news,
				       .engine = SB_ENGINE_SETUP };

	if (news.sock)
		return true;
	if (sb_engine_start() || sb_netlink_watch(&news))
		return false;
	if (sb_engine_watch(nl_socket_get_fd(news.sock), &task))
		sb_netlink_close(&news);
	return news.sock;
}

static bool keep(const struct kept *policy)
{
	struct kept *copy = malloc(sizeof(*copy)), **node;

	if (!copy)
		return false;
	*copy = *policy;
	node = tsearch(copy, &tree, compare);
	if (node)
		**node = *policy;
	if (!node || *node != copy)
		free(copy);
	return node;
}

int sb_keeper_set(struct ibv_qp *qp, const struct ibv_qp_attr *path,
		  uint32_t lane_of, const struct seqbalancedv_qp_policy *wanted,
		  struct seqbalancedv_qp_policy *granted, struct cause *cause)
{
	struct sb_context *context = sb_context_of(qp->context);
	bool watching, kept;
	int error, cancel;

	if (!sb_context_driver_is(context, "rxe"))
		return sb_module_set(qp, path, lane_of, wanted, granted, cause);

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	pthread_mutex_lock(&lock);
	/* First, or a reload just after the request would go unnoticed. */
	watching = watch();
	error = sb_module_set(qp, path, lane_of, wanted, granted, cause);
	/* A change that fails must change nothing, now or later. */
	kept = (error && (error != EOPNOTSUPP || qp->state >= IBV_QPS_RTR)) ||
	       (watching &&
		keep(&(struct kept){ qp, *path, lane_of, *wanted }));
	pthread_mutex_unlock(&lock);
	pthread_setcancelstate(cancel, NULL);
	if (!kept)
		sb_say_once("no room to keep policy across a reload");
	return error;
}

void sb_keeper_forget(struct ibv_qp *qp)
{
	struct kept key = { .qp = qp }, **node, *kept;

	pthread_mutex_lock(&lock);
	node = tfind(&key, &tree, compare);
	kept = node ? *node : NULL;
	tdelete(&key, &tree, compare);
	pthread_mutex_unlock(&lock);
	free(kept);
}

/* The QPs are the parent's, and another thread may have been changing the tree. */
static void enter_child(void)
{
	/* So that a leak checker still finds them. */
	static void *parents[2] __attribute__((used));

	pthread_mutex_init(&lock, NULL);
	parents[0] = tree ?: parents[0];
	parents[1] = news.sock ?: parents[1];
	tree = NULL;
	/* Freeing it would take a lock of libnl's. */
	if (news.sock)
		close(nl_socket_get_fd(news.sock));
	news.sock = NULL;
}

__attribute__((constructor)) static void follow_forks(void)
{
	pthread_atfork(NULL, NULL, enter_child);
}
