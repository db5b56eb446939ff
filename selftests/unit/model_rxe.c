// SPDX-License-Identifier: GPL-2.0
/* A model of soft-RoCE's go-back-N: requester, completer and responder. */
#include "model_random.h"
#include "model_rxe.h"

#define RNR_WAIT_NS (3ULL * SB_MS)
#define PACKETS_PER_ACK 65

void rxe_connect(struct rxe *rxe, u32 first_psn, u64 now, u64 *seed)
{
	static const u32 longest[] = { 1, 4, 20, 20, 150 };
	static const u32 timeouts_ms[] = { 20, 20, 400, 4000 };
	u32 longest_timeout_ms = timeouts_ms[random_below(seed, 4)];
	u32 offset = 0, i;

	*rxe = (struct rxe){
		.message_count = 1 + random_below(seed, RXE_MAX_MESSAGES),
		.connection = rxe->connection + 1,
		.first_psn = first_psn,
		.timeout_ns =
			(20 + random_below(seed, longest_timeout_ms)) * SB_MS,
		.retry_at = NEVER,
		.rewound = true,
	};
	for (i = 0; i < rxe->message_count; i++) {
		struct message *message = &rxe->messages[i];

		if (random_permille(seed, 300))
			now += random_below(seed, 30 * SB_MS);
		message->posted_at = now;
		message->is_read = random_permille(seed, 300);
		message->start = offset;
		offset +=
			1 + random_below(seed, longest[random_below(seed, 5)]);
		message->end = offset;
	}
}

static const struct message *message_at(const struct rxe *rxe, u32 offset)
{
	u32 i;

	for (i = 0; i < rxe->message_count; i++)
		if (offset < rxe->messages[i].end)
			return &rxe->messages[i];
	return NULL;
}

bool rxe_done(const struct rxe *rxe)
{
	return !message_at(rxe, rxe->completed);
}

u64 rxe_ready_at(const struct rxe *rxe)
{
	const struct message *message = message_at(rxe, rxe->next);

	if (!message || rxe->next > rxe->completed + SB_RXE_WINDOW)
		return NEVER;
	return message->posted_at;
}

struct packet rxe_send(struct rxe *rxe, u64 now)
{
	const struct message *message = message_at(rxe, rxe->next);
	u32 left = message->end - rxe->next;
	struct packet packet = {
		.kind = PACKET_REQUEST,
		.offset = rxe->next,
		.connection = rxe->connection,
		.request.psn = sb_psn_add(rxe->first_psn, (s32)rxe->next),
		.request.bytes = RXE_MTU + 44,
		.request.read_bytes = message->is_read ? left * RXE_MTU : 0,
		.request.opens_long = !message->is_read && left > 1 &&
				      rxe->next == message->start,
	};

	if (packet.request.opens_long)
		packet.request.write_bytes = left * RXE_MTU;
	packet.request.asks = message->is_read || left == 1 ||
			      rxe->unasked++ >= PACKETS_PER_ACK;
	if (packet.request.asks)
		rxe->unasked = 0;
	rxe->rewound = false;
	rxe->next += message->is_read ? left : 1;
	if (rxe->retry_at == NEVER)
		rxe->retry_at = now + rxe->timeout_ns;
	return packet;
}

/* Will all that is open be sent again, with no wait for a timeout? */
bool rxe_will_retry(const struct rxe *rxe, u64 now)
{
	return rxe->rewound || rxe->retry_at <= now + RNR_WAIT_NS;
}

void rxe_retry(struct rxe *rxe)
{
	rxe->next = rxe->completed;
	rxe->retrying = true;
	rxe->rewound = true;
	rxe->retry_at = NEVER;
}

/* Complete all before `offset`, but no READ: only its data can do that. */
static bool complete_up_to(struct rxe *rxe, u32 offset)
{
	while (rxe->completed < sb_min(offset, rxe->next)) {
		const struct message *message = message_at(rxe, rxe->completed);

		if (message->is_read)
			return false;
		rxe->completed =
			sb_min(sb_min(offset, rxe->next), message->end);
	}
	return true;
}

void rxe_complete(struct rxe *rxe, const struct packet *response, u64 now)
{
	u32 before = rxe->completed;
	bool whole;

	if (response->connection != rxe->connection ||
	    response->offset < rxe->completed)
		return;

	whole = complete_up_to(rxe, response->offset +
					    (response->kind == PACKET_ACK));
	if (response->kind == PACKET_READ_DATA &&
	    response->offset == rxe->completed && rxe->completed < rxe->next)
		rxe->completed++;
	if (rxe->completed != before) {
		rxe->retrying = false;
		rxe->retry_at = rxe->completed < rxe->next ?
					now + rxe->timeout_ns :
					NEVER;
	}

	if (response->kind == PACKET_RNR)
		rxe->retry_at = now + RNR_WAIT_NS;
	else if ((!whole || response->kind == PACKET_NAK) && !rxe->retrying)
		rxe->retry_at = now;
}

/* What a packet of READ data is to the module. A lone one is as good as an ACK. */
enum sb_answer rxe_read_part(const struct rxe *rxe, u32 offset)
{
	const struct message *message = message_at(rxe, offset);

	if (offset + 1 == message->end)
		return offset == message->start ? SB_ANSWER_ACK :
						  SB_ANSWER_READ_LAST;
	return offset == message->start ? SB_ANSWER_READ_FIRST :
					  SB_ANSWER_READ_MIDDLE;
}

struct reply rxe_respond(struct rxe *rxe, const struct packet *request,
			 bool not_ready)
{
	u32 psns = request->request.read_bytes / RXE_MTU;
	u32 offset = request->offset;
	bool nak_sent = rxe->nak_sent;

	if (request->connection != rxe->connection)
		return (struct reply){ 0 };
	if (offset > rxe->expected) {
		rxe->nak_sent = true;
		return (struct reply){ PACKET_NAK, rxe->expected, !nak_sent };
	}
	if (offset < rxe->expected)
		return psns ? (struct reply){ PACKET_READ_DATA, offset, psns } :
			      (struct reply){ PACKET_ACK, rxe->expected - 1,
					      1 };

	rxe->nak_sent = false;
	if (not_ready && !psns)
		return (struct reply){ PACKET_RNR, offset, 1 };
	rxe->expected += psns ? psns : 1;
	return psns ? (struct reply){ PACKET_READ_DATA, offset, psns } :
		      (struct reply){ PACKET_ACK, offset,
				      request->request.asks };
}
