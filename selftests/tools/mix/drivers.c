// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * drivers CASE: puts a double between the shim and rxe, which answers as a hardware
 * driver does. The shim is linked in, so that its view of the provider can be changed.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "objects/context.h"
#include "entry/qp_ops.h"
#include "split.h"

#define MAX_DEFERRED 256
#define ECE_OPTIONS 0x5b
#define PIN 50000

static struct pair pair;
static union sb_ops rxe;

/* The table that the shim calls for one end. */
static union sb_ops *ops_of(const struct end *end)
{
	union sb_ops *ops = &sb_context_of(end->pd->context)->real;

	rxe = *ops;
	return ops;
}

/* Returns true if it was split. */
static bool write_large(void)
{
	uint64_t before = split_stats(&pair).split_writes;

	memset(pair.src.memory, 1, LARGE);
	memset(pair.dst.memory, 0, LARGE);
	check(pair_write(&pair, 0, 0, LARGE), "the queue is full");
	check(!pair_await(&pair).status, "a WRITE has failed");
	check(!memchr(pair.dst.memory, 0, LARGE), "data is missing");
	return split_stats(&pair).split_writes > before;
}

static void expect_never_split(void)
{
	split_ask(&pair.src);
	split_ask(&pair.dst);
	pair_connect(&pair);
	for (int i = 0; i < 3; i++) {
		usleep(SETTLE_US);
		check(!write_large(), "it was split");
	}
}

static struct deferred {
	struct ibv_qp *qp;
	struct ibv_send_wr wr;
	struct ibv_sge sge;
} deferred[MAX_DEFERRED];

/* A lane's WRITE is acknowledged at once, and lands only ahead of a READ. */
static int post_and_place_late(struct ibv_qp *qp, struct ibv_send_wr *wr,
			       struct ibv_send_wr **bad)
{
	struct ibv_send_wr empty = *wr;
	static unsigned int count;

	if (qp != pair.src.qp && wr->opcode == IBV_WR_RDMA_WRITE) {
		check(count < MAX_DEFERRED, "too many WRITEs");
		deferred[count++] = (struct deferred){ qp, *wr, *wr->sg_list };
		empty.num_sge = 0;
		return rxe.post_send(qp, &empty, bad);
	}
	for (struct deferred *each = deferred; each < deferred + count;
	     each++) {
		if (each->qp != qp || wr->opcode != IBV_WR_RDMA_READ)
			continue;
		each->wr.sg_list = &each->sge;
		each->wr.send_flags = 0;
		must_succeed(rxe.post_send(qp, &each->wr, bad), "post");
		each->qp = NULL;
	}
	return rxe.post_send(qp, wr, bad);
}

static void late_placement(void)
{
	split_start(&pair);
	ops_of(&pair.src)->post_send = post_and_place_late;
	check(write_large(), "it was not split");
}

static int refusals = 3;

static int post_when_full(struct ibv_qp *qp, struct ibv_send_wr *wr,
			  struct ibv_send_wr **bad)
{
	if (qp != pair.src.qp || !refusals)
		return rxe.post_send(qp, wr, bad);
	refusals--;
	*bad = wr;
	return -ENOMEM;
}

static void negative_enomem(void)
{
	split_start(&pair);
	ops_of(&pair.src)->post_send = post_when_full;
	check(write_large() && !refusals, "it was not split");
}

static struct ibv_qp_ex *read_past_qp(struct ibv_qp *qp)
{
	errx(EXIT_FAILURE, "QP %u was taken for a verbs_qp", qp->qp_num);
}

static void no_verbs_qp(void)
{
	pair_create(&pair);
	sb_verbs.ibv_qp_to_qp_ex = read_past_qp;
	split_connect(&pair);
}

/* To a provider, a parent domain is a copy of its PD with more behind it. */
static void thread_domain(void)
{
	static struct ibv_pd parent;

	pair_create(&pair);
	parent = *pair.src.pd;
	pair.src.qp->pd = &parent;
	expect_never_split();
}

static void single_threaded(void)
{
	pair_create(&pair);
	sb_context_of(pair.src.pd->context)->provider = "/lib/libmlx5.so.1";
	setenv("MLX5_SINGLE_THREADED", "1", 1);
	expect_never_split();
}

static int posted;

static int post_if_room(struct ibv_qp *qp, struct ibv_send_wr *wr,
			struct ibv_send_wr **bad)
{
	check(qp != pair.src.qp || ++posted <= DEPTH,
	      "a full queue would take the CQ's lock under the shim's");
	return rxe.post_send(qp, wr, bad);
}

