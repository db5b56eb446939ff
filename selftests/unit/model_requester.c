// SPDX-License-Identifier: GPL-2.0
/* The real request stream, behind the model's requester. */
#include "model_state.h"

static struct host *const host = &world.requester;
static struct sb_requests *const stream = &world.requests;

/* A false proof is wrong even if no move happens to follow it. */
static void check_proof(void)
{
	require(!stream->gate.order.drained || world.now >= world.drained_at,
		"a stream counts as drained with a packet under way");
}

static u32 end_of(const struct packet *packet)
{
	return packet->offset + sb_max(packet->request.read_bytes / RXE_MTU, 1);
}

static void put_on_wire(struct packet *packet)
{
	const struct link *link =
		&host->links[stream->gate.steering.port % PATHS];
	u32 before = link->count;

	host_send(host, stream->gate.steering.port, packet);
	if (link->count > before && packet->connection == world.rxe.connection)
		world.drained_at = link->last_arrival;
	check_proof();
}

static void send_request(struct packet *packet)
{
	world.tail_asks = packet->request.asks;
	world.sent_end = end_of(packet);
	put_on_wire(packet);
}

static void check_wait_for_race(void)
{
	world.coverage->waits_for_race++;
	require(!sb_order_in_flight(&stream->gate.order),
		"a stream waits for a race with packets under way");
	require(sb_requests_due(stream) <=
			world.now + host_begin(host).timeout_ns / 2,
		"a race may outlast rxe's patience");
}

static void check_hold(void)
{
	host_check_deadline(sb_requests_due(stream));
	/* A race and a cap wait for the clock instead. */
	require(world.tail_asks || !stream->gate.deadline,
		"a hold waits for an answer that nobody asked for");
	if (!stream->gate.deadline && !host->config.rate_cap_mbit)
		check_wait_for_race();
	require(host->held.count <= SB_REQUESTS_MAX_HELD,
		"a hold is over its cap");
	/* A new connection may reuse PSNs, and reads as a retransmission. */
	require(!world.told_to_let_go || world.resets_left < MAX_RESETS,
		"a hold outlasts a NAK or a rewind");
}

/* With either end pinned or switched off, the requester must take what comes. */
void requester_excuse_stragglers(void)
{
	if (host->config.mode != SEQBALANCE_MODE_BALANCE ||
	    world.responder.config.mode != SEQBALANCE_MODE_BALANCE ||
	    stream->gate.steering.pinned_port ||
	    world.responses.fence.steering.pinned_port)
		world.excused = true;
}

/* Does a retransmission begin, after a silence that only a timeout explains? */
static bool has_timed_out(const struct sb_step *step)
{
	/* The module knows no timeout before pairing, or after a RESET. */
	bool known = stream->gate.order.mtu && world.resets_left == MAX_RESETS;

	return step->outcomes & SB_KEEP_COPY &&
	       world.now - world.heard_at >=
		       (known ? world.rxe.timeout_ns / 2 : 10 * SB_MS);
}

/* Short of a timeout, a path must have failed while another one worked. */
static void check_verdict(u64 failed_at, const struct sb_step *step)
{
	bool silent = world.now - world.heard_at >= SB_DEAD_PATH_NS;
	bool outrun = world.echoed_at >= world.heard_at;

	if (has_timed_out(step))
		return;
	world.coverage->early_verdicts++;
	require(silent && outrun && failed_at >= world.heard_at,
		"a path is taken for dead without evidence");
}

/* The responses may have been on any of them. */
static u64 return_failed_at(void)
{
	u64 at = 0;

	for (u32 i = 0; i < PATHS; i++)
		at = sb_max(at, world.responder.links[i].failed_at);
	return at;
}

/* Without a `gap` or a retransmission, a discard would cause one. */
static void discard_if_told(bool gap, bool comes_again, struct sb_step *step)
{
	if (step->outcomes & SB_DISCARD_HELD && host->held.count) {
		world.coverage->discards++;
		require(world.troubled,
			"packets are discarded though nothing has gone wrong");
		/* After a RESET, a PSN may be that of either connection. */
		require(gap || world.resets_left < MAX_RESETS,
			"packets are discarded with no gap ahead of them");
		require(comes_again || world.resets_left < MAX_RESETS,
			"packets are discarded that rxe will not send again");
		host->held.count = 0;
	}
	step->outcomes &= ~SB_DISCARD_HELD;
}

static void follow_copy(const struct sb_step *step)
{
	world.has_copy &= !(step->outcomes & SB_DROP_COPY) ||
			  step->outcomes & SB_KEEP_COPY;
	if (!world.has_copy || !(step->outcomes & SB_SEND_COPY) ||
	    world.copy.connection != world.rxe.connection)
		return;
	world.coverage->copies++;
	world.copy.request.asks = true;
	put_on_wire(&world.copy);
}

