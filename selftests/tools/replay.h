/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef FLOWS_REPLAY_H
#define FLOWS_REPLAY_H

#include <stdint.h>

/* Runs options.schedule and reports. Returns the number of errors. */
uint32_t replay_schedule(void);

#endif