/* Nothing is polled, so no place comes free. */
static void full_queue(void)
{
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_RDMA_WRITE };

	pair.extended = true;
	pair_create(&pair);
	sb_context_of(pair.src.pd->context)->provider = "libmlx5.so.1";
	split_connect(&pair);
	ops_of(&pair.src)->post_send = post_if_room;
	for (int i = 0; i < DEPTH; i++)
		must_succeed(ibv_post_send(pair.src.qp, &wr, &bad), "post");
	check(ibv_post_send(pair.src.qp, &wr, &bad) == ENOMEM, "there is room");
}

static bool is_pin_granted(const struct end *end)
{
	struct seqbalancedv_qp_policy policy;

	must_succeed(seqbalancedv_query_qp_policy(end->qp, &policy,
						  sizeof(policy)),
		     "read a policy");
	return policy.comp_mask & SEQBALANCEDV_POLICY_PIN;
}

static void firmware_port(void)
{
	struct seqbalancedv_qp_policy pin = { SEQBALANCEDV_POLICY_PIN,
					      .pin = PIN };

	pair_create(&pair);
	sb_context_of(pair.src.pd->context)->provider = "libbnxt_re-rdmav34.so";
	check(!seqbalancedv_set_qp_policy(pair.src.qp, &pin, sizeof(pin)),
	      "no pin");
	check(!seqbalancedv_set_qp_policy(pair.dst.qp, &pin, sizeof(pin)),
	      "no pin");
	pair_connect(&pair);
	check(!is_pin_granted(&pair.src), "an unverified pin is granted");
	check(is_pin_granted(&pair.dst), "rxe's is not");
}

static __thread const struct ibv_qp *has_ece;

static int query_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	*ece = (struct ibv_ece){ .vendor_id = qp->qp_type,
				 .options = ECE_OPTIONS };
	return 0;
}

static int set_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	has_ece = ece->options == ECE_OPTIONS ? qp : NULL;
	return 0;
}

static int connect_with_ece(struct ibv_qp *qp, struct ibv_qp_attr *attr,
			    int mask)
{
	if (qp != pair.src.qp && qp != pair.dst.qp && qp != has_ece)
		check(attr->qp_state != IBV_QPS_RTR, "a hidden QP has no ECE");
	return rxe.modify_qp(qp, attr, mask);
}

static void ece(void)
{
	pair_create(&pair);
	sb_verbs.ibv_query_ece = query_ece;
	sb_verbs.ibv_set_ece = set_ece;
	ops_of(&pair.src)->modify_qp = connect_with_ece;
	ops_of(&pair.dst)->modify_qp = connect_with_ece;
	split_connect(&pair);
}

static int limit_rate(struct ibv_qp *qp, struct ibv_qp_rate_limit_attr *attr)
{
	return qp && attr ? 0 : EINVAL;
}

static void rate_limit(void)
{
	struct ibv_qp_rate_limit_attr attr = { .rate_limit = 1000 };

	split_start(&pair);
	ops_of(&pair.src)->limit_rate = limit_rate;
	must_succeed(sb_qp_limit_rate(pair.src.qp, &attr), "limit the rate");
	check(!write_large(), "lanes get around the limit");
}

static sem_t creating, may_create;

static struct ibv_qp *create_slowly(struct ibv_pd *pd,
				    struct ibv_qp_init_attr *init)
{
	sem_post(&creating);
	sem_wait(&may_create);
	return rxe.create_qp(pd, init);
}

/* The process ends with that call still waiting. */
static void slow_firmware(void)
{
	static struct pair other;

	split_start(&pair);
	pair_create(&other);
	split_ask(&other.src);
	split_ask(&other.dst);
	sem_init(&creating, 0, 0);
	sem_init(&may_create, 0, 0);
	ops_of(&pair.src)->create_qp = create_slowly;
	pair_connect(&other);
	sem_wait(&creating);
	check(write_large(), "it was not split");
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "late-placement", late_placement },
		{ "negative-enomem", negative_enomem },
		{ "no-verbs-qp", no_verbs_qp },
		{ "thread-domain", thread_domain },
		{ "single-threaded", single_threaded },
		{ "full-queue", full_queue },
		{ "firmware-port", firmware_port },
		{ "ece", ece },
		{ "rate-limit", rate_limit },
		{ "slow-firmware", slow_firmware },
	};

	for (size_t i = 0; argc == 2 && i < sizeof(cases) / sizeof(*cases);
	     i++) {
		if (strcmp(argv[1], cases[i].name) != 0)
			continue;
		cases[i].run();
		return 0;
	}
	errx(EXIT_USAGE, "usage: drivers CASE");
}
