/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef FLOWS_SCHEDULE_H
#define FLOWS_SCHEDULE_H

#include "options.h"

#define MAX_HOSTS 64

struct host {
	struct address address;
	uint64_t incoming_bytes;
};

/* One WRITE. Hosts are indices, and times count from the start of the run. */
struct transfer {
	uint64_t start_ns;
	uint64_t end_ns; /* 0 until it has completed */
	uint64_t offset; /* among the bytes that come to dst */
	uint32_t bytes;
	uint32_t parts_left;
	uint8_t src;
	uint8_t dst;
	bool failed;
};

struct schedule {
	struct host hosts[MAX_HOSTS];
	uint32_t host_count;
	struct transfer *transfers;
	uint32_t count;
	uint32_t largest;
};

void schedule_read(struct schedule *schedule, const char *path);

#endif
