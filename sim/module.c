// SPDX-License-Identifier: GPL-2.0
/*
 * The glue around kmod/core: what kmod/rx and kmod/tx do in the kernel, less
 * locks, bytes and distrust. Pairing takes no time.
 */
#include "module.h"

#include <stdlib.h>

#include "requests.h"
#include "responses.h"

/* The core takes a time of 0 for "never". */
#define UPTIME_NS (1000000ULL * SB_MS)
#define ECHO_COST_NS (50ULL * SB_US)
#define ECHO_BURST_NS (512 * ECHO_COST_NS)
#define PROBE_BYTES (ROCE_BYTES + sizeof(struct sb_probe))
#define KIND_FLAGS (SB_PROBE_FENCE | SB_PROBE_CHECK | SB_PROBE_AS_RESPONSE)

struct module_peer {
	struct module_device *device;
	struct sb_paths paths;
	uint64_t echo_clock;
	bool known;
};

struct hold {
	STAILQ_HEAD(, packet) packets;
	uint32_t length;
};

struct module_qp {
	struct module_peer *peer;
	struct Socket *socket;
	struct sb_config config;
	struct sb_requests requests;
	struct sb_responses responses;
	struct hold held_requests, held_responses;
	struct timer timer;
	struct packet *copy;
	uint64_t cnp_sent_at;
	uint32_t timeout_ns, longest_bytes;
	uint16_t peer_port;
	bool tracked, paired;
};

static const struct module_ops *ops_of(const struct module_qp *qp)
{
	return qp->peer->device->ops;
}

static void begin(struct module_qp *qp, struct sb_step *step)
{
	*step = (struct sb_step){
		.now = UPTIME_NS + now_ns(),
		.config = &qp->config,
		.paths = &qp->peer->paths,
		.host_queue = ops_of(qp)->backlog(qp->socket),
		.timeout_ns = qp->timeout_ns,
		.mtu = qp->requests.gate.order.mtu,

	};
}

static void wake_by(struct module_qp *qp, uint64_t deadline)
{
	if (deadline)
		timer_fire_by(&qp->timer, deadline - UPTIME_NS);
}

static void send_control(struct module_qp *qp, struct packet packet,
			 bool in_order)
{
	counters.control_bytes += FRAME_BYTES + packet.bytes;
	ops_of(qp)->transmit(qp->socket, packet_copy(&packet), in_order);
}

static void send_probe(struct module_qp *qp, const struct sb_probe_order *order,
		       uint64_t now)
{
	struct packet probe = {
		.kind = PACKET_PROBE,
		.bytes = PROBE_BYTES,
		.port = order->port,
		.probe = { .sent_at = now,
			   .arrived_ns = qp->requests.recovery.escape.token,
			   .port = order->port,
			   .echo_port = order->echo_port ?: qp->peer_port,
			   .flags = order->flags,
			   .trial = order->size == SB_SIZE_TRIAL },
	};

	if (order->size == SB_SIZE_DATA)
		probe.bytes = sb_max(PROBE_BYTES, qp->longest_bytes);
	else if (order->size == SB_SIZE_TRIAL)
		probe.bytes = qp->requests.gate.order.mtu + ROCE_BYTES +
			      RETH_BYTES + sizeof(u32);
	counters.probes++;
	send_control(qp, probe, order->flags);
}

/* Does what the core has asked for. */
static void finish(struct module_qp *qp, const struct sb_step *step)
{
	uint64_t *moves[] = { &counters.moves_idle, &counters.moves_drained,
			      &counters.moves_forced, &counters.moves_aborted };

	for (uint32_t i = 0; i < step->event_count; i++)
		++*moves[step->events[i].type];
	counters.holds_expired += !!(step->outcomes & SB_HOLD_EXPIRED);
	wake_by(qp, qp->requests.recovery.escape.check_at);
	for (uint32_t i = 0; i < step->probe_count; i++)
		send_probe(qp, &step->probes[i], step->now);
	if (step->outcomes & SB_DROP_COPY) {
		free(qp->copy);
		qp->copy = NULL;
	}
	if (qp->copy && step->outcomes & SB_SEND_COPY) {
		qp->copy->port = qp->requests.gate.steering.port;
		qp->copy->asks = true;
		send_control(qp, *qp->copy, false);
	}
}

