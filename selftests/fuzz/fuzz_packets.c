// SPDX-License-Identifier: GPL-2.0
/*
 * Any bytes as the life of one QP: packets go through the parser into the real
 * state machines. Forged answers can defeat ordering, so the promise here is
 * only that every hold has a deadline.
 */
#include <arpa/inet.h>

#include "fuzz.h"
#include "requests.h"
#include "responses.h"
#include "wire/parse.h"

#define HOME_PORT 50000
#define PSN_OFFSET (SB_UDP_LEN + offsetof(struct sb_bth, psn))
#define HELD_SLOTS (SB_REQUESTS_MAX_HELD + 1)

enum action {
	SEND_REQUESTS,
	SEND_RESPONSE,
	RECEIVE_ANSWER,
	RECEIVE_ECHO,
	RECEIVE_CNP,
	ECHO_LAST_PROBE,
	ORDER_MOVE,
	CHANGE_POLICY,
	CHANGE_SETTING,
	ACTIONS,
};

/* The input is a series of these, each followed by the rest of its packet. */
struct record {
	u8 action;
	u8 argument;
	u8 log_delay_ns;
	u8 extra_len;
	u8 packet_from_bth[SB_MIN_UDP_LEN - SB_UDP_LEN];
};

static struct {
	struct sb_config config;
	struct sb_paths paths;
	struct sb_step step;
	struct sb_requests requests;
	struct sb_responses responses;
	struct sb_request held[HELD_SLOTS];
	u32 held_head;
	u32 held_requests;
	u32 held_responses;
	/* The echoes that the last step with any probes would draw. */
	struct sb_echo probes[SB_STEP_PROBES];
	u32 probe_count;
} qp;

static void check_deadline(u64 deadline)
{
	require(deadline > qp.step.now, "a hold has no deadline");
	require(deadline <= qp.step.now + SB_HOLD_MAX_NS, "a hold is too long");
}

static void discard_if_told(void)
{
	if (qp.step.outcomes & SB_DISCARD_HELD)
		qp.held_requests = 0;
	qp.step.outcomes &= ~SB_DISCARD_HELD;
}

/* What the kernel glue does after every event. */
static void release(void)
{
	struct sb_response data = { .is_data = true, .at_boundary = true };
	struct sb_step *step = &qp.step;

	discard_if_told();
	while (qp.held_requests &&
	       sb_requests_admit(&qp.requests, &qp.held[qp.held_head], step)) {
		qp.held_head = (qp.held_head + 1) % HELD_SLOTS;
		qp.held_requests--;
	}
	while (qp.held_responses &&
	       sb_responses_admit(&qp.responses, data, step))
		qp.held_responses--;

	require(qp.held_requests <= SB_REQUESTS_MAX_HELD,
		"a hold is over its cap");
	if (qp.held_requests)
		check_deadline(sb_requests_due(&qp.requests));
	if (qp.held_responses)
		check_deadline(sb_fence_deadline(&qp.responses.fence));

	if (step->probe_count)
		qp.probe_count = step->probe_count;
	for (u32 i = 0; i < step->probe_count; i++)
		qp.probes[i] = (struct sb_echo){
			.sent_at = step->now,
			.port = step->probes[i].port,
			.echo_port = step->probes[i].echo_port,
			.mtu = step->probes[i].size == SB_SIZE_TRIAL ?
				       step->mtu :
				       0,
			.flags = step->probes[i].flags,
			.movable = true,
		};
	step->outcomes = 0;
	step->event_count = 0;
	step->probe_count = 0;
}

static void send_requests(struct sb_request request, u32 count)
{
	for (; count; count--, request.psn = sb_psn_add(request.psn, 1)) {
		if (!qp.held_requests &&
		    sb_requests_pass(&qp.requests, request.psn, request.asks))
			continue;
		sb_requests_offer(&qp.requests, &request, qp.held_requests,
				  &qp.step);
		discard_if_told();
		qp.held[(qp.held_head + qp.held_requests++) % HELD_SLOTS] =
			request;
		release();
	}
}

static void send_response(bool is_data)
{
	struct sb_response response = { .is_data = is_data };

	if (qp.held_responses || !sb_responses_pass(&qp.responses, response))
		qp.held_responses++;
}

static void receive_echo(const struct sb_echo *echo)
{
	sb_paths_echo(&qp.paths, echo, qp.step.now);
	sb_requests_echo(&qp.requests, echo, &qp.step);
	sb_responses_echo(&qp.responses, echo, &qp.step);
}

static void echo_probe(u32 nth)
{
	if (qp.probe_count)
		receive_echo(&qp.probes[nth % qp.probe_count]);
}

static void receive_probe(const struct sb_probe *probe)
{
	struct sb_echo echo = {
		.sent_at = qp.probes[0].sent_at,
		.token = ntohl(probe->arrived_ns),
		.port = ntohs(probe->port),
		.echo_port = ntohs(probe->echo_port),
		.flags = probe->flags,
	};

	if (probe->flags & SB_PROBE_MOVE)
		sb_responses_escape(&qp.responses, echo.echo_port, &qp.step);
	else
		receive_echo(&echo);
}

