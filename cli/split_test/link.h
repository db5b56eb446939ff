/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One connection between the two hosts. Every call exits with the cause of a failure. */
#ifndef SB_SPLIT_TEST_LINK_H
#define SB_SPLIT_TEST_LINK_H

#include <rdma/rdma_cma.h>
#include <stdbool.h>

#define MESSAGE_BYTES (4 << 20)
#define MESSAGE_WORDS (MESSAGE_BYTES / sizeof(uint64_t))
#define DEPTH 4

struct link {
	struct rdma_cm_id *id;
	/* Room for DEPTH messages. */
	uint64_t *memory;
	struct ibv_mr *mr;
	struct link_offer {
		__be64 address;
		__be32 rkey;
		__be32 splits;
	} peer;
};

void link_connect(struct link *link, const char *host, bool splits);
struct rdma_cm_id *link_listen(void);
void link_accept(struct link *link, struct rdma_cm_id *listener);
/* Until the peer closes. */
void link_await_end(struct link *link);
void link_close(struct link *link);

static inline uint64_t *link_message(const struct link *link, int place)
{
	return link->memory + place * MESSAGE_WORDS;
}

/* Between our message @place and the peer's first. A SEND carries only @value. */
void link_post(struct link *link, enum ibv_wr_opcode opcode, int place,
	       uint32_t value);
struct ibv_wc link_await_send(struct link *link);
struct ibv_wc link_await_receive(struct link *link);

#endif