static void act(struct sb_step *step)
{
	for (u32 i = 0; i < step->event_count; i++) {
		const struct sb_event *event = &step->events[i];

		if (event->type != SEQBALANCE_EVENT_TYPE_MOVED_FORCED)
			continue;
		check_verdict(host->links[event->old_port % PATHS].failed_at,
			      step);
		/* A responder copes with two copies of its requests. */
		host->forfeited_serial = host->sent_serial;
	}
	if (stream->recovery.stragglers.waiting && !world.was_waiting)
		check_verdict(return_failed_at(), step);
	world.was_waiting = stream->recovery.stragglers.waiting;

	/* The peer may have unloaded, and gone back to its first port. */
	if (has_timed_out(step) &&
	    world.echoed_at < sb_max(world.heard_at, world.timed_out_at))
		world.excused = true;
	if (has_timed_out(step))
		world.timed_out_at = world.now;
	follow_copy(step);
	host_act(host, step);
}

/* rxe's timer sends again whatever goes here. */
void requester_tick(void)
{
	struct sb_step step = host_begin(host);
	bool stuck = world.rxe.retrying &&
		     world.now - world.heard_at >= world.rxe.timeout_ns / 2;

	sb_requests_tick(stream, &step);
	discard_if_told(stuck, world.rxe.rewound || world.rxe.retry_at != NEVER,
			&step);
	requester_end(&step);
}

void requester_end(struct sb_step *step)
{
	discard_if_told(false, false, step);
	act(step);
	while (host->held.count &&
	       sb_requests_admit(stream, &link_peek(&host->held)->request,
				 step)) {
		struct packet packet = link_pop(&host->held);

		/* A cap applies again once a retransmission has begun. */
		if (step->outcomes & SB_KEEP_COPY && sb_pacer_on(step))
			world.told_to_let_go = false;
		if (step->outcomes & SB_KEEP_COPY) {
			world.copy = packet;
			world.has_copy = true;
		}
		act(step);
		send_request(&packet);
	}
	act(step);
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
	       packet->offset < end_of(newest);
}

void requester_send(void)
{
	bool rewound = world.rxe.rewound;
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
	discard_if_told(rewound, rewound, &step);
	/* Only what was held ahead of a retransmission has to go at once. */
	if (world.told_to_let_go)
		requester_end(&step);
	link_push(&host->held, &packet, world.now, 0);
	requester_end(&step);
}

/* Returns false if rxe is not to see it. */
static bool see_response(const struct packet *packet, struct sb_step *step)
{
	u32 acked = stream->gate.order.acked;

	if (world.now < world.paired_at) {
		host->paths.stray_at = world.now;
		return true;
	}

	stream->gate.order.mtu = RXE_MTU;
	*step = host_begin(host);
	if (happens(world.hazards.cnp))
		sb_requests_cnp(stream, stream->gate.steering.port, step);
	if (!sb_requests_answer(stream, packet->answer, packet->request.psn,
				packet->port, step))
		return false;
	world.told_to_let_go = sb_answer_is_nak(packet->answer);
	if (stream->gate.order.acked != acked)
		world.heard_at = world.now;
	return true;
}

/* Behind lost READ data that the module has missed, only rxe's timeout helps. */
static bool is_stuck_unseen(void)
{
	return world.rxe.retrying &&
	       sb_psn_diff(stream->gate.order.acked, world.rxe.first_psn) >
		       (s32)world.rxe.completed;
}

static void take_response(const struct packet *packet, struct sb_step *step)
{
	bool gap = sb_answer_is_nak(packet->answer) &&
		   packet->offset < world.sent_end;
	bool retries;

	if (!see_response(packet, step)) {
		world.coverage->stragglers +=
			packet->port != world.responses.fence.steering.port;
		return;
	}
	if (world.excused)
		world.responder.forfeited_serial = world.abandoned_serial;
	host_check_arrival(&world.responder, packet);
	rxe_complete(&world.rxe, packet, world.now);
	retries = rxe_will_retry(&world.rxe, world.now);
	discard_if_told(gap, retries || is_stuck_unseen(), step);
}

void requester_receive(struct packet packet)
{
	struct sb_step step = host_begin(host);
	struct sb_echo echo;

	if (packet.kind == PACKET_PROBE) {
		packet.probe.echo_port = stream->gate.steering.port;
		host_echo(host, packet);
	} else if (packet.kind == PACKET_ECHO) {
		echo = host_take_echo(host, &packet);
		if (echo.flags & SB_PROBE_CHECK)
			world.echoed_at = sb_max(world.echoed_at, echo.sent_at);
		sb_requests_echo(stream, &echo, &step);
	} else if (packet.connection == world.rxe.connection) {
		take_response(&packet, &step);
	}
	requester_end(&step);
}
