// SPDX-License-Identifier: GPL-2.0
/* Controls for the selftests, built only with CONFIG_SEQBALANCE_TEST=y. */
#include <linux/module.h>

#include "testing.h"

static unsigned int test_move_every;
module_param(test_move_every, uint, 0644);
MODULE_PARM_DESC(test_move_every, "Move each stream every N packets");

static bool test_skip_drain;
module_param(test_skip_drain, bool, 0644);
MODULE_PARM_DESC(test_skip_drain, "Make those moves without a drain");

bool sb_testing_active(void)
{
	return READ_ONCE(test_move_every);
}

void sb_testing_request(struct sb_qp *qp, struct sb_step *step)
{
	struct sb_requests *stream = &qp->requests;
	u16 port;

	if (!sb_testing_active() || !sb_step_balancing(step) ||
	    ++qp->test_packets < READ_ONCE(test_move_every))
		return;

	qp->test_packets = 0;
	port = sb_paths_random_port(step, stream->steering.port);
	if (READ_ONCE(test_skip_drain))
		stream->steering.port = port;
	else if (!stream->steering.ordered_port)
		sb_requests_order_move(stream, port, false, step);
}
