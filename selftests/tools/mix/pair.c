// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "pair.h"

#include <arpa/inet.h>
#include <poll.h>
#include <unistd.h>
#include <pthread.h>

#define PORT 1
#define MAX_GIDS 16
#define CQ_ENTRIES 256
#define PATIENCE_MS 120000
#define REMOTE_ACCESS                                       \
	(IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC)

static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct end hosts[2];

static void open_host(struct ibv_device *device)
{
	struct ibv_gid_entry gids[MAX_GIDS];
	struct ibv_context *context;
	struct end *host;

	if (strcmp(device->name, "r0") != 0 && strcmp(device->name, "r1") != 0)
		return;
	host = &hosts[device->name[1] - '0'];
	context = must_exist(ibv_open_device(device), "open a device");
	host->pd = must_exist(ibv_alloc_pd(context), "allocate a PD");
	for (ssize_t i = ibv_query_gid_table(context, gids, MAX_GIDS, 0);
	     i-- > 0;)
		if (IN6_IS_ADDR_V4MAPPED(&gids[i].gid))
			host->gid = gids[i];
}

static void open_hosts(void)
{
	struct ibv_device **list =
		must_exist(ibv_get_device_list(NULL), "list devices");

	for (size_t i = 0; list[i]; i++)
		open_host(list[i]);
	ibv_free_device_list(list);
	check(hosts[0].pd && hosts[1].pd, "there is no r0 or no r1");
}

void end_register(struct end *end, bool relaxed)
{
	unsigned int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND |
			      REMOTE_ACCESS |
			      (relaxed ? IBV_ACCESS_RELAXED_ORDERING : 0);

	if (end->mr)
		must_succeed(ibv_dereg_mr(end->mr), "deregister memory");
	end->mr = must_exist(ibv_reg_mr(end->pd, end->memory, MEMORY_BYTES,
					access),
			     "register memory");
}

static void end_create(struct end *end, const struct pair *pair,
		       bool signal_all)
{
	bool extended = pair->extended;
	struct ibv_context *context = end->pd->context;
	struct ibv_cq_init_attr_ex cq_init = {
		.cqe = CQ_ENTRIES,
		.wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_IMM
	};
	struct ibv_qp_init_attr_ex init = {
		.qp_type = IBV_QPT_RC,
		.cap = { DEPTH, MAX_RECEIVES, MAX_SGES, 1, MAX_INLINE },
		.sq_sig_all = signal_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = end->pd,
		.srq = end->srq,
		.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE |
				  IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
				  IBV_QP_EX_WITH_SEND |
				  IBV_QP_EX_WITH_RDMA_READ |
				  IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD,
	};

	end->memory = xcalloc(1, MEMORY_BYTES);
	end->extended = extended;
	end_register(end, pair->relaxed);
	end->channel = must_exist(ibv_create_comp_channel(context),
				  "create a channel");
	cq_init.channel = end->channel;
	end->cq =
		must_exist(extended ?
				   ibv_cq_ex_to_cq(ibv_create_cq_ex(context,
								    &cq_init)) :
				   ibv_create_cq(context, CQ_ENTRIES, NULL,
						 end->channel, 0),
			   "create a CQ");
	init.send_cq = end->cq;
	init.recv_cq = end->cq;
	if (extended)
		init.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	end->qp = must_exist(ibv_create_qp_ex(context, &init), "create a QP");
}

void pair_create(struct pair *pair)
{
	struct ibv_srq_init_attr shared = { .attr = { MAX_RECEIVES, 1, 0 } };

	pthread_once(&once, open_hosts);
	pair->src = hosts[0];
	pair->dst = hosts[1];
	if (pair->shared)
		pair->dst.srq =
			must_exist(ibv_create_srq(pair->dst.pd, &shared),
				   "create an SRQ");
	end_create(&pair->src, pair, pair->signal_all);
	end_create(&pair->dst, pair, true);
}

static void end_connect(const struct end *end, const struct end *peer,
			const struct pair *pair)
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
		.qp_access_flags = REMOTE_ACCESS,
		.ah_attr = { .grh = { .dgid = peer->gid.gid,
				      .flow_label = pair->label,
				      .sgid_index = end->gid.gid_index,
				      .hop_limit = 64 },
			     .is_global = 1,
			     .port_num = PORT },
		.path_mtu = IBV_MTU_4096,
		.dest_qp_num = peer->qp->qp_num,
		.max_dest_rd_atomic = DEPTH,
		.max_rd_atomic = DEPTH,
		.timeout = pair->timeout ?: 20,
		.retry_cnt = 2,
		/* Without end, every 10 ms. */
		.rnr_retry = 7,
		.min_rnr_timer = 20,
	};

	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS;
	     attr.qp_state++)
		must_succeed(ibv_modify_qp(end->qp, &attr,
					   IBV_QP_STATE | masks[attr.qp_state]),
			     "connect a QP");
}

void pair_connect(struct pair *pair)
{
	end_connect(&pair->dst, &pair->src, pair);
	sleep(pair->late_s);
	end_connect(&pair->src, &pair->dst, pair);
}

void end_move(const struct end *end, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };

	/* After one reset, rxe in Linux 6.12 may lose its place in the queue. */
	for (int i = 0; i <= (state == IBV_QPS_RESET); i++)
		must_succeed(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE),
			     "modify a QP");
}

