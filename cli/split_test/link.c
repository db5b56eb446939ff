// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "link.h"

#include <endian.h>
#include <err.h>
#include <infiniband/seqbalancedv.h>
#include <rdma/rdma_verbs.h>
#include <stdlib.h>
#include <unistd.h>

#define PORT "27909"
#define RECEIVES 4
#define RETRIES 6
#define ENDLESS_RNR_RETRIES 7
#define SPLIT_MIN_BYTES (256 << 10)
/* For each step. SIGALRM then ends the program. */
#define PATIENCE_S 60

static struct rdma_cm_id *create(const char *host)
{
	struct rdma_addrinfo hints = { .ai_flags = host ? 0 : RAI_PASSIVE,
				       .ai_port_space = RDMA_PS_TCP };
	struct ibv_qp_init_attr init = { .cap = { DEPTH, RECEIVES, 1, 1, 0 },
					 .sq_sig_all = true };
	struct rdma_addrinfo *address;
	struct rdma_cm_id *id;

	/* The listener takes IPv4 too. */
	if (rdma_getaddrinfo(host ?: "::", PORT, &hints, &address))
		errx(EXIT_FAILURE, "cannot resolve '%s'", host ?: "::");
	if (rdma_create_ep(&id, address, NULL, &init))
		err(EXIT_FAILURE, "cannot open an RDMA device for %s",
		    host ?: "listening");
	rdma_freeaddrinfo(address);
	return id;
}

static void post_receive(struct link *link)
{
	if (rdma_post_recvv(link->id, NULL, NULL, 0))
		err(EXIT_FAILURE, "cannot post a receive");
}

/* A size makes the shim split, whether or not that gains anything. Order is what we test. */
static void set_policy(struct link *link, bool splits)
{
	struct seqbalancedv_qp_policy policy = {
		.comp_mask = SEQBALANCEDV_POLICY_SPLIT_MIN_BYTES |
			     SEQBALANCEDV_POLICY_RELAXED_ORDERING |
			     (splits ? 0 : SEQBALANCEDV_POLICY_SPLIT),
		.split_min_bytes = SPLIT_MIN_BYTES,
	};

	errno = seqbalancedv_set_qp_policy(link->id->qp, &policy,
					   sizeof(policy));
	if (errno)
		err(EXIT_FAILURE, "the shim does not serve this device");
}

static struct rdma_conn_param prepare(struct link *link, bool splits,
				      struct link_offer *offer)
{
	set_policy(link, splits);
	link->memory = calloc(DEPTH, MESSAGE_BYTES);
	link->mr = link->memory ? ibv_reg_mr(link->id->pd, link->memory,
					     (size_t)DEPTH * MESSAGE_BYTES,
					     IBV_ACCESS_LOCAL_WRITE |
						     IBV_ACCESS_REMOTE_WRITE |
						     IBV_ACCESS_REMOTE_READ) :
				  NULL;
	if (!link->mr)
		err(EXIT_FAILURE, "cannot register %d MiB; see 'ulimit -l'",
		    DEPTH * MESSAGE_BYTES >> 20);
	for (int i = 0; i < RECEIVES; i++)
		post_receive(link);
	*offer =
		(struct link_offer){ htobe64((uintptr_t)link->memory),
				     htobe32(link->mr->rkey), htobe32(splits) };
	alarm(PATIENCE_S);
	return (struct rdma_conn_param){ .private_data = offer,
					 .private_data_len = sizeof(*offer),
					 .responder_resources = DEPTH,
					 .initiator_depth = DEPTH,
					 .retry_count = RETRIES,
					 .rnr_retry_count =
						 ENDLESS_RNR_RETRIES };
}

static void take_offer(struct link *link)
{
	const struct rdma_conn_param *theirs = &link->id->event->param.conn;

	if (theirs->private_data_len < sizeof(link->peer))
		errx(EXIT_FAILURE, "the peer is no split-test");
	memcpy(&link->peer, theirs->private_data, sizeof(link->peer));
}

void link_connect(struct link *link, const char *host, bool splits)
{
	struct rdma_conn_param param;
	struct link_offer offer;

	link->id = create(host);
	param = prepare(link, splits, &offer);
	if (rdma_connect(link->id, &param))
		err(EXIT_FAILURE,
		    "cannot connect; run 'seqbalance split-test' on %s first",
		    host);
	take_offer(link);
}

struct rdma_cm_id *link_listen(void)
{
	struct rdma_cm_id *listener = create(NULL);

	if (rdma_listen(listener, 1))
		err(EXIT_FAILURE, "cannot listen on RDMA port " PORT);
	return listener;
}

void link_accept(struct link *link, struct rdma_cm_id *listener)
{
	struct rdma_conn_param param;
	struct link_offer offer;

	if (rdma_get_request(listener, &link->id))
		err(EXIT_FAILURE, "cannot take a connection");
	take_offer(link);
	param = prepare(link, link->peer.splits, &offer);
	if (rdma_accept(link->id, &param))
		err(EXIT_FAILURE, "cannot accept a connection");
}

void link_await_end(struct link *link)
{
	struct rdma_cm_event *event;

	if (!rdma_get_cm_event(link->id->channel, &event))
		rdma_ack_cm_event(event);
}

void link_close(struct link *link)
{
	ibv_dereg_mr(link->mr);
	rdma_destroy_ep(link->id);
	free(link->memory);
}

void link_post(struct link *link, enum ibv_wr_opcode opcode, int place,
	       uint32_t value)
{
	struct ibv_sge sge = { (uintptr_t)link_message(link, place),
			       MESSAGE_BYTES, link->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.sg_list = &sge,
		.num_sge = opcode != IBV_WR_SEND_WITH_IMM,
		.opcode = opcode,
		.imm_data = htobe32(value),
		.wr.rdma = { be64toh(link->peer.address),
			     be32toh(link->peer.rkey) },
	};

	errno = ibv_post_send(link->id->qp, &wr, &bad);
	if (errno)
		err(EXIT_FAILURE, "cannot post a request");
}

static struct ibv_wc await(struct link *link,
			   int (*get)(struct rdma_cm_id *id, struct ibv_wc *wc))
{
	struct ibv_wc wc;

	alarm(PATIENCE_S);
	if (get(link->id, &wc) != 1)
		err(EXIT_FAILURE, "cannot get a completion");
	if (wc.status)
		errx(EXIT_FAILURE, "the connection has failed: %s",
		     ibv_wc_status_str(wc.status));
	return wc;
}

struct ibv_wc link_await_send(struct link *link)
{
	return await(link, rdma_get_send_comp);
}

struct ibv_wc link_await_receive(struct link *link)
{
	struct ibv_wc wc = await(link, rdma_get_recv_comp);

	post_receive(link);
	return wc;
}
