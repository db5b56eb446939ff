// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "channel.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>

struct sb_channel {
	struct sb_task task;
	struct ibv_comp_channel *ibv;
	/* Orders a CQ's making before its events, where ThreadSanitizer can see it. */
	atomic_uint cqs_made;
};

static void take_event(struct sb_task *task)
{
	const struct sb_channel *channel = (void *)task;
	struct ibv_cq *cq;
	void *owner;

	if (sb_verbs.ibv_get_cq_event(channel->ibv, &cq, &owner))
		return;
	(void)atomic_load(&channel->cqs_made);
	/* Once the event is acknowledged, the CQ may be destroyed. */
	ibv_req_notify_cq(cq, 0);
	sb_verbs.ibv_ack_cq_events(cq, 1);
	task = owner;
	task->run(task);
}

static struct sb_channel *open_channel(struct ibv_context *context)
{
	struct sb_channel *channel = calloc(1, sizeof(*channel));
	int error;

	if (!channel)
		return NULL;
	channel->task.run = take_event;
	channel->ibv = sb_verbs.ibv_create_comp_channel(context);
	if (channel->ibv) {
		/* Destroying a CQ takes back its events. */
		fcntl(channel->ibv->fd, F_SETFL, O_NONBLOCK);
		error = sb_engine_start() ?:
					    sb_engine_watch(channel->ibv->fd,
							    &channel->task);
		if (!error)
			return channel;
		sb_verbs.ibv_destroy_comp_channel(channel->ibv);
		errno = error;
	}
	free(channel);
	return NULL;
}

struct ibv_cq *sb_channel_create_cq(struct sb_context *context, int entries,
				    struct sb_task *task)
{
	struct sb_channel *channel;
	struct ibv_cq *cq;

	pthread_mutex_lock(&context->lock);
	if (!context->channel)
		context->channel = open_channel(context->ibv);
	channel = context->channel;
	pthread_mutex_unlock(&context->lock);
	if (!channel)
		return NULL;
	cq = sb_verbs.ibv_create_cq(context->ibv, entries, task, channel->ibv,
				    0);
	channel->cqs_made++;
	if (cq)
		ibv_req_notify_cq(cq, 0);
	return cq;
}

void sb_channel_close(struct sb_context *context)
{
	struct sb_channel *channel = context->channel;

	if (!channel || sb_context_inherited(context))
		return;
	sb_engine_unwatch(channel->ibv->fd, &channel->task);
	sb_engine_retire(&channel->task);
	sb_verbs.ibv_destroy_comp_channel(channel->ibv);
	free(channel);
}