static void change_setting(u8 argument)
{
	qp.config.mode = argument % (SEQBALANCE_MODE_BALANCE + 1);
	qp.config.congestion_control = argument % 7;
	qp.config.rate_cap_mbit = argument % 11 ? 0 : argument;
	qp.requests.gate.order.mtu = 256 << (argument / 4 % 5);
	qp.step.host_queue = argument % 5 ? 0 : ~0U >> argument % 32;
	qp.step.cpu_saturated = !(argument % 13);
	qp.step.mtu = qp.requests.gate.order.mtu;
	qp.step.timeout_ns = argument & 0x80 ? 4096U << (argument % 20) : 0;
	sb_responses_leave_fast_path(&qp.responses);
}

static void change_policy(u8 argument)
{
	u16 pin = argument & 0x80 ? HOME_PORT + argument / 16 % 8 : 0;

	qp.config.eagerness = argument % (SEQBALANCE_EAGERNESS_HIGH + 1);
	qp.config.class = argument % (SEQBALANCE_CLASS_BULK + 1);
	sb_steering_order(&qp.requests.gate.steering, pin, pin);
	sb_steering_order(&qp.responses.fence.steering, pin, pin);
	sb_requests_leave_fast_path(&qp.requests);
	sb_responses_leave_fast_path(&qp.responses);
}

static void act(const struct record *record, const u8 *udp, u32 len)
{
	struct sb_request request = sb_parse_request(udp, len);
	u16 port = HOME_PORT + record->argument / 2;
	bool odd = record->argument & 1;
	enum sb_answer answer;
	struct sb_probe probe;
	/* Every parser sees every packet. */
	bool is_answer = sb_parse_answer(udp, len, &answer);
	bool is_probe = sb_parse_probe(udp, len, &probe);

	require(request.psn <= SB_BTH_NUMBER_MASK, "a PSN is out of range");
	switch (record->action % ACTIONS) {
	case SEND_REQUESTS:
		send_requests(request, 1 + record->argument / 2);
		break;
	case SEND_RESPONSE:
		send_response(odd);
		break;
	case RECEIVE_ANSWER:
		if (is_answer)
			sb_requests_answer(&qp.requests, answer, request.psn,
					   port, &qp.step);
		break;
	case RECEIVE_ECHO:
		if (is_probe)
			receive_probe(&probe);
		break;
	case RECEIVE_CNP:
		sb_requests_cnp(&qp.requests, qp.requests.gate.steering.port,
				&qp.step);
		sb_responses_cnp(&qp.responses,
				 qp.responses.fence.steering.port, &qp.step);
		break;
	case ECHO_LAST_PROBE:
		echo_probe(record->argument);
		break;
	case ORDER_MOVE:
		sb_requests_order_move(&qp.requests, port, odd, &qp.step);
		sb_responses_order_move(&qp.responses, port, odd, &qp.step);
		break;
	case CHANGE_POLICY:
		change_policy(record->argument);
		break;
	default:
		change_setting(record->argument);
	}
}

/* Chance would seldom hit the PSNs that matter, so offer some near the tail. */
static void aim_psn(const struct record *record, u8 *udp)
{
	u32 word, near;

	if (record->action & 0x80)
		return;
	memcpy(&word, udp + PSN_OFFSET, sizeof(word));
	word = ntohl(word);
	near = record->action % ACTIONS == SEND_REQUESTS ?
		       qp.requests.gate.offered + 1 :
		       qp.requests.gate.order.tail;
	word = htonl((word & ~SB_BTH_NUMBER_MASK) |
		     sb_psn_add(near, (int8_t)word));
	memcpy(udp + PSN_OFFSET, &word, sizeof(word));
}

/* The buffer is exactly as long as the packet, so ASan sees a read too far. */
static void play(const struct record *record, u32 extra_len)
{
	u32 len = SB_MIN_UDP_LEN + extra_len;
	u8 *udp = calloc(len, 1);
	u64 due = qp.requests.recovery.escape.check_at;

	require(udp, "out of memory");
	memcpy(udp + SB_UDP_LEN,
	       (const u8 *)record + offsetof(struct record, packet_from_bth),
	       len - SB_UDP_LEN);
	aim_psn(record, udp);

	qp.step.now += 1ULL << (record->log_delay_ns % 34);
	if (due && due <= qp.step.now)
		sb_requests_tick(&qp.requests, &qp.step);
	act(record, udp, len);
	release();
	free(udp);
}

static void create_qp(void)
{
	memset(&qp, 0, sizeof(qp));
	qp.config.mode = SEQBALANCE_MODE_BALANCE;
	qp.config.congestion_control = true;
	qp.config.port_min = 49152;
	qp.config.port_max = 65535;
	qp.step.now = 1000ULL * SB_MS;
	qp.step.config = &qp.config;
	qp.step.paths = &qp.paths;
	sb_paths_init(&qp.paths, 1);
	sb_requests_init(&qp.requests, HOME_PORT);
	sb_responses_init(&qp.responses, HOME_PORT);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	create_qp();
	while (size >= sizeof(struct record)) {
		const struct record *record = (const struct record *)data;
		u32 extra_len =
			sb_min(record->extra_len % 64, size - sizeof(*record));

		play(record, extra_len);
		data += sizeof(*record) + extra_len;
		size -= sizeof(*record) + extra_len;
	}
	return 0;
}
