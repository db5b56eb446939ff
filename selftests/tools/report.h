/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef FLOWS_REPORT_H
#define FLOWS_REPORT_H

#include "flow.h"

void report_ready(const struct flow *flows, uint32_t flow_count,
		  const char *path);

/* Prints the results, and returns how many flows failed. */
uint32_t report_results(const struct flow *flows, uint32_t flow_count);

#endif
