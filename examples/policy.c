// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Gives a QP a policy, writes to another QP, and prints what came of it.
 *
 *   cc policy.c -o policy $(pkg-config --cflags --libs libseqbalance)
 *   ./policy rxe0 1 rxe1 1
 *
 * Each end is a device and the index of a RoCEv2 GID. One process holds both,
 * to spare the exchange of addresses, and its exit frees everything.
 */
#include <err.h>
#include <infiniband/seqbalancedv.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PORT 1
#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)
#define WRITES 100

struct end {
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	union ibv_gid gid;
	uint8_t gid_index;
	char buffer[4096];
};

static void check(int error, const char *what)
{
	if (error)
		errx(EXIT_FAILURE, "cannot %s: %s", what, strerror(error));
}

static void *need(void *object, const char *what)
{
	if (!object)
		err(EXIT_FAILURE, "cannot %s", what);
	return object;
}

static struct ibv_context *open_device(const char *name)
{
	struct ibv_device **device =
		need(ibv_get_device_list(NULL), "list the devices");

	for (; *device; device++)
		if (!strcmp(ibv_get_device_name(*device), name))
			return need(ibv_open_device(*device), "open a device");
	errx(EXIT_FAILURE, "there is no device %s", name);
}

static void create_end(struct end *end, const char *name, const char *gid_index)
{
	struct ibv_context *context = open_device(name);
	struct ibv_pd *pd = need(ibv_alloc_pd(context), "create a PD");
	struct ibv_cq *cq =
		need(ibv_create_cq(context, 1, NULL, NULL, 0), "create a CQ");
	struct ibv_qp_init_attr init = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = 1, .max_send_sge = 1 },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};

	if (!seqbalancedv_is_supported(context))
		errx(EXIT_FAILURE, "the shim does not serve %s", name);
	end->gid_index = strtoul(gid_index, NULL, 10);
	if (ibv_query_gid(context, PORT, end->gid_index, &end->gid))
		errx(EXIT_FAILURE, "%s has no GID %s", name, gid_index);
	end->mr = need(ibv_reg_mr(pd, end->buffer, sizeof(end->buffer), ACCESS),
		       "register memory");
	end->qp = need(ibv_create_qp(pd, &init), "create a QP");
}

static void connect_end(const struct end *end, const struct end *peer)
{
	const int init = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
	const int rtr = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
			IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
			IBV_QP_MIN_RNR_TIMER;
	const int rts = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
			IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
	struct ibv_qp_attr attr = {
		.port_num = PORT,
		.qp_access_flags = ACCESS,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer->qp->qp_num,
		.ah_attr = { .grh = { .dgid = peer->gid,
				      .sgid_index = end->gid_index,
				      .hop_limit = 64 },
			     .is_global = 1,
			     .port_num = PORT },
		.timeout = 18,
		.retry_cnt = 7,
	};

	attr.qp_state = IBV_QPS_INIT;
	check(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | init), "reach INIT");
	attr.qp_state = IBV_QPS_RTR;
	check(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | rtr), "reach RTR");
	attr.qp_state = IBV_QPS_RTS;
	check(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | rts), "reach RTS");
}

static void write_once(const struct end *from, const struct end *to)
{
	struct ibv_sge sge = { (uintptr_t)from->buffer, sizeof(from->buffer),
			       from->mr->lkey };
	struct ibv_send_wr wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_RDMA_WRITE,
		.wr.rdma = { (uintptr_t)to->buffer, to->mr->rkey },
	};
	struct ibv_send_wr *refused;
	struct ibv_wc wc;
	int count;

	check(ibv_post_send(from->qp, &wr, &refused), "post a WRITE");
	do {
		count = ibv_poll_cq(from->qp->send_cq, 1, &wc);
	} while (!count);
	if (count < 0 || wc.status != IBV_WC_SUCCESS)
		errx(EXIT_FAILURE, "a WRITE has failed");
}

/* Set before the QP is connected, a policy holds from its first packet. */
static void set_policy(struct ibv_qp *qp)
{
	struct seqbalancedv_qp_policy policy = {
		.comp_mask = SEQBALANCEDV_POLICY_CLASS |
			     SEQBALANCEDV_POLICY_PORT_RANGE,
		.qp_class = SEQBALANCEDV_CLASS_LATENCY,
		.port_min = 50000,
		.port_max = 50999,
	};

	check(seqbalancedv_set_qp_policy(qp, &policy, sizeof(policy)),
	      "set the policy");
}

/* Once the QP is connected, the mask says which knobs hold as they were set. */
static void print_policy(struct ibv_qp *qp)
{
	struct seqbalancedv_qp_policy policy;

	check(seqbalancedv_query_qp_policy(qp, &policy, sizeof(policy)),
	      "query the policy");
	printf("class: %sgranted\n",
	       policy.comp_mask & SEQBALANCEDV_POLICY_CLASS ? "" : "not ");
	printf("port range: %sgranted\n",
	       policy.comp_mask & SEQBALANCEDV_POLICY_PORT_RANGE ? "" : "not ");
}

static void print_stats(struct ibv_qp *qp)
{
	struct seqbalancedv_qp_stats stats;

	check(seqbalancedv_query_qp_stats(qp, &stats, sizeof(stats)),
	      "query the statistics");
	if (stats.comp_mask & SEQBALANCEDV_STATS_MODULE)
		printf("sport %u, %" PRIu64 " packets, %u moves\n", stats.sport,
		       stats.tx_packets, stats.moves);
	else
		puts("the module has no statistics of this QP");
}

int main(int argc, char **argv)
{
	static struct end from, to;

	if (argc != 5)
		errx(2, "usage: policy DEVICE GID-INDEX DEVICE GID-INDEX");
	create_end(&from, argv[1], argv[2]);
	create_end(&to, argv[3], argv[4]);

	set_policy(from.qp);
	connect_end(&from, &to);
	connect_end(&to, &from);
	print_policy(from.qp);

	for (int i = 0; i < WRITES; i++)
		write_once(&from, &to);
	print_stats(from.qp);
	return EXIT_SUCCESS;
}
