// SPDX-License-Identifier: GPL-2.0
/* The real request stream, behind the model's requester. */
#include "model_state.h"

static struct host *const host = &world.requester;
static struct sb_requests *const stream = &world.requests;

/* A false proof is wrong even if no move happens to follow it. */
static void check_proof(void)
{
	require(!stream->order.drained || world.now >= world.drained_at,
		"a stream counts as drained with a packet under way");
}

static void send_request(struct packet *packet)
{
	const struct link *link = &host->links[stream->steering.port % PATHS];
	u32 before = link->count;

	world.tail_asks = packet->request.asks;
	host_send(host, stream->steering.port, packet);
	if (link->count > before && packet->connection == world.rxe.connection)
		world.drained_at = link->last_arrival;
	check_proof();
}

static void check_hold(void)
{
	bool for_answer =
		stream->deadline && !sb_steering_awaits_echo(&stream->steering);

	host_check_deadline(sb_requests_due(stream));
	/* A look or a race waits for an echo instead, and a cap for the clock. */
	require(world.tail_asks || !for_answer,
		"a hold waits for an answer that nobody asked for");
	require(host->held.count <= SB_REQUESTS_MAX_HELD,
		"a hold is over its cap");
	/* A new connection may reuse PSNs, and reads as a retransmission. */
	require(!world.told_to_let_go || world.resets_left < MAX_RESETS,
		"a hold outlasts a NAK or a rewind");
}

void requester_end(struct sb_step *step)
{
	host_act(host, step);
	while (host->held.count &&
	       sb_requests_admit(stream, &link_peek(&host->held)->request,
				 step)) {
		struct packet packet = link_pop(&host->held);

		/* A cap applies again once a retransmission has begun. */
		if (step->outcomes & SB_KEEP_COPY && sb_pacer_on(step))
			world.told_to_let_go = false;
		host_act(host, step);
		send_request(&packet);
	}
	host_act(host, step);
	check_proof();
	if (host->held.count)
		check_hold();
	world.told_to_let_go = false;
}

static bool holds_at_or_past(const struct packet *packet)
{
	const struct link *held = &host->held;
	const struct packet *newest =
		&held->packets[(held->head + held->count + LINK_CAPACITY - 1) %
			       LINK_CAPACITY];

	return held->count && newest->connection == packet->connection &&
	       packet->offset <
		       newest->offset +
			       sb_max(newest->request.read_bytes / RXE_MTU, 1U);
}

void requester_send(void)
{
	struct packet packet = rxe_send(&world.rxe, world.now);
	struct sb_step step = host_begin(host);

	world.rxe_idle_at = world.now + 10ULL * SB_US;
	/* The sender may lose its CPU in the middle of a message. */
	if (happens(world.hazards.stall))
		world.rxe_idle_at += random_below(&world.seed, 20 * SB_MS);
	if (!host->held.count &&
	    sb_requests_pass(stream, packet.request.psn, packet.request.asks)) {
		send_request(&packet);
		return;
	}

	world.told_to_let_go = holds_at_or_past(&packet);
	sb_requests_offer(stream, &packet.request, host->held.count, &step);
	/* Only what was held ahead of a retransmission has to go at once. */
	if (world.told_to_let_go)
		requester_end(&step);
	link_push(&host->held, &packet, world.now, 0);
	requester_end(&step);
}

static void see_response(const struct packet *packet, struct sb_step *step)
{
	enum sb_answer answer = packet->kind == PACKET_NAK ? SB_ANSWER_NAK :
				packet->kind == PACKET_RNR ? SB_ANSWER_RNR :
							     SB_ANSWER_ACK;

	stream->order.mtu = RXE_MTU;
	world.told_to_let_go = answer != SB_ANSWER_ACK;
	if (happens(world.hazards.cnp))
		sb_requests_cnp(stream, stream->steering.port, step);
	sb_requests_answer(stream, answer, packet->request.psn, packet->port,
			   step);
}

void requester_receive(struct packet packet)
{
	struct sb_step step = host_begin(host);
	struct sb_echo echo;

	if (packet.kind == PACKET_PROBE) {
		host_echo(host, packet, stream->steering.port);
	} else if (packet.kind == PACKET_ECHO) {
		echo = host_take_echo(host, &packet);
		world.coverage->drained_races +=
			stream->steering.phase == SB_PHASE_RACING &&
			stream->drained_to_race;
		sb_requests_echo(stream, &echo, &step);
	} else if (packet.connection == world.rxe.connection) {
		host_check_arrival(&world.responder, &packet);
		if (world.now >= world.paired_at)
			see_response(&packet, &step);
		rxe_complete(&world.rxe, &packet, world.now);
	}
	requester_end(&step);
}
