/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_BASE_FAULTS_H
#define SB_BASE_FAULTS_H

#include <linux/types.h>

#ifdef CONFIG_SEQBALANCE_TEST
bool sb_faults_fail_allocation(void);
void sb_faults_stall_policy(void);
#else
static inline bool sb_faults_fail_allocation(void)
{
	return false;
}

static inline void sb_faults_stall_policy(void)
{
}
#endif

/* Wraps every allocation on a packet's path. */
#define sb_may_fail(allocation) \
	(sb_faults_fail_allocation() ? NULL : (allocation))

#endif
