/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef FLOWS_DEVICE_H
#define FLOWS_DEVICE_H

#include "options.h"

#define DEVICE_PORT 1

/* An open RDMA device, with what its QPs share. */
struct device {
	struct device *next;
	const char *name;
	struct ibv_context *context;
	struct ibv_device_attr limits;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_comp_channel *channel;
	struct ibv_srq *srq;
	struct ibv_cq *newest_cq;
	uint32_t newest_cq_room;
	uint32_t qp_count; /* planned, and known before the first is created */
};

/* The devices that device_find() has returned. */
extern struct device *devices;

struct device *device_find(const struct address *address, uint8_t *gid_index);
struct ibv_qp *device_create_qp(struct device *device);
/* Takes a channel's next event, and returns its CQ, armed again. */
struct ibv_cq *device_next_cq(struct ibv_comp_channel *channel);

#endif