static struct sb_request request_of(const struct packet *packet)
{
	bool opens_long =
		packet->kind == PACKET_WRITE && packet->first && !packet->last;

	return (struct sb_request){
		.psn = packet->psn & SB_BTH_NUMBER_MASK,
		.bytes = packet->bytes,
		.read_bytes = packet->kind == PACKET_READ ? packet->length : 0,
		.write_bytes = opens_long ? packet->length : 0,
		.asks = packet->asks,
		.opens_long = opens_long,
	};
}

static struct sb_response response_of(const struct packet *packet)
{
	bool is_data = packet->kind == PACKET_READ_DATA;

	return (struct sb_response){ packet->psn & SB_BTH_NUMBER_MASK, is_data,
				     !is_data || packet->first };
}

static bool admit_request(struct module_qp *qp, struct packet *packet,
			  struct sb_step *step)
{
	struct sb_request request = request_of(packet);

	if (!sb_requests_admit(&qp->requests, &request, step)) {
		wake_by(qp, sb_requests_due(&qp->requests));
		return false;
	}
	if (step->outcomes & SB_KEEP_COPY) {
		step->outcomes &= ~(SB_KEEP_COPY | SB_DROP_COPY);
		free(qp->copy);
		qp->copy = packet_copy(packet);
	}
	packet->port = qp->requests.gate.steering.port;
	packet->asks = request.asks;
	return true;
}

static bool admit_response(struct module_qp *qp, struct packet *packet,
			   struct sb_step *step)
{
	if (!sb_responses_admit(&qp->responses, response_of(packet), step)) {
		wake_by(qp, sb_fence_deadline(&qp->responses.fence));
		return false;
	}
	packet->port = qp->responses.fence.steering.port;
	return true;
}

/* The oldest held packet, if it may go. */
static struct packet *take(struct module_qp *qp, struct hold *hold,
			   struct sb_step *step)
{
	struct packet *packet = STAILQ_FIRST(&hold->packets);

	if (!packet ||
	    !(packet_is_request(packet) ? admit_request :
					  admit_response)(qp, packet, step))
		return NULL;
	STAILQ_REMOVE_HEAD(&hold->packets, link);
	hold->length--;
	return packet;
}

static void discard_if_told(struct module_qp *qp, struct sb_step *step)
{
	struct hold *hold = &qp->held_requests;

	for (; step->outcomes & SB_DISCARD_HELD && hold->length;
	     hold->length--) {
		struct packet *packet = STAILQ_FIRST(&hold->packets);

		STAILQ_REMOVE_HEAD(&hold->packets, link);
		ops_of(qp)->discard(qp->socket, packet);
	}
	step->outcomes &= ~SB_DISCARD_HELD;
}

/* Ends a step, and sends all that it has freed. */
static void end(struct module_qp *qp, struct sb_step *step)
{
	discard_if_told(qp, step);
	for (;;) {
		struct packet *packet =
			take(qp, &qp->held_requests, step) ?:
				take(qp, &qp->held_responses, step);

		finish(qp, step);
		if (!packet)
			return;
		ops_of(qp)->transmit(qp->socket, packet, true);
		begin(qp, step);
	}
}

static void timer_fired(void *data)
{
	struct module_qp *qp = data;
	struct sb_step step;

	begin(qp, &step);
	sb_requests_tick(&qp->requests, &step);
	end(qp, &step);
}

static bool passes(struct module_qp *qp, struct packet *packet)
{
	if (packet_is_request(packet)) {
		packet->port = qp->requests.gate.steering.port;
		return !qp->held_requests.length &&
		       sb_requests_pass(&qp->requests,
					packet->psn & SB_BTH_NUMBER_MASK,
					packet->asks);
	}
	packet->port = qp->responses.fence.steering.port;
	return !qp->held_responses.length &&
	       packet->bytes <= qp->longest_bytes &&
	       sb_responses_pass(&qp->responses, response_of(packet));
}

