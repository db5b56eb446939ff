/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef FLOWS_RUN_H
#define FLOWS_RUN_H

#include "flow.h"

/* Runs every flow to its end. Returns whether a signal arrived on signal_fd. */
bool run_flows(struct flow *flows, uint32_t flow_count, int signal_fd);

void run_await_signal(int signal_fd);

#endif
