/* SPDX-License-Identifier: GPL-2.0 */
/* One path of the model's fabric: first in, first out, with a delay. */
#ifndef MODEL_LINK_H
#define MODEL_LINK_H

#include "requests.h"
#include "responses.h"

#define LINK_CAPACITY 1024
#define NEVER UINT64_MAX

enum packet_kind {
	PACKET_REQUEST,
	PACKET_ACK,
	PACKET_READ_DATA,
	PACKET_NAK,
	PACKET_RNR,
	PACKET_PROBE,
	PACKET_ECHO,
};

struct packet {
	enum packet_kind kind;
	u64 sent_at;
	u64 arrives_at;
	struct sb_request request;
	struct sb_response response;
	struct sb_probe_order probe;
	/* Position in the connection, which unlike the PSN never wraps. */
	u32 offset;
	u32 connection;
	/* Counts the packets that a stream has put on the wire. */
	u32 serial;
	u32 token;
	enum sb_answer answer;
	u16 port;
	bool movable;
};

struct link {
	u32 head;
	u32 count;
	u32 delay_ns;
	u64 last_arrival;
	/* The path loses everything, or is far slower, until then. */
	u64 dead_until;
	u64 slow_until;
	/* When it last lost a packet, or kept one for as long as a dead path. */
	u64 failed_at;
	struct packet packets[LINK_CAPACITY];
};

static inline void link_reset(struct link *link, u32 delay_ns)
{
	link->head = 0;
	link->count = 0;
	link->delay_ns = delay_ns;
	link->last_arrival = 0;
	link->dead_until = 0;
	link->slow_until = 0;
	link->failed_at = 0;
}

static inline struct packet *link_peek(struct link *link)
{
	return link->count ? &link->packets[link->head] : NULL;
}

static inline u64 link_next_arrival(struct link *link)
{
	return link->count ? link_peek(link)->arrives_at : NEVER;
}

static inline struct packet link_pop(struct link *link)
{
	struct packet packet = link->packets[link->head];

	link->head = (link->head + 1) % LINK_CAPACITY;
	link->count--;
	return packet;
}

/* A full link drops the packet, as a switch would. */
static inline void link_push(struct link *link, const struct packet *packet,
			     u64 now, u32 service_ns)
{
	struct packet *slot;

	if (link->count == LINK_CAPACITY) {
		link->failed_at = now;
		return;
	}
	slot = &link->packets[(link->head + link->count++) % LINK_CAPACITY];
	*slot = *packet;
	link->last_arrival =
		sb_max(sb_max(link->last_arrival, link->slow_until),
		       now + link->delay_ns) +
		service_ns;
	slot->arrives_at = link->last_arrival;
	if (slot->arrives_at - now >= SB_DEAD_PATH_NS)
		link->failed_at = now;
}

#endif
