// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Grouping ports by the hops that they take, one TTL at a time.
 *
 * A router answers only a few packets a second. So if all that a group hears
 * comes from one router, its silent ports are taken to go there too. If the group
 * forks, they are left out.
 */
#include <unistd.h>

#include "map.h"

/* Linux earns an answer a second. */
#define ROUND_US 1050000
/* A hop is over after so many rounds in which no group has heard its first answer. */
#define IDLE_ROUNDS 2

static bool answered(const struct port *port, int ttl)
{
	return port->hops[ttl - 1].any.sa_family;
}

static bool is_open(const struct port *port, int ttl)
{
	return port->route && port->hop_count == ttl - 1 &&
	       (ttl == 1 || answered(port, ttl - 1));
}

/* The first port of @route's group that this hop has answered, as @like if given. */
static struct port *find_answered(struct survey *survey,
				  const struct port *route, int ttl,
				  const struct port *like)
{
	for_each_port(port, survey)
		if (port->route == route && answered(port, ttl) &&
		    (!like ||
		     same_address(&port->hops[ttl - 1], &like->hops[ttl - 1])))
			return port;
	return NULL;
}

/* Returns how many groups have heard nothing. */
static int ask_silent_groups(struct survey *survey, int ttl, bool ask)
{
	int silent = 0;

	/* Each group's first port goes first, before the answers run out. */
	for (int first = 1; first >= 0; first--)
		for_each_port(port, survey) {
			if (!is_open(port, ttl) || is_route(port) != first ||
			    find_answered(survey, port->route, ttl, NULL))
				continue;
			silent += first;
			if (ask)
				trace_ask(port->sock, &port->tuple, ttl);
		}
	return silent;
}

static void take_answers(struct survey *survey, int ttl)
{
	for_each_port(port, survey) {
		struct hop hop = trace_answer(port->sock, &port->tuple, ttl);

		if (is_open(port, ttl) && hop.answer == ANSWER_ROUTER)
			port->hops[ttl - 1] = hop.from;
	}
}

static bool forks(struct survey *survey, const struct port *first, int ttl)
{
	for_each_port(port, survey)
		if (port->route == first->route && answered(port, ttl) &&
		    !same_address(&port->hops[ttl - 1], &first->hops[ttl - 1]))
			return true;
	return false;
}

/* Returns false if no port has got this far. */
static bool regroup(struct survey *survey, int ttl)
{
	struct port *routes[MAX_PORTS];
	bool any = false;

	for_each_port(port, survey) {
		struct port *first =
			find_answered(survey, port->route, ttl, NULL);
		struct port **route = &routes[port - survey->ports];

		if (!is_open(port, ttl) || !first)
			*route = port->route;
		else if (answered(port, ttl))
			*route = find_answered(survey, port->route, ttl, port);
		else
			*route = forks(survey, first, ttl) ? NULL : first;
	}
	for_each_port(port, survey) {
		struct port *route = routes[port - survey->ports];

		if (route && is_open(port, ttl) &&
		    (answered(route, ttl) || port->dead)) {
			port->hops[port->hop_count++] = route->hops[ttl - 1];
			any |= answered(route, ttl);
		}
		port->route = route;
	}
	return any;
}

static bool trace_one_hop(struct survey *survey, int ttl)
{
	int silent = ask_silent_groups(survey, ttl, false), before;

	for (int idle = 0; silent && idle < IDLE_ROUNDS;
	     idle = silent < before ? 0 : idle + 1) {
		before = ask_silent_groups(survey, ttl, true);
		usleep(ROUND_US);
		take_answers(survey, ttl);
		silent = ask_silent_groups(survey, ttl, false);
	}
	return regroup(survey, ttl);
}

void routes_trace(struct survey *survey)
{
	struct port *first[2] = {};

	/* The dead start as a group apart, lest they be taken to follow the living. */
	for_each_port(port, survey) {
		first[port->dead] = first[port->dead] ?: port;
		port->route = first[port->dead];
	}
	for (int ttl = 1; ttl <= MAX_HOPS && trace_one_hop(survey, ttl); ttl++)
		continue;
}
