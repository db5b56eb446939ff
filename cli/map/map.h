/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A survey of the paths to one peer. The module's probes measure them, and ICMP names them. */
#ifndef CLI_MAP_H
#define CLI_MAP_H

#include "module.h"
#include "trace.h"

/* These reach a given one of 16 spines 998 times in 1000. */
#define FRESH_PORTS 96
/* And those that are known to have a fault. */
#define MAX_PORTS (FRESH_PORTS + 16)
#define ECHO_PORTS 8

struct measures {
	uint32_t sent, heard, marked;
	/* One way, above that of the quickest probe of all. */
	uint64_t delay_us;
	/* Of the best train, or 0 if none got through. */
	uint64_t kbit;
};

struct port {
	struct tuple tuple;
	int sock;
	bool dead;
	/* The first port that is known to take the same hops, or NULL if it is not traced. */
	struct port *route;
	/* Of no family where a dead port's packets vanish. */
	union endpoint hops[MAX_HOPS];
	int hop_count;
	/* The rest is only for a port that is its own route. */
	struct measures measures;
	enum seqbalance_path_state state;
};

struct survey {
	struct json_object *peer;
	struct port ports[MAX_PORTS];
	size_t count;
	uint32_t echo_port;
	/* Echoes heard from each of the ports that may yet become that. */
	uint32_t ways_back[ECHO_PORTS];
};

#define for_each_port(each, survey)                  \
	for (struct port * (each) = (survey)->ports; \
	     (each) < (survey)->ports + (survey)->count; (each)++)

static inline bool is_route(const struct port *port)
{
	return port->route == port;
}

/* probes.c */

struct nl_msg *probes_message(const struct survey *survey, uint8_t cmd,
			      const struct port *port);
/* Returns false if the peer echoes nothing. */
bool probes_find_dead(struct survey *survey);
void probes_measure(struct survey *survey);

/* routes.c */

void routes_trace(struct survey *survey);

/* links.c */

void links_judge(struct survey *survey);
/* Returns an array, the worst first. */
struct json_object *links_list(struct survey *survey);

#endif
