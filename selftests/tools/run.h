/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef FLOWS_RUN_H
#define FLOWS_RUN_H

#include "flow.h"

/*
 * Runs every flow to its end, or until SIGUSR1 or SIGUSR2. Returns the last
 * signal that arrived on signal_fd, or 0.
 */
int run_flows(struct flow *flows, uint32_t flow_count, int signal_fd);

int run_await_signal(int signal_fd);

#endif
