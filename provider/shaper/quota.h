/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef SB_SHAPER_QUOTA_H
#define SB_SHAPER_QUOTA_H

#include <stdbool.h>

/* Whether an RDMA cgroup limits this process's objects on the named device. */
bool sb_quota_applies(const char *device);

#endif
