/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A connection from r0 to r1, by a libibverbs that is found as NCCL finds it. */
#ifndef SHIM_PAIR_H
#define SHIM_PAIR_H

#include <err.h>
#include <infiniband/verbs.h>
#include <stdlib.h>

#define MESSAGE_BYTES 16384

#define require(condition)                                                \
	do {                                                              \
		if (!(condition))                                         \
			errx(EXIT_FAILURE, "%s:%d: failed: %s", __FILE__, \
			     __LINE__, #condition);                       \
	} while (0)

struct verbs {
	typeof(ibv_ack_cq_events) *ack_cq_events;
	typeof(ibv_alloc_pd) *alloc_pd;
	typeof(ibv_close_device) *close_device;
	typeof(ibv_create_comp_channel) *create_comp_channel;
	typeof(ibv_create_cq) *create_cq;
	typeof(ibv_create_qp) *create_qp;
	typeof(ibv_dealloc_pd) *dealloc_pd;
	typeof(ibv_dereg_mr) *dereg_mr;
	typeof(ibv_destroy_comp_channel) *destroy_comp_channel;
	typeof(ibv_destroy_cq) *destroy_cq;
	typeof(ibv_destroy_qp) *destroy_qp;
	typeof(ibv_free_device_list) *free_device_list;
	typeof(ibv_get_cq_event) *get_cq_event;
	typeof(ibv_get_device_list) *get_device_list;
	typeof(ibv_modify_qp) *modify_qp;
	typeof(ibv_open_device) *open_device;
	typeof(ibv_query_gid) *query_gid;
	typeof(ibv_query_qp) *query_qp;
	typeof(ibv_reg_mr) *reg_mr;
};

struct host {
	struct ibv_context *context;
	struct ibv_pd *pd;
	union ibv_gid gid;
	int gid_index;
};

struct end {
	const struct host *host;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	unsigned char buffer[MESSAGE_BYTES];
};

struct pair {
	struct end from;
	struct end to;
};

extern struct verbs verbs;

void verbs_load(void);

void hosts_open(struct host hosts[2]);
void hosts_close(struct host hosts[2]);

void pair_create(struct pair *pair, const struct host hosts[2]);
/* Both ends ask for flow label 1, as in frameworks that use one port for all. */
void pair_connect(struct pair *pair);
/* One WRITE, checked at the other end. */
void pair_write(struct pair *pair);
/* The route that the kernel has for the sender. */
struct ibv_global_route pair_route(const struct pair *pair);
void pair_destroy(struct pair *pair);

#endif