void module_send(struct module_qp *qp, struct packet *packet)
{
	struct sb_request request = request_of(packet);
	struct hold *hold = &qp->held_responses;
	uint32_t bytes = packet->bytes;
	struct sb_step step;

	qp->tracked = true;
	qp->peer->known = true;
	if (passes(qp, packet)) {
		ops_of(qp)->transmit(qp->socket, packet, true);
		return;
	}
	begin(qp, &step);
	if (packet_is_request(packet)) {
		hold = &qp->held_requests;
		bytes = sb_max(bytes, ROCE_BYTES + AETH_BYTES +
					      sb_min(request.read_bytes,
						     qp->peer->device->mtu));
		sb_requests_offer(&qp->requests, &request, hold->length, &step);
		discard_if_told(qp, &step);
	} else if (hold->length >= SB_RESPONSES_MAX_HELD) {
		sb_responses_overflow(&qp->responses, &step);
	}
	qp->longest_bytes = sb_max(qp->longest_bytes, bytes);
	STAILQ_INSERT_TAIL(&hold->packets, packet, link);
	hold->length++;
	end(qp, &step);
}

static void pair(struct module_qp *qp)
{
	qp->peer->known = true;
	if (qp->paired || !qp->tracked)
		return;
	qp->paired = true;
	qp->requests.gate.order.mtu = qp->peer->device->mtu;
	qp->timeout_ns = sb_min(qp->peer->device->timeout_ns, SB_LONGEST_NS);
	sb_requests_leave_fast_path(&qp->requests);
	sb_responses_leave_fast_path(&qp->responses);
}

static void answer_mark(struct module_qp *qp, const struct packet *packet,
			struct sb_step *step)
{
	bool needless = packet->kind == PACKET_READ_DATA &&
			!sb_requests_data_marked(&qp->requests, step);

	if (needless || packet->bytes < CNP_BYTES ||
	    step->now - qp->cnp_sent_at <
		    (uint64_t)qp->config.cnp_interval_us * SB_US)
		return;
	qp->cnp_sent_at = step->now;
	counters.cnps++;
	send_control(qp,
		     (struct packet){ .kind = PACKET_CNP,
				      .bytes = CNP_BYTES,
				      .port = packet->port },
		     false);
}

static bool take_response(struct module_qp *qp, const struct packet *packet,
			  struct sb_step *step)
{
	uint32_t psn = packet->psn & SB_BTH_NUMBER_MASK;
	enum sb_answer answer = SB_ANSWER_ACK;

	if (packet->kind == PACKET_NAK)
		answer = SB_ANSWER_NAK;
	else if (packet->kind == PACKET_READ_DATA && !packet->last)
		answer = packet->first ? SB_ANSWER_READ_FIRST :
					 SB_ANSWER_READ_MIDDLE;
	else if (packet->kind == PACKET_READ_DATA && !packet->first)
		answer = SB_ANSWER_READ_LAST;

	if (answer == SB_ANSWER_READ_MIDDLE && psn % SB_READ_STRIDE &&
	    sb_requests_glimpse(&qp->requests, psn, packet->port))
		return true;
	return sb_requests_answer(&qp->requests, answer, psn, packet->port,
				  step);
}

/* With nobody to forge it, the count of moves will do as the token. */
static void restart(struct module_qp *qp, const struct packet *probe,
		    struct sb_step *step)
{
	if (probe->probe.arrived_ns != qp->responses.fence.moves)
		return;
	if (qp->paired && probe->probe.flags & SB_PROBE_MOVE)
		sb_responses_escape(&qp->responses, probe->probe.echo_port,
				    step);
	send_control(qp,
		     (struct packet){
			     .kind = PACKET_NAK,
			     .bytes = ROCE_BYTES + AETH_BYTES,
			     .psn = ops_of(qp)->expected_psn(qp->socket),
			     .port = qp->tracked ?
					     qp->responses.fence.steering.port :
					     probe->probe.echo_port,
		     },
		     false);
}

static void take_probe(struct module_qp *qp, const struct packet *probe,
		       struct sb_step *step)
{
	struct packet echo = { .kind = PACKET_ECHO,
			       .bytes = PROBE_BYTES,
			       .probe = probe->probe };
	bool check = probe->probe.flags & SB_PROBE_CHECK;
	struct module_peer *peer = qp->peer;

