/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An open device. */
#ifndef SB_PROVIDER_CONTEXT_H
#define SB_PROVIDER_CONTEXT_H

#include <pthread.h>
#include <sys/queue.h>

#include "registry.h"
#include "slots.h"

/* The stock provider's functions, in the order of enum sb_op. */
union sb_ops {
	struct {
		int (*modify_qp)(struct ibv_qp *qp, struct ibv_qp_attr *attr,
				 int mask);
		int (*query_qp)(struct ibv_qp *qp, struct ibv_qp_attr *attr,
				int mask, struct ibv_qp_init_attr *init);
		int (*destroy_qp)(struct ibv_qp *qp);
		typeof(ibv_create_qp) *create_qp;
		typeof(ibv_create_qp_ex) *create_qp_ex;
		int (*data_in_order)(struct ibv_qp *qp, enum ibv_wr_opcode op,
				     uint32_t flags);
		struct ibv_cq *(*create_cq)(struct ibv_context *context,
					    int entries,
					    struct ibv_comp_channel *channel,
					    int vector);
		typeof(ibv_create_cq_ex) *create_cq_ex;
		int (*destroy_cq)(struct ibv_cq *cq);
		/* Most providers have none. */
		void (*async_event)(struct ibv_context *context,
				    struct ibv_async_event *event);
		void (*free_context)(struct ibv_context *context);
		int (*post_send)(struct ibv_qp *qp, struct ibv_send_wr *wr,
				 struct ibv_send_wr **bad);
		int (*poll_cq)(struct ibv_cq *cq, int count, struct ibv_wc *wc);
		int (*bind_mw)(struct ibv_qp *qp, struct ibv_mw *mw,
			       struct ibv_mw_bind *bind);
	};
	void *all[SB_OP_COUNT];
};

struct sb_context {
	struct ibv_context *ibv;
	union sb_ops real;
	/* sb_registry_forks() when it was opened. */
	unsigned int forks;
	/* Guards what follows, which closing the device has to clear up. */
	pthread_mutex_t lock;
	LIST_HEAD(sb_qp_list, sb_qp) qps;
	LIST_HEAD(sb_cq_list, sb_cq) cqs;
	struct sb_channel *channel;
};

/* Our wrappers run only for contexts that have a record. */
static inline struct sb_context *sb_context_of(struct ibv_context *ibv)
{
	return sb_registry_find(ibv);
}

/* A child of fork() has neither the thread nor the locks to split with. */
static inline bool sb_context_inherited(const struct sb_context *context)
{
	return context->forks != sb_registry_forks();
}

struct sb_context *sb_context_adopt(struct ibv_context *ibv);
/* Notes the provider's function. Returns ours, or NULL to leave it in place. */
void *sb_context_wrap(struct sb_context *context, enum sb_op op, void *real);
void sb_context_wrap_data_path(struct sb_context *context);
void sb_context_forget(struct ibv_context *ibv);

#endif
