/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An open device. */
#ifndef SB_PROVIDER_CONTEXT_H
#define SB_PROVIDER_CONTEXT_H

#include <pthread.h>
#include <sys/queue.h>

#include "base/registry.h"
#include "base/verbs.h"

/* The ops that we wrap, or call behind the application's back. */
enum sb_op {
	SB_OP_MODIFY_QP,
	SB_OP_QUERY_QP,
	SB_OP_DESTROY_QP,
	SB_OP_CREATE_QP,
	SB_OP_CREATE_QP_EX,
	SB_OP_DATA_IN_ORDER,
	SB_OP_CREATE_CQ,
	SB_OP_CREATE_CQ_EX,
	SB_OP_DESTROY_CQ,
	SB_OP_ALLOC_PD,
	SB_OP_DEALLOC_PD,
	SB_OP_REG_MR,
	SB_OP_REG_DMABUF_MR,
	SB_OP_REREG_MR,
	SB_OP_DEREG_MR,
	SB_OP_LIMIT_RATE,
	SB_OP_ASYNC_EVENT,
	SB_OP_FREE_CONTEXT,
	SB_OP_POST_SEND,
	SB_OP_POLL_CQ,
	SB_OP_BIND_MW,
	SB_OP_COUNT,
};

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
		typeof(ibv_alloc_pd) *alloc_pd;
		typeof(ibv_dealloc_pd) *dealloc_pd;
		typeof(ibv_reg_mr_iova2) *reg_mr;
		typeof(ibv_reg_dmabuf_mr) *reg_dmabuf_mr;
		typeof(ibv_rereg_mr) *rereg_mr;
		typeof(ibv_dereg_mr) *dereg_mr;
		typeof(ibv_modify_qp_rate_limit) *limit_rate;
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
	/* The file that those are in. */
	const char *provider;
	/* Its QPs are split unless they say otherwise. */
	bool splits;
	/* sb_registry_forks() when it was opened. */
	unsigned int forks;
	/* Guards what follows, which closing the device has to clear up. */
	pthread_mutex_t lock;
	LIST_HEAD(sb_qp_list, sb_qp) qps;
	LIST_HEAD(sb_cq_list, sb_cq) cqs;
	LIST_HEAD(sb_domain_list, sb_domain) domains;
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

struct sb_context *sb_context_adopt(struct ibv_context *ibv, bool splits);
/* Its lists must be empty. */
void sb_context_free(struct sb_context *context);

/* @name is a provider's, such as "mlx5". Devices can be renamed, so theirs is no help. */
bool sb_context_driver_is(const struct sb_context *context, const char *name);

#endif
