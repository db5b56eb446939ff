/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Two QPs in one process, from host 0 to host 1, and the memory that they use. */
#ifndef MIX_PAIR_H
#define MIX_PAIR_H

#include <infiniband/verbs.h>
#include <stdbool.h>

#include "../util.h"

#define MEMORY_BYTES (4 << 20)
#define DEPTH 15
#define MAX_SGES 4
#define MAX_INLINE 64
#define MAX_RECEIVES 64

#define check(promise, ...)                              \
	do {                                             \
		if (!(promise))                          \
			errx(EXIT_FAILURE, __VA_ARGS__); \
	} while (0)

struct end {
	struct ibv_pd *pd;
	struct ibv_gid_entry gid;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	bool extended;
	struct ibv_mr *mr;
	uint8_t *memory;
};

struct pair {
	/* Post by ibv_wr_*(), and poll by ibv_start_poll(). */
	bool extended;
	bool signal_all;
	/* The receiver has a shared receive queue. */
	bool shared;
	/* Both ends register their memory with relaxed ordering. */
	bool relaxed;
	/* 0 leaves it to the shim. */
	uint32_t label;
	/* 0 is for 20, which is 4 s. */
	uint8_t timeout;
	/* The sender connects this much after the receiver. */
	unsigned int late_s;
	struct end src, dst;
};

void pair_create(struct pair *pair);
void pair_connect(struct pair *pair);
void pair_destroy(struct pair *pair);
void end_move(const struct end *end, enum ibv_qp_state state);
/* Replaces its region. */
void end_register(struct end *end, bool relaxed);
void end_receive(const struct end *end, uint64_t id, uint32_t offset,
		 uint32_t length);

/* Returns how many of the chain were accepted. A full queue is the only excuse. */
unsigned int pair_post(const struct pair *pair, struct ibv_send_wr *chain);
/* At the same offset on both ends. */
bool pair_request(const struct pair *pair, uint64_t id,
		  enum ibv_wr_opcode opcode, unsigned int flags,
		  uint32_t offset, uint32_t length);
/* A signalled one. */
bool pair_write(const struct pair *pair, uint64_t id, uint32_t offset,
		uint32_t length);
/* An unsignalled one that the peer refuses. */
void pair_write_astray(const struct pair *pair);
bool end_poll(const struct end *end, struct ibv_wc *wc);
bool pair_poll(const struct pair *pair, struct ibv_wc *wc);
/* Sleeps on the completion channel. */
struct ibv_wc pair_await(const struct pair *pair);

#endif
