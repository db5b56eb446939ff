// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Connecting QPs. One process holds both ends, so there is nothing to exchange. */
#include "connection.h"

#include "util.h"

/* Labels up to this one map to distinct source ports, 0xc000 | label. */
#define MAX_DRAWN_LABEL 0x3fff
#define HOP_LIMIT 64
#define RNR_TIMER_640_US 12
#define RNR_RETRY_FOREVER 7

static struct endpoint endpoint_plan(const struct address *address)
{
	struct endpoint endpoint = { .address = address };

	endpoint.device = device_find(address, &endpoint.gid_index);
	endpoint.device->qp_count += options.qps_per_pair;
	return endpoint;
}

static uint8_t rd_atomic_depth(const struct endpoint *endpoint)
{
	uint32_t limit = endpoint->device->limits.max_qp_rd_atom;

	return options.depth < limit ? options.depth : limit;
}

static void endpoint_connect(const struct endpoint *local,
			     const struct endpoint *remote, uint32_t flow_label,
			     enum ibv_mtu mtu)
{
	const int to_init = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
			    IBV_QP_ACCESS_FLAGS;
	const int to_rtr = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
			   IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			   IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	const int to_rts = IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT |
			   IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			   IBV_QP_MAX_QP_RD_ATOMIC;
	struct ibv_qp_attr attr = {
		.port_num = DEVICE_PORT,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE |
				   IBV_ACCESS_REMOTE_READ |
				   IBV_ACCESS_REMOTE_ATOMIC,
		.ah_attr.is_global = 1,
		.ah_attr.port_num = DEVICE_PORT,
		.ah_attr.grh.dgid = remote->address->gid,
		.ah_attr.grh.sgid_index = local->gid_index,
		.ah_attr.grh.flow_label = flow_label,
		.ah_attr.grh.hop_limit = HOP_LIMIT,
		.ah_attr.grh.traffic_class = options.tclass,
		.path_mtu = mtu,
		.dest_qp_num = options.remote_qpn ?: remote->qp->qp_num,
		.rq_psn = options.psn,
		.sq_psn = options.psn,
		.max_dest_rd_atomic = rd_atomic_depth(local),
		.max_rd_atomic = rd_atomic_depth(remote),
		.min_rnr_timer = RNR_TIMER_640_US,
		.rnr_retry = RNR_RETRY_FOREVER,
		.timeout = options.timeout,
		.retry_cnt = options.retry,
	};

	attr.qp_state = IBV_QPS_INIT;
	must_succeed(ibv_modify_qp(local->qp, &attr, to_init),
		     "move a QP to INIT");
	attr.qp_state = IBV_QPS_RTR;
	must_succeed(ibv_modify_qp(local->qp, &attr, to_rtr),
		     "move a QP to RTR");
	attr.qp_state = IBV_QPS_RTS;
	must_succeed(ibv_modify_qp(local->qp, &attr, to_rts),
		     "move a QP to RTS");
}

static void endpoint_reset(const struct endpoint *endpoint)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RESET };
	struct ibv_wc stale;

	/*
	 * Twice: rxe in Linux 6.12 notes its place in the send queue before it
	 * flushes that, and may then never find the next request.
	 */
	for (int i = 0; i < 2; i++)
		must_succeed(ibv_modify_qp(endpoint->qp, &attr, IBV_QP_STATE),
			     "reset a QP");
	while (ibv_poll_cq(endpoint->qp->send_cq, 1, &stale) > 0)
		;
}

static void connection_join(struct connection *connection, enum ibv_mtu mtu)
{
	endpoint_connect(&connection->src, &connection->dst,
			 connection->flow_label, mtu);
	endpoint_connect(&connection->dst, &connection->src,
			 connection->flow_label, mtu);
}

static void connection_establish(struct connection *connection)
{
	if (!connection->src.qp)
		connection->src.qp = device_create_qp(connection->src.device);
	connection->dst.qp = device_create_qp(connection->dst.device);
	connection_join(connection, options.mtu);
}

static uint32_t draw_label(uint64_t *labels)
{
	return options.flow_label ?: 1 + random_next(labels) % MAX_DRAWN_LABEL;
}

void connection_open(struct connection *connection, const struct address *src,
		     const struct address *dst, uint64_t *labels)
{
	connection->src = endpoint_plan(src);
	connection->dst = endpoint_plan(dst);
	connection->flow_label = draw_label(labels);
	connection_establish(connection);
}

void connection_reconnect(struct connection *connection)
{
	const struct address *peer = options.reconnect.text ?
					     &options.reconnect :
					     connection->dst.address;

	endpoint_reset(&connection->src);
	endpoint_reset(&connection->dst);
	if (options.reconnect_mtu) {
		connection_join(connection, options.reconnect_mtu);
		return;
	}
	connection->dst = endpoint_plan(peer);
	connection_establish(connection);
}

void connection_destroy(struct connection *connection)
{
	must_succeed(ibv_destroy_qp(connection->src.qp), "destroy a QP");
	must_succeed(ibv_destroy_qp(connection->dst.qp), "destroy a QP");
}

struct connection *connections_create(void)
{
	uint32_t count = options.pair_count * options.qps_per_pair;
	struct connection *connections = xcalloc(count, sizeof(*connections));
	struct connection *next = connections;
	uint64_t state = options.seed;

	/* Plan first: the sizes of shared queues depend on every pair. */
	for (uint32_t pair = 0; pair < options.pair_count; pair++) {
		struct endpoint src = endpoint_plan(&options.pairs[pair].src);
		struct endpoint dst = endpoint_plan(&options.pairs[pair].dst);

		for (uint32_t i = 0; i < options.qps_per_pair; i++)
			*next++ = (struct connection){ src, dst,
						       draw_label(&state) };
	}
	for (struct connection *connection = connections; connection < next;
	     connection++)
		connection_establish(connection);
	return connections;
}