void end_receive(const struct end *end, uint64_t id, uint32_t offset,
		 uint32_t length)
{
	struct ibv_sge sge = { (uintptr_t)end->memory + offset, length,
			       end->mr->lkey };
	struct ibv_recv_wr *bad,
		wr = { .wr_id = id, .sg_list = &sge, .num_sge = 1 };

	must_succeed(end->srq ? ibv_post_srq_recv(end->srq, &wr, &bad) :
				ibv_post_recv(end->qp, &wr, &bad),
		     "post a receive");
}

static void end_destroy(struct end *end)
{
	must_succeed(ibv_destroy_qp(end->qp), "destroy a QP");
	if (end->srq)
		must_succeed(ibv_destroy_srq(end->srq), "destroy an SRQ");
	must_succeed(ibv_destroy_cq(end->cq), "destroy a CQ");
	must_succeed(ibv_destroy_comp_channel(end->channel),
		     "destroy a channel");
	must_succeed(ibv_dereg_mr(end->mr), "deregister memory");
	free(end->memory);
}

void pair_destroy(struct pair *pair)
{
	end_destroy(&pair->src);
	end_destroy(&pair->dst);
}

static void build(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	const struct ibv_sge *sge = wr->sg_list;

	qp->wr_id = wr->wr_id;
	qp->wr_flags = wr->send_flags;
	if (wr->opcode == IBV_WR_RDMA_WRITE)
		ibv_wr_rdma_write(qp, wr->wr.rdma.rkey,
				  wr->wr.rdma.remote_addr);
	else if (wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		ibv_wr_rdma_write_imm(qp, wr->wr.rdma.rkey,
				      wr->wr.rdma.remote_addr, wr->imm_data);
	else if (wr->opcode == IBV_WR_RDMA_READ)
		ibv_wr_rdma_read(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
	else if (wr->opcode == IBV_WR_SEND)
		ibv_wr_send(qp);
	else
		ibv_wr_atomic_fetch_add(qp, wr->wr.atomic.rkey,
					wr->wr.atomic.remote_addr,
					wr->wr.atomic.compare_add);

	if (wr->send_flags & IBV_SEND_INLINE)
		ibv_wr_set_inline_data(qp, (void *)(uintptr_t)sge->addr,
				       sge->length);
	else if (wr->num_sge == 1)
		ibv_wr_set_sge(qp, sge->lkey, sge->addr, sge->length);
	else
		ibv_wr_set_sge_list(qp, wr->num_sge, sge);
}

unsigned int pair_post(const struct pair *pair, struct ibv_send_wr *chain)
{
	struct ibv_send_wr *bad = NULL;
	unsigned int count = 0;
	int error;

	if (pair->extended) {
		struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(pair->src.qp);

		ibv_wr_start(qp);
		for (const struct ibv_send_wr *wr = chain; wr; wr = wr->next)
			build(qp, wr);
		error = ibv_wr_complete(qp);
		bad = error ? chain : NULL;
	} else {
		error = ibv_post_send(pair->src.qp, chain, &bad);
	}
	if (error != (pair->extended ? ENOSPC : ENOMEM))
		must_succeed(error, "post");
	for (; chain && chain != bad; chain = chain->next)
		count++;
	return count;
}

bool pair_request(const struct pair *pair, uint64_t id,
		  enum ibv_wr_opcode opcode, unsigned int flags,
		  uint32_t offset, uint32_t length)
{
	struct ibv_sge sge = { (uintptr_t)pair->src.memory + offset, length,
			       pair->src.mr->lkey };
	struct ibv_send_wr wr = {
		.wr_id = id,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = flags,
		.wr.rdma = { (uintptr_t)pair->dst.memory + offset,
			     pair->dst.mr->rkey },
	};

	return pair_post(pair, &wr);
}

bool pair_write(const struct pair *pair, uint64_t id, uint32_t offset,
		uint32_t length)
{
	return pair_request(pair, id, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED,
			    offset, length);
}

void pair_write_astray(const struct pair *pair)
{
	struct pair astray = *pair;

	astray.dst.memory += MEMORY_BYTES;
	check(pair_request(&astray, 0, IBV_WR_RDMA_WRITE, 0, 0, 1),
	      "the queue is full");
}

bool end_poll(const struct end *end, struct ibv_wc *wc)
{
	struct ibv_cq_ex *cq = (void *)end->cq;

	if (!end->extended)
		return ibv_poll_cq(end->cq, 1, wc) == 1;
	if (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){}))
		return false;
	*wc = (struct ibv_wc){ .wr_id = cq->wr_id,
			       .status = cq->status,
			       .opcode = ibv_wc_read_opcode(cq),
			       .byte_len = ibv_wc_read_byte_len(cq),
			       .wc_flags = ibv_wc_read_wc_flags(cq),
			       .imm_data = ibv_wc_read_imm_data(cq) };
	ibv_end_poll(cq);
	return true;
}

bool pair_poll(const struct pair *pair, struct ibv_wc *wc)
{
	return end_poll(&pair->src, wc);
}

struct ibv_wc pair_await(const struct pair *pair)
{
	struct pollfd event = { .fd = pair->src.channel->fd, .events = POLLIN };
	struct ibv_cq *cq;
	struct ibv_wc wc;
	void *unused;

	for (;;) {
		must_succeed(ibv_req_notify_cq(pair->src.cq, 0), "arm a CQ");
		if (pair_poll(pair, &wc))
			return wc;
		check(poll(&event, 1, PATIENCE_MS) == 1,
		      "no completion has come");
		check(!ibv_get_cq_event(pair->src.channel, &cq, &unused),
		      "no event");
		ibv_ack_cq_events(cq, 1);
	}
}
