/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef FLOWS_CONNECTION_H
#define FLOWS_CONNECTION_H

#include "device.h"

struct endpoint {
	const struct address *address;
	struct device *device;
	struct ibv_qp *qp;
	uint8_t gid_index;
};

/* Two QPs that are connected to each other. */
struct connection {
	struct endpoint src;
	struct endpoint dst;
	uint32_t flow_label;
};

/* Connects options.qps_per_pair of them for each address pair, in that order. */
struct connection *connections_create(void);

/* Connects one more, with a flow label drawn from the generator `labels`. */
void connection_open(struct connection *connection, const struct address *src,
		     const struct address *dst, uint64_t *labels);

/* Resets both ends, and connects the source to a new QP. */
void connection_reconnect(struct connection *connection);

void connection_destroy(struct connection *connection);

#endif