	peer->paths.probed_us = true;
	if (peer->echo_clock >= step->now + ECHO_BURST_NS)
		return;
	peer->echo_clock = sb_max(peer->echo_clock, step->now) + ECHO_COST_NS;
	if (probe->probe.flags & SB_PROBE_RESTART) {
		restart(qp, probe, step);
		return;
	}
	echo.probe.arrived_ns = check ? qp->responses.fence.moves : step->now;
	echo.probe.flags &= KIND_FLAGS;
	if (probe->marked)
		echo.probe.flags |= SB_PROBE_MARKED;
	if (check)
		echo.bytes = probe->bytes;
	if (check && qp->paired) {
		echo.probe.echo_port =
			sb_responses_check_port(&qp->responses,
						echo.probe.echo_port,
						echo.probe.flags, step);
		echo.probe.movable = sb_responses_movable(&qp->responses, step);
	}
	echo.port = echo.probe.echo_port;
	send_control(qp, echo, check && qp->paired);
}

static void take_echo(struct module_qp *qp, const struct packet *packet,
		      struct sb_step *step)
{
	struct sb_echo echo = {
		.sent_at = packet->probe.sent_at,

		.token = packet->probe.arrived_ns,
		.port = packet->probe.port,
		.echo_port = packet->probe.echo_port,
		.mtu = packet->probe.trial ? step->mtu : 0,
		.flags = packet->probe.flags,
		.movable = packet->probe.movable,
	};

	sb_paths_echo(step->paths, &echo, step->now);
	sb_requests_echo(&qp->requests, &echo, step);
	sb_responses_echo(&qp->responses, &echo, step);
}

bool module_receive(struct module_qp *qp, const struct packet *packet)
{
	bool is_rc = packet->kind <= PACKET_NAK, known = qp->peer->known;
	struct sb_step step;

	if (packet_is_request(packet) && !packet->asks && !packet->marked)
		return true;
	if (is_rc || packet->probe.movable || !known)
		pair(qp);
	if (is_rc && !qp->paired)
		return true;

	begin(qp, &step);
	if (is_rc) {
		qp->peer_port = packet->port;
		if (packet->marked)
			answer_mark(qp, packet, &step);
		is_rc = packet_is_request(packet) ||
			take_response(qp, packet, &step);
	} else if (packet->kind == PACKET_ECHO) {
		take_echo(qp, packet, &step);
	} else if (packet->kind == PACKET_PROBE && known) {
		take_probe(qp, packet, &step);
	} else if (packet->kind == PACKET_CNP && qp->paired) {
		step.paths->cnp_at = step.now;
		sb_requests_cnp(&qp->requests, packet->port, &step);
		sb_responses_cnp(&qp->responses, packet->port, &step);
	}
	end(qp, &step);
	return is_rc;
}

uint32_t module_window(const struct module_qp *qp)
{
	return qp->config.congestion_control ? qp->requests.window.size :
					       SB_RXE_WINDOW;
}

struct module_peer *module_peer_new(struct module_device *device, uint32_t seed)
{
	struct module_peer *peer = calloc(1, sizeof(*peer));

	peer->device = device;
	sb_paths_init(&peer->paths, seed);
	return peer;
}

struct module_qp *module_qp_new(struct module_peer *peer, struct Socket *socket,
				uint16_t home_port,
				const struct module_settings *settings)
{
	struct module_qp *qp = calloc(1, sizeof(*qp));

	qp->peer = peer;
	qp->socket = socket;
	qp->peer_port = home_port;
	qp->timer = (struct timer){ .fire = timer_fired, .data = qp };
	qp->config = (struct sb_config){
		.mode = SEQBALANCE_MODE_BALANCE,
		.port_min = 49152,
		.port_max = 65535,
		.cnp_interval_us = 50,
		.eagerness = settings->eagerness,
		.class = settings->traffic_class,
		.congestion_control = settings->congestion_control,
		.rate_cap_mbit = settings->rate_cap_mbit,
		.pin = settings->pin ? home_port : 0,
	};
	STAILQ_INIT(&qp->held_requests.packets);
	STAILQ_INIT(&qp->held_responses.packets);
	sb_requests_init(&qp->requests, home_port);
	sb_responses_init(&qp->responses, home_port);
	if (settings->pin) {
		sb_steering_order(&qp->requests.gate.steering, home_port, true);
		sb_steering_order(&qp->responses.fence.steering, home_port,
				  true);
	}
	sb_responses_leave_fast_path(&qp->responses);
	return qp;
}
