// SPDX-License-Identifier: GPL-2.0
/* One schedule: two ends, a hostile fabric, and a meddling administrator. */
#include "model_state.h"

#define RXE_MAX_HELD 64
#define TIME_LIMIT_NS (600000ULL * SB_MS)

struct world world;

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
	world.troubled = true;
	world.coverage->resets++;
	world.drained_at = 0;
	rxe_connect(rxe, random_psn(rxe->first_psn + rxe->next), world.now,
		    &world.seed);
}

static void order_move(struct host *host)
{
	struct sb_step step = host_begin(host);
	u16 port = sb_paths_random_port(&step, 0);

	if (host == &world.requester) {
		sb_requests_order_move(&world.requests, port, false, &step);
		requester_end(&step);
	} else {
		sb_responses_order_move(&world.responses, port, false, &step);
		responder_end(&step);
	}
}

/* As an application's pin does, this only leaves word for the next packet. */
static void change_pin(struct host *host)
{
	struct sb_step step = host_begin(host);
	u16 port = happens(500) ? sb_paths_random_port(&step, 0) : 0;

	if (host == &world.requester) {
		sb_steering_order(&world.requests.gate.steering, port, port);
		sb_requests_leave_fast_path(&world.requests);
	} else {
		sb_steering_order(&world.responses.fence.steering, port, port);
		sb_responses_leave_fast_path(&world.responses);
	}
}

static void meddle(void)
{
	struct host *host = happens(500) ? &world.requester : &world.responder;
	struct link *link = &host->links[random_below(&world.seed, PATHS)];

	if (happens(world.hazards.ordered_move))
		order_move(host);
	if (happens(world.hazards.pin_change))
		change_pin(host);
	if (happens(world.hazards.mode_change)) {
		host->config.mode = happens(600) ? SEQBALANCE_MODE_BALANCE :
						   random_below(&world.seed, 2);
		sb_responses_leave_fast_path(&world.responses);
	}
	if (happens(world.hazards.death) && happens(300))
		link->dead_until =
			world.now + random_below(&world.seed, 1000 * SB_MS);
	if (happens(world.hazards.slowness) && happens(300))
		link->slow_until =
			world.now + random_below(&world.seed, 600 * SB_MS);
	if (world.resets_left && happens(world.hazards.reset))
		reset();
	requester_excuse_stragglers();
}

static struct link *next_link(struct host *host)
{
	struct link *link = host->links;
	u32 i;

	for (i = 1; i < PATHS; i++)
		if (link_next_arrival(&host->links[i]) <
		    link_next_arrival(link))
			link = &host->links[i];
	return link;
}

static u64 requester_timer(void)
{
	return sb_min(world.requester.held.count ?
			      sb_requests_due(&world.requests) :
			      NEVER,
		      world.requests.recovery.escape.check_at ?: NEVER);
}

static void next_event(void)
{
	u64 send_at =
		world.requester.held.count > world.rxe_max_held ?
			NEVER :
			sb_max(rxe_ready_at(&world.rxe), world.rxe_idle_at);
	u64 responder_at = world.responder.held.count ?
				   sb_fence_deadline(&world.responses.fence) :
				   NEVER;
	struct link *forward = next_link(&world.requester);
	struct link *back = next_link(&world.responder);
	struct sb_step step;
	u64 at;

	at = sb_min(sb_min(send_at, world.rxe.retry_at),
		    sb_min(requester_timer(), responder_at));
	at = sb_min(at, sb_min(link_next_arrival(forward),
			       link_next_arrival(back)));
	require(at < TIME_LIMIT_NS, "the transfer never finishes");
	if (world.broken)
		return;
	world.now = sb_max(world.now, at);

	if (at == world.rxe.retry_at) {
		world.coverage->retransmissions++;
		world.troubled = true;
		rxe_retry(&world.rxe);
	} else if (at == send_at) {
		requester_send();
	} else if (at == requester_timer()) {
		requester_tick();
	} else if (at == responder_at) {
		step = host_begin(&world.responder);
		responder_end(&step);
	} else if (at == link_next_arrival(back)) {
		requester_receive(link_pop(back));
	} else {
		responder_receive(link_pop(forward));
	}
}

