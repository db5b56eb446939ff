/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_CPU_H
#define SB_CPU_H

#include <linux/types.h>

bool sb_cpu_saturated(u64 now);

#endif
