// SPDX-License-Identifier: GPL-2.0
/*
 * The real core between a model of rxe and a hostile fabric. This file plays
 * the part of kmod/hold.c, and checks the promises as packets leave and arrive.
 */
#include "model_random.h"
#include "model_rxe.h"
#include "model_world.h"

#define PATHS 4
#define HOME_PORT 50000
#define RXE_MAX_HELD 64
#define MAX_RESETS 2
#define TIME_LIMIT_NS (600000ULL * SB_MS)

/* Chances, in parts per thousand, that differ from schedule to schedule. */
struct hazards {
	u32 loss;
	u32 duplicate;
	u32 not_ready;
	u32 cnp;
	u32 ordered_move;
	u32 mode_change;
	u32 reset;
	u32 no_echo;
};

static struct {
	u64 seed;
	u64 now;
	const char *broken;
	struct coverage *coverage;
	struct hazards hazards;
	u32 service_ns;
	u32 resets_left;

	struct rxe rxe;
	u32 rxe_max_held;
	u64 rxe_idle_at;
	u64 paired_at;
	struct link forward[PATHS];
	struct link back;
	struct link held;
	u32 sent_serial;
	u32 arrived_serial;
	bool tail_asks;
	bool told_to_let_go;

	struct sb_config config;
	struct sb_paths paths;
	struct sb_requests stream;
} world;

static void require(bool promise, const char *otherwise)
{
	if (!promise && !world.broken)
		world.broken = otherwise;
}

static bool happens(u32 permille)
{
	return permille && random_permille(&world.seed, permille);
}

static struct sb_step begin(void)
{
	return (struct sb_step){ .now = world.now,
				 .config = &world.config,
				 .paths = &world.paths };
}

static void transmit(struct link *link, const struct packet *packet)
{
	if (!happens(world.hazards.loss))
		link_push(link, packet, world.now,
			  random_below(&world.seed, world.service_ns));
}

static void send_request(struct packet *packet)
{
	packet->serial = ++world.sent_serial;
	world.tail_asks = packet->request.asks;
	transmit(&world.forward[world.stream.steering.port % PATHS], packet);
}

static void act_on(struct sb_step *step)
{
	u32 i;

	for (i = 0; i < step->probe_count; i++) {
		struct packet probe = { .kind = PACKET_PROBE,
					.sent_at = world.now,
					.port = step->probes[i] };

		transmit(&world.forward[probe.port % PATHS], &probe);
	}
	for (i = 0; i < step->event_count; i++)
		world.coverage->events[step->events[i].type]++;
	world.coverage->expired_holds += !!(step->outcomes & SB_HOLD_EXPIRED);
}

static void check_hold(void)
{
	u64 deadline = world.stream.deadline;

	require(deadline > world.now && deadline <= world.now + SB_HOLD_MAX_NS,
		"a hold has no deadline");
	require(world.tail_asks,
		"a hold waits for an answer that nobody asked for");
	require(world.held.count <= SB_REQUESTS_MAX_HELD,
		"a hold is over its cap");
	/* A new connection may reuse PSNs, and then reads as a retransmission. */
	require(!world.told_to_let_go || world.resets_left < MAX_RESETS,
		"a hold outlasts a NAK or a rewind");
}

static void end(struct sb_step *step)
{
	while (world.held.count &&
	       sb_requests_admit(&world.stream,
				 &link_peek(&world.held)->request, step)) {
		struct packet packet = link_pop(&world.held);

		send_request(&packet);
	}
	if (world.held.count)
		check_hold();
	world.told_to_let_go = false;
	act_on(step);
}

static void rxe_sends(void)
{
	struct packet packet = rxe_send(&world.rxe, world.now);
	struct sb_step step = begin();
	u32 i;

	world.rxe_idle_at = world.now + 10ULL * SB_US;
	if (!world.held.count &&
	    sb_requests_pass(&world.stream, packet.request.psn,
			     packet.request.asks)) {
		send_request(&packet);
		return;
	}

	for (i = 0; i < world.held.count; i++) {
		const struct packet *held =
			&world.held.packets[(world.held.head + i) %
					    LINK_CAPACITY];

		if (held->connection == packet.connection &&
		    held->offset >= packet.offset)
			world.told_to_let_go = true;
	}
	sb_requests_offer(&world.stream, packet.request.psn, world.held.count,
			  &step);
	/* Only what was held ahead of a retransmission has to go at once. */
	if (world.told_to_let_go)
		end(&step);
	step = begin();
	link_push(&world.held, &packet, world.now, 0);
	end(&step);
}

static void respond(const struct packet *request)
{
	struct reply reply = rxe_respond(&world.rxe, request,
					 happens(world.hazards.not_ready));
	struct packet response = { .kind = reply.kind,
				   .connection = request->connection };

	for (; reply.count; reply.count--) {
		response.offset = reply.offset++;
		response.request.psn =
			sb_psn_add(world.rxe.first_psn, (s32)response.offset);
		transmit(&world.back, &response);
	}
}

static void arrives_forward(struct packet packet)
{
	if (packet.kind == PACKET_PROBE) {
		packet.kind = PACKET_ECHO;
		packet.delay = world.now - packet.sent_at;
		if (!happens(world.hazards.no_echo))
			transmit(&world.back, &packet);
		return;
	}
	if (packet.connection != world.rxe.connection)
		return;

	require(packet.serial > world.arrived_serial,
		"a packet has overtaken another");
	world.arrived_serial = packet.serial;
	/* Hardware may answer a packet that did not ask. */
	packet.request.asks |= happens(world.hazards.duplicate);
	respond(&packet);
	if (happens(world.hazards.duplicate))
		respond(&packet);
}

