/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef FLOWS_OPTIONS_H
#define FLOWS_OPTIONS_H

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdint.h>

#define EXIT_USAGE 2
#define MAX_WATCHED 64

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

/* OP_MIXED cycles through the operations before it. */
enum op {
	OP_WRITE,
	OP_SEND,
	OP_READ,
	OP_ATOMIC,
	OP_MIXED,
	OP_IMMEDIATE,
};

struct address {
	const char *text;
	union ibv_gid gid;
};

struct address_pair {
	struct address src;
	struct address dst;
};

struct options {
	struct address_pair *pairs;
	uint32_t pair_count;
	uint32_t qps_per_pair;
	enum op op;
	uint32_t size;
	uint64_t count;
	uint64_t duration_ns; /* 0: no limit */
	uint64_t gap_ns;
	uint64_t recv_delay_ns;
	uint32_t depth;
	uint32_t signal_every;
	uint32_t psn;
	uint32_t flow_label; /* 0: one per QP, drawn from the seed */
	uint64_t seed;
	enum ibv_mtu mtu;
	uint8_t tclass;
	uint8_t timeout;
	uint8_t retry;
	bool both_ways;
	bool srq;
	bool relaxed;
	bool verify;
	bool linger;
	const char *ready_file;
	struct address reconnect; /* no text: each pair's own DST */
	uint32_t remote_qpn; /* 0: the QP at the other end */
	enum ibv_mtu reconnect_mtu; /* 0: connect to a new QP */
	const char *schedule;
	uint32_t lanes;
	const char *watched[MAX_WATCHED];
	uint32_t watched_count;
	uint64_t watch_interval_ns;
};

/* Set by options_parse() and constant from then on. */
extern struct options options;

static inline bool options_need_receives(void)
{
	return options.op == OP_SEND || options.op >= OP_MIXED;
}

void options_parse(int argc, char **argv);

/* These two exit with the cause if the text is wrong. */
uint64_t options_number(const char *name, const char *text, uint64_t min,
			uint64_t max);
struct address options_address(const char *text);

#endif
