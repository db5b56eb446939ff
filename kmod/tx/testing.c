// SPDX-License-Identifier: GPL-2.0
/* Controls for tests and benchmarks, built only with CONFIG_SEQBALANCE_TEST=y. */
#include <linux/module.h>

#include "tx/testing.h"

/* Congested rounds in a row; Linux's tcp_plb_*rehash_rounds default to these. */
#define PLB_IDLE_ROUNDS 3
#define PLB_BUSY_ROUNDS 12

static bool test_plb;
module_param(test_plb, bool, 0644);
MODULE_PARM_DESC(test_plb,
		 "Move blindly by PLB's rule; use with eagerness=never");

static unsigned int test_move_every;
module_param(test_move_every, uint, 0644);
MODULE_PARM_DESC(test_move_every, "Move each stream every N packets");

static bool test_skip_drain;
module_param(test_skip_drain, bool, 0644);
MODULE_PARM_DESC(test_skip_drain, "Make those moves without a drain");

static unsigned int test_max_qps = SB_MAX_QPS;
module_param(test_max_qps, uint, 0644);
MODULE_PARM_DESC(test_max_qps, "Lower the limit on tracked QPs");

bool sb_testing_active(void)
{
	return READ_ONCE(test_move_every);
}

/* PLB would move a busy stream with no drain, which go-back-N cannot afford. */
static void rehash_if_due(struct sb_qp *qp, struct sb_step *step)
{
	struct sb_requests *stream = &qp->requests;
	bool idle = stream->gate.order.drained &&
		    skb_queue_empty(&qp->held_requests.packets);

	if (qp->test_rounds < (idle ? PLB_IDLE_ROUNDS : PLB_BUSY_ROUNDS))
		return;
	qp->test_rounds = 0;
	sb_requests_order_move(stream,
			       sb_paths_random_port(step,
						    stream->gate.steering.port),
			       false, step);
}

void sb_testing_round(struct sb_qp *qp, struct sb_step *step)
{
	if (!READ_ONCE(test_plb) || step->round == SB_ROUND_NONE)
		return;
	qp->test_rounds =
		step->round == SB_ROUND_CALM ? 0 : qp->test_rounds + 1;
	rehash_if_due(qp, step);
}

/* Returns a port if it is time for the stream to move, and with a drain. */
static u16 next_port(struct sb_qp *qp, struct sb_steering *steering,
		     struct sb_step *step)
{
	u16 port;

	if (!sb_testing_active() || !sb_step_balancing(step) ||
	    ++qp->test_packets < READ_ONCE(test_move_every))
		return 0;

	qp->test_packets = 0;
	port = sb_paths_random_port(step, steering->port);
	if (!READ_ONCE(test_skip_drain))
		return steering->ordered_port ? 0 : port;
	steering->port = port;
	return 0;
}

void sb_testing_request(struct sb_qp *qp, struct sb_step *step)
{
	u16 port = next_port(qp, &qp->requests.gate.steering, step);

	if (port)
		sb_requests_order_move(&qp->requests, port, false, step);
}

void sb_testing_read_data(struct sb_qp *qp, struct sb_step *step)
{
	u16 port = next_port(qp, &qp->responses.fence.steering, step);

	if (port)
		sb_responses_order_move(&qp->responses, port, false, step);
}

unsigned int sb_testing_max_qps(void)
{
	return READ_ONCE(test_max_qps);
}