/* Absent in half of the schedules, so that each hazard also acts alone. */
static u32 sometimes(u32 most)
{
	return happens(500) ? random_below(&world.seed, most + 1) : 0;
}

static void create_host(struct host *host)
{
	u32 longest_ns = happens(100) ? 40 * SB_MS : 8 * SB_MS;
	u32 i;

	for (i = 0; i < PATHS; i++)
		link_reset(&host->links[i], sometimes(longest_ns));
	host->narrow = happens(500) ? random_below(&world.seed, PATHS) : PATHS;
	host->sends_icmp = happens(500);
	link_reset(&host->held, 0);
	host->sent_serial = 0;
	host->arrived_serial = 0;
	host->forfeited_serial = 0;
	host->config =
		(struct sb_config){ .mode = SEQBALANCE_MODE_BALANCE,
				    .port_min = 49152,
				    .port_max = 65535,
				    .congestion_control = !happens(100) };
	if (happens(150))
		host->config.rate_cap_mbit = 1 + sometimes(1000);
	if (happens(250))
		host->config.eagerness =
			random_below(&world.seed,
				     SEQBALANCE_EAGERNESS_HIGH + 1);
	if (happens(250))
		host->config.class =
			random_below(&world.seed, SEQBALANCE_CLASS_BULK + 1);
	sb_paths_init(&host->paths, random_below(&world.seed, ~0U));
}

static void create(u64 seed)
{
	world.seed = seed * 0x9e3779b97f4a7c15ULL;
	world.now = 1000ULL * SB_MS;
	world.broken = NULL;
	world.hazards.loss = sometimes(30);
	world.hazards.duplicate = sometimes(30);
	world.hazards.not_ready = sometimes(20);
	world.hazards.cnp = sometimes(1000);
	world.hazards.ordered_move = sometimes(100);
	world.hazards.mode_change = sometimes(10);
	world.hazards.pin_change = happens(300) ? sometimes(20) : 0;
	world.hazards.reset = sometimes(5);
	world.hazards.death = sometimes(20);
	world.hazards.slowness = sometimes(20);
	world.hazards.no_echo = happens(200) ? 1000 : 0;
	world.hazards.stall = sometimes(50);
	world.hazards.unasked_ack = sometimes(300);
	world.service_ns = 1 + sometimes(600 * SB_US);
	world.resets_left = MAX_RESETS;
	world.rxe_max_held = happens(100) ? LINK_CAPACITY : RXE_MAX_HELD;
	world.rxe_idle_at = 0;
	world.drained_at = 0;
	world.paired_at = world.now + sometimes(25 * SB_MS);
	world.told_to_let_go = false;
	world.troubled = false;
	world.has_copy = false;
	world.sent_end = 0;
	world.heard_at = world.now;
	world.timed_out_at = 0;
	world.echoed_at = 0;
	world.stale_timeout = happens(200);
	world.gaps_show = happens(500);
	world.excused = false;
	world.abandoned_serial = 0;
	world.was_waiting = false;

	create_host(&world.requester);
	create_host(&world.responder);
	sb_requests_init(&world.requests, HOME_PORT);
	sb_responses_init(&world.responses, HOME_PORT);
	if (happens(100)) {
		sb_steering_start_on(&world.requests.gate.steering,
				     HOME_PORT + 1);
		sb_steering_start_on(&world.responses.fence.steering,
				     HOME_PORT + 1);
	}
	rxe_connect(&world.rxe, random_psn(0), world.now, &world.seed);
}

static bool running(void)
{
	return !world.broken &&
	       (!rxe_done(&world.rxe) || world.requester.held.count ||
		world.responder.held.count);
}

const char *world_run(u64 seed, struct coverage *coverage)
{
	world.coverage = coverage;
	create(seed);
	while (running()) {
		meddle();
		/* An ordered move may have let the last held packet go. */
		if (running())
			next_event();
	}
	return world.broken;
}
