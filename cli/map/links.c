// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * From routes to links. A route is judged against the others, so that load, which
 * they all have, accuses none. A link is as good as the best route through it.
 * Links that only the same routes cross cannot be told apart, and are listed as one.
 */
#include <netdb.h>
#include <string.h>

#include "map.h"

/* Other traffic can take half of a train's rate. */
#define SLOW_FACTOR 3
#define LOSSY_FACTOR 3
#define LOSSY_MARGIN 4
/* Marks on one probe in so many show a standing queue. */
#define CONGESTED_SHARE 20

static uint64_t lost(const struct port *route)
{
	return route->measures.sent - route->measures.heard;
}

static uint64_t rate(const struct port *route)
{
	return route->measures.kbit;
}

static int by_value(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* Of the routes that are not dead. Of two in the middle, the upper if @upper. */
static uint64_t median(struct survey *survey,
		       uint64_t (*value)(const struct port *route), bool upper)
{
	uint64_t values[MAX_PORTS];
	size_t count = 0;

	for_each_port(port, survey)
		if (is_route(port) && !port->dead)
			values[count++] = value(port);
	qsort(values, count, sizeof(*values), by_value);
	return count ? values[(count - !upper) / 2] : 0;
}

void links_judge(struct survey *survey)
{
	uint64_t usual_lost = median(survey, lost, false);
	uint64_t usual_rate = median(survey, rate, true);

	for_each_port(port, survey) {
		if (port->dead)
			port->state = SEQBALANCE_PATH_STATE_DEAD;
		else if (lost(port) > LOSSY_FACTOR * usual_lost + LOSSY_MARGIN)
			port->state = SEQBALANCE_PATH_STATE_LOSSY;
		else if (rate(port) && SLOW_FACTOR * rate(port) < usual_rate)
			port->state = SEQBALANCE_PATH_STATE_SLOW;
		else if (port->measures.marked * CONGESTED_SHARE >
			 port->measures.heard)
			port->state = SEQBALANCE_PATH_STATE_CONGESTED;
		else
			port->state = SEQBALANCE_PATH_STATE_CLEAR;
	}
}

static int by_health(const struct port *a, const struct port *b)
{
	static const int ranks[] = {
		[SEQBALANCE_PATH_STATE_DEAD] = 0,
		[SEQBALANCE_PATH_STATE_LOSSY] = 1,
		[SEQBALANCE_PATH_STATE_SLOW] = 2,
		[SEQBALANCE_PATH_STATE_CONGESTED] = 3,
		[SEQBALANCE_PATH_STATE_CLEAR] = 4,
	};

	return ranks[a->state] - ranks[b->state] ?:
		       by_value(&b->measures.delay_us, &a->measures.delay_us);
}

/* A route's nodes are its source, its hops, and the peer unless it ends in silence. */
static int link_count(const struct port *route)
{
	return route->hop_count +
	       (!route->hop_count ||
		route->hops[route->hop_count - 1].any.sa_family);
}

static const union endpoint *node(const struct port *route, int index)
{
	if (!index)
		return &route->tuple.src;
	return index <= route->hop_count ? &route->hops[index - 1] :
					   &route->tuple.dst;
}

/* Which ports' routes cross a link. */
struct crossing {
	bool by[MAX_PORTS];
};

static struct crossing crossing_of(struct survey *survey,
				   const struct port *route, int link)
{
	struct crossing crossing = {};

	for_each_port(port, survey)
		crossing.by[port - survey->ports] =
			is_route(port) && link < link_count(port) &&
			same_address(node(port, link), node(route, link)) &&
			same_address(node(port, link + 1),
				     node(route, link + 1));
	return crossing;
}

struct entry {
	const struct port *route, *best;
	int from, to;
	unsigned int ports;
};

static int by_entry(const void *a, const void *b)
{
	const struct entry *left = a, *right = b;

	/* A fault on a link that many share shows on all that follow it. */
	return by_health(left->best, right->best) ?:
		       (int)(right->ports - left->ports);
}

/* Returns false if an earlier route has listed these links. */
static bool describe(struct survey *survey, const struct crossing *crossing,
		     struct entry *entry)
{
	for_each_port(port, survey) {
		if (!port->route || !crossing->by[port->route - survey->ports])
			continue;
		if (port->route < entry->route)
			return false;
		if (by_health(port->route, entry->best) > 0)
			entry->best = port->route;
		entry->ports++;
	}
	return true;
}

static struct json_object *new_link(const struct entry *entry)
{
	const struct measures *measures = &entry->best->measures;
	struct json_object *link = must(json_object_new_object());

	for (int i = entry->from; i <= entry->to; i++) {
		char host[NI_MAXHOST];
		bool named =
			!getnameinfo(&node(entry->route, i)->any,
				     sizeof(union endpoint), host, sizeof(host),
				     NULL, 0, NI_NUMERICHOST);

		json_object_array_add(child_array(link, "hops"),
				      new_text(named ? host : "*"));
	}
	json_object_object_add(link, "state",
			       new_enum(path_state_names, entry->best->state));
	put_number(link, "sport", entry->best->tuple.sport);
	put_number(link, "ports", entry->ports);
	put_number(link, "probes", measures->sent);
	put_number(link, "lost", lost(entry->best));
	put_number(link, "marks", measures->marked);
	if (measures->heard)
		put_number(link, "delay_us", measures->delay_us);
	if (measures->kbit)
		put_number(link, "rate_kbit", measures->kbit);
	return link;
}

struct json_object *links_list(struct survey *survey)
{
	size_t most = (size_t)MAX_PORTS * (MAX_HOPS + 1);
	struct entry *entries = must(calloc(most, sizeof(*entries)));
	struct json_object *links = must(json_object_new_array());
	size_t count = 0;

	for_each_port(route, survey) {
		for (int from = 0, to;
		     is_route(route) && from < link_count(route); from = to) {
			struct crossing crossing =
				crossing_of(survey, route, from);

			for (to = from + 1; to < link_count(route); to++)
				if (memcmp(crossing.by,
					   crossing_of(survey, route, to).by,
					   sizeof(crossing.by)) != 0)
					break;
			entries[count] =
				(struct entry){ route, route, from, to, 0 };
			count += describe(survey, &crossing, &entries[count]);
		}
	}
	qsort(entries, count, sizeof(*entries), by_entry);
	for (size_t i = 0; i < count; i++)
		json_object_array_add(links, new_link(&entries[i]));
	free(entries);
	return links;
}
