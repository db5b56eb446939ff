// SPDX-License-Identifier: GPL-2.0
/* Faults that tests inject, built only with CONFIG_SEQBALANCE_TEST=y. */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/random.h>

#include "base/faults.h"

static unsigned int test_fail_percent;
module_param(test_fail_percent, uint, 0644);
MODULE_PARM_DESC(test_fail_percent, "Fail this share of atomic allocations");

static unsigned int test_stall_policies;
module_param(test_stall_policies, uint, 0644);
MODULE_PARM_DESC(test_stall_policies,
		 "1 stalls a request for a policy, and becomes 2 once it has");

bool sb_faults_fail_allocation(void)
{
	return get_random_u32() % 100 < READ_ONCE(test_fail_percent);
}

/* As a user's cgroup can, by throttling the task that makes the request. */
void sb_faults_stall_policy(void)
{
	cmpxchg(&test_stall_policies, 1, 2);
	while (READ_ONCE(test_stall_policies) && !msleep_interruptible(20))
		;
}
