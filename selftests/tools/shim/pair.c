// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "pair.h"

#include <dlfcn.h>
#include <netinet/in.h>
#include <string.h>

#define PORT 1
#define MAX_GIDS 16
#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)
#define FIND(name, version) \
	(verbs.name = find(library, "ibv_" #name, "IBVERBS_" version))

struct verbs verbs;

static void *find(void *library, const char *name, const char *version)
{
	void *function = dlvsym(library, name, version);

	if (!function)
		errx(EXIT_FAILURE, "%s", dlerror());
	return function;
}

void verbs_load(void)
{
	void *library = dlopen("libibverbs.so.1", RTLD_NOW);

	require(library);
	FIND(ack_cq_events, "1.1");
	FIND(alloc_pd, "1.1");
	FIND(close_device, "1.1");
	FIND(create_comp_channel, "1.0");
	FIND(create_cq, "1.1");
	FIND(create_qp, "1.1");
	FIND(dealloc_pd, "1.1");
	FIND(dereg_mr, "1.1");
	FIND(destroy_comp_channel, "1.0");
	FIND(destroy_cq, "1.1");
	FIND(destroy_qp, "1.1");
	FIND(free_device_list, "1.1");
	FIND(get_cq_event, "1.1");
	FIND(get_device_list, "1.1");
	FIND(modify_qp, "1.1");
	FIND(open_device, "1.1");
	FIND(query_gid, "1.1");
	FIND(query_qp, "1.1");
	FIND(reg_mr, "1.1");
}

static void host_open(struct host *host, struct ibv_device **list,
		      const char *name)
{
	struct in6_addr address;

	while (*list && strcmp((*list)->name, name) != 0)
		list++;
	require(*list);
	host->context = verbs.open_device(*list);
	require(host->context);
	host->pd = verbs.alloc_pd(host->context);
	require(host->pd);

	host->gid_index = -1;
	do {
		host->gid_index++;
		require(host->gid_index < MAX_GIDS);
		require(!verbs.query_gid(host->context, PORT, host->gid_index,
					 &host->gid));
		memcpy(&address, &host->gid, sizeof(address));
	} while (!IN6_IS_ADDR_V4MAPPED(&address));
}

void hosts_open(struct host hosts[2])
{
	struct ibv_device **list = verbs.get_device_list(NULL);

	require(list);
	host_open(&hosts[0], list, "r0");
	host_open(&hosts[1], list, "r1");
	verbs.free_device_list(list);
}

void hosts_close(struct host hosts[2])
{
	for (int i = 0; i < 2; i++) {
		require(!verbs.dealloc_pd(hosts[i].pd));
		require(!verbs.close_device(hosts[i].context));
	}
}

static void end_create(struct end *end, const struct host *host)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.cap = { .max_send_wr = 1, .max_send_sge = 1 },
	};

	end->host = host;
	end->channel = verbs.create_comp_channel(host->context);
	require(end->channel);
	end->cq = verbs.create_cq(host->context, 1, NULL, end->channel, 0);
	require(end->cq);
	init.send_cq = end->cq;
	init.recv_cq = end->cq;
	end->qp = verbs.create_qp(host->pd, &init);
	end->mr = verbs.reg_mr(host->pd, end->buffer, MESSAGE_BYTES, ACCESS);
	require(end->qp && end->mr);
}

void pair_create(struct pair *pair, const struct host hosts[2])
{
	end_create(&pair->from, &hosts[0]);
	end_create(&pair->to, &hosts[1]);
}

static void end_connect(const struct end *end, const struct end *peer)
{
	static const int masks[] = {
		[IBV_QPS_INIT] =
			IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT |
				IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				IBV_QP_MAX_QP_RD_ATOMIC,
	};
	struct ibv_qp_attr attr = {
		.port_num = PORT,
		.qp_access_flags = ACCESS,
		.ah_attr.is_global = 1,
		.ah_attr.port_num = PORT,
		.ah_attr.grh = { .dgid = peer->host->gid,
				 .sgid_index = end->host->gid_index,
				 .flow_label = 1,
				 .hop_limit = 64 },
		.path_mtu = IBV_MTU_4096,
		.dest_qp_num = peer->qp->qp_num,
		.timeout = 20,
		.retry_cnt = 6,
	};

	for (int state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		attr.qp_state = state;
		require(!verbs.modify_qp(end->qp, &attr,
					 IBV_QP_STATE | masks[state]));
	}
	/* The shim must work on a copy. */
	require(attr.ah_attr.grh.flow_label == 1);
}

void pair_connect(struct pair *pair)
{
	end_connect(&pair->from, &pair->to);
	end_connect(&pair->to, &pair->from);
}

static void await_success(const struct end *end)
{
	struct ibv_cq *cq;
	struct ibv_wc wc;
	void *unused;

	require(!verbs.get_cq_event(end->channel, &cq, &unused));
	verbs.ack_cq_events(cq, 1);
	require(ibv_poll_cq(cq, 1, &wc) == 1 && wc.status == IBV_WC_SUCCESS);
}

void pair_write(struct pair *pair)
{
	struct end *from = &pair->from, *to = &pair->to;
	struct ibv_sge data = { (uintptr_t)from->buffer, MESSAGE_BYTES,
				from->mr->lkey };
	struct ibv_send_wr *bad, request = {
		.sg_list = &data,
		.num_sge = 1,
		.opcode = IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { (uintptr_t)to->buffer, to->mr->rkey },
	};

	for (int i = 0; i < MESSAGE_BYTES; i++)
		from->buffer[i] = i % 251 + 1;
	memset(to->buffer, 0, MESSAGE_BYTES);
	require(!ibv_req_notify_cq(from->cq, 0));
	require(!ibv_post_send(from->qp, &request, &bad));
	await_success(from);
	require(!memcmp(from->buffer, to->buffer, MESSAGE_BYTES));
}

struct ibv_global_route pair_route(const struct pair *pair)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	require(!verbs.query_qp(pair->from.qp, &attr, IBV_QP_AV, &init));
	return attr.ah_attr.grh;
}

static void end_destroy(const struct end *end)
{
	require(!verbs.destroy_qp(end->qp));
	require(!verbs.dereg_mr(end->mr));
	require(!verbs.destroy_cq(end->cq));
	require(!verbs.destroy_comp_channel(end->channel));
}

void pair_destroy(struct pair *pair)
{
	end_destroy(&pair->from);
	end_destroy(&pair->to);
}
