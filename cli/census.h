/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The totals that status and metrics report. */
#ifndef CLI_CENSUS_H
#define CLI_CENSUS_H

#include "cli.h"

/*
 * Returns an object with:
 *
 *   device     as in "dev show", each with the four tallies below
 *   qps_by_status, senders_by_limit, peers_by_feedback, paths_by_state
 *   peers_without_feedback, peers_with_faults
 */
struct json_object *census_take(void);

/* Returns rxe's ordering counters, as an array of "name" and "counter". */
struct json_object *census_rxe(void);

/* metrics.c: @devices is the census's, or NULL without the module. */
void metrics_print(FILE *out, struct json_object *devices,
		   struct json_object *rxe);

#endif