static void sees_response(const struct packet *packet, struct sb_step *step)
{
	enum sb_answer answer = packet->kind == PACKET_NAK ? SB_ANSWER_NAK :
				packet->kind == PACKET_RNR ? SB_ANSWER_RNR :
							     SB_ANSWER_ACK;

	world.stream.order.mtu = RXE_MTU;
	world.told_to_let_go = answer != SB_ANSWER_ACK;
	if (happens(world.hazards.cnp))
		sb_requests_cnp(&world.stream, world.stream.steering.port,
				step);
	sb_requests_answer(&world.stream, answer, packet->request.psn,
			   HOME_PORT, step);
}

static void arrives_back(struct packet packet)
{
	struct sb_step step = begin();

	if (packet.kind == PACKET_ECHO) {
		struct sb_echo echo = { .sent_at = packet.sent_at,
					.delay = packet.delay,
					.port = packet.port };

		sb_paths_echo(&world.paths, &echo, world.now);
		sb_requests_echo(&world.stream, &echo, &step);
	} else {
		if (world.now >= world.paired_at)
			sees_response(&packet, &step);
		rxe_complete(&world.rxe, &packet, world.now);
	}
	end(&step);
}

static u32 random_psn(u32 near)
{
	if (happens(300))
		return random_below(&world.seed, SB_BTH_NUMBER_MASK + 1);
	return sb_psn_add(near, (s32)random_below(&world.seed, 400) - 300);
}

/* Reconnecting takes longer than the fabric does, but not than a hold. */
static void reset(void)
{
	struct rxe *rxe = &world.rxe;

	world.resets_left--;
	world.coverage->resets++;
	world.back.count = 0;
	rxe_connect(rxe, random_psn(rxe->first_psn + rxe->next), world.now,
		    &world.seed);
}

static void meddle(void)
{
	struct sb_step step = begin();

	if (happens(world.hazards.ordered_move)) {
		sb_requests_order_move(&world.stream,
				       sb_paths_random_port(&step, 0), false,
				       &step);
		end(&step);
	}
	if (happens(world.hazards.mode_change))
		world.config.mode = happens(600) ? SEQBALANCE_MODE_BALANCE :
						   random_below(&world.seed, 2);
	if (world.resets_left && happens(world.hazards.reset))
		reset();
}

static void next_event(void)
{
	u64 send_at =
		world.held.count > world.rxe_max_held ?
			NEVER :
			sb_max(rxe_ready_at(&world.rxe), world.rxe_idle_at);
	u64 deadline = world.held.count ? world.stream.deadline : NEVER;
	struct link *link = &world.back;
	struct sb_step step;
	u64 at;
	u32 i;

	for (i = 0; i < PATHS; i++)
		if (link_next_arrival(&world.forward[i]) <
		    link_next_arrival(link))
			link = &world.forward[i];
	at = sb_min(sb_min(send_at, deadline),
		    sb_min(world.rxe.retry_at, link_next_arrival(link)));
	require(at < TIME_LIMIT_NS, "the transfer never finishes");
	if (world.broken)
		return;
	world.now = sb_max(world.now, at);

	if (at == world.rxe.retry_at) {
		world.coverage->retransmissions++;
		rxe_retry(&world.rxe);
	} else if (at == send_at) {
		rxe_sends();
	} else if (at == deadline) {
		step = begin();
		end(&step);
	} else if (link == &world.back) {
		arrives_back(link_pop(link));
	} else {
		arrives_forward(link_pop(link));
	}
}

/* Absent in half of the schedules, so that each hazard also acts alone. */
static u32 sometimes(u32 most)
{
	return happens(500) ? random_below(&world.seed, most + 1) : 0;
}

static void create(u64 seed)
{
	u32 i;

	world.seed = seed * 0x9e3779b97f4a7c15ULL;
	world.now = 1000ULL * SB_MS;
	world.broken = NULL;
	world.hazards.loss = sometimes(30);
	world.hazards.duplicate = sometimes(30);
	world.hazards.not_ready = sometimes(20);
	world.hazards.cnp = sometimes(1000);
	world.hazards.ordered_move = sometimes(100);
	world.hazards.mode_change = sometimes(10);
	world.hazards.reset = sometimes(5);
	world.hazards.no_echo = happens(200) ? 1000 : 0;
	world.service_ns = 1 + sometimes(600 * SB_US);
	world.resets_left = MAX_RESETS;
	world.rxe_max_held = happens(100) ? LINK_CAPACITY : RXE_MAX_HELD;
	world.rxe_idle_at = 0;
	world.paired_at = world.now + sometimes(25 * SB_MS);
	world.sent_serial = 0;
	world.arrived_serial = 0;
	world.told_to_let_go = false;

	for (i = 0; i < PATHS; i++)
		link_reset(&world.forward[i], sometimes(8 * SB_MS));
	link_reset(&world.back,
		   sometimes(happens(100) ? 40 * SB_MS : 2 * SB_MS));
	link_reset(&world.held, 0);
	world.config = (struct sb_config){ .mode = SEQBALANCE_MODE_BALANCE,
					   .port_min = 49152,
					   .port_max = 65535 };
	sb_paths_init(&world.paths, seed);
	sb_requests_init(&world.stream, HOME_PORT);
	rxe_connect(&world.rxe, random_psn(0), world.now, &world.seed);
}

const char *world_run(u64 seed, struct coverage *coverage)
{
	world.coverage = coverage;
	create(seed);
	while (!world.broken && (!rxe_done(&world.rxe) || world.held.count)) {
		meddle();
		next_event();
	}
	return world.broken;
}
