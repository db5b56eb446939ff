/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_RXE_H
#define MODEL_RXE_H

#include "model_link.h"

#define RXE_MAX_MESSAGES 12
#define RXE_MTU 1024

struct message {
	u64 posted_at;
	u32 start;
	u32 end;
	bool is_read;
};

/* Both ends of one RC connection. Positions are offsets from first_psn. */
struct rxe {
	struct message messages[RXE_MAX_MESSAGES];
	u32 message_count;
	u32 connection;
	u32 first_psn;

	u32 next;
	u32 completed;
	u32 unasked;
	u32 timeout_ns;
	u64 retry_at;
	bool retrying;
	/* The next packet opens a retransmission or a connection. */
	bool rewound;

	u32 expected;
	bool nak_sent;
};

/* `count` responses of one kind, from `offset` on. */
struct reply {
	enum packet_kind kind;
	u32 offset;
	u32 count;
};

void rxe_connect(struct rxe *rxe, u32 first_psn, u64 now, u64 *seed);
bool rxe_done(const struct rxe *rxe);
u64 rxe_ready_at(const struct rxe *rxe);
struct packet rxe_send(struct rxe *rxe, u64 now);
bool rxe_will_retry(const struct rxe *rxe, u64 now);
void rxe_retry(struct rxe *rxe);
void rxe_complete(struct rxe *rxe, const struct packet *response, u64 now);
enum sb_answer rxe_read_part(const struct rxe *rxe, u32 offset);
struct reply rxe_respond(struct rxe *rxe, const struct packet *request,
			 bool not_ready);

#endif
