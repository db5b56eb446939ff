/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Packets of one five-tuple with a limited TTL, and the ICMP that they draw. */
#ifndef CLI_TRACE_H
#define CLI_TRACE_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

union endpoint {
	/* The largest comes first, so that {} clears it all. */
	struct sockaddr_in6 v6;
	struct sockaddr_in v4;
	struct sockaddr any;
};

/* The ports within the endpoints are not used. */
struct tuple {
	union endpoint src;
	union endpoint dst;
	uint32_t sport;
	uint32_t dscp;
};

/* Later values say more. */
enum answer {
	ANSWER_NONE,
	ANSWER_ROUTER,
	ANSWER_UNREACHABLE,
	ANSWER_DESTINATION,
};

struct hop {
	enum answer answer;
	/* These three come with an answer. */
	union endpoint from;
	uint64_t rtt_us;
	int error;
	/* What packets to other ports met at the same TTL, if there was none. */
	enum answer scouted;
};

#define MAX_HOPS 30

uint64_t now_us(void);
/* Of no family, unless @size is that of an address. */
union endpoint endpoint_of(const void *bytes, size_t size);
bool same_address(const union endpoint *a, const union endpoint *b);

/* Returns a socket, or -1 if the port is in use. Fills in a source of zeros. */
int trace_open(struct tuple *tuple);
struct hop trace_hop(int sock, const struct tuple *tuple, int ttl);
/* The same in two halves, with one try and no wait, to trace many at once. */
void trace_ask(int sock, const struct tuple *tuple, int ttl);
struct hop trace_answer(int sock, const struct tuple *tuple, int ttl);

#endif
