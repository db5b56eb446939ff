// SPDX-License-Identifier: GPL-2.0
/* A request stream that moves in the middle of a message, step by step. */
#include "fixture.h"
#include "requests.h"

#define RTT_NS (330 * SB_US)
/* From here on, PSN 0 lies ahead. */
#define FIRST_PSN 0x900000

static struct sb_requests stream;
static struct sb_steering *const steering = &stream.gate.steering;
static struct sb_request request;
static u32 next_psn;

static int start(void **state __attribute__((unused)))
{
	fresh_step();
	config.eagerness = SEQBALANCE_EAGERNESS_HIGH;
	/* So that only a drain holds packets. */
	config.congestion_control = false;
	sb_requests_init(&stream, OWN_PORT);
	stream.gate.order.mtu = MTU;
	next_psn = FIRST_PSN;
	return 0;
}

/* A `write_bytes` of 0 is a packet that does not open a WRITE. */
static bool offer(u32 write_bytes)
{
	request = (struct sb_request){ .psn = next_psn++,
				       .bytes = MTU,
				       .write_bytes = write_bytes,
				       .opens_long = write_bytes,
				       .asks = true };
	sb_requests_offer(&stream, &request, 0, &step);
	return sb_requests_admit(&stream, &request, &step);
}

static void send(u32 write_bytes)
{
	assert_true(offer(write_bytes));
}

static void answer(enum sb_answer kind, u32 nth, u32 after_ns)
{
	step.now += after_ns;
	step.outcomes = 0;
	sb_requests_answer(&stream, kind, FIRST_PSN + nth, 1, &step);
}

static void ack(u32 nth, u32 after_ns)
{
	answer(SB_ANSWER_ACK, nth, after_ns);
}

static void take(struct sb_echo echo, u32 rtt_ns)
{
	step.now = echo.sent_at + rtt_ns;
	step.probe_count = 0;
	sb_paths_echo(&paths, &echo, step.now);
	sb_requests_echo(&stream, &echo, &step);
}

/* Two packets, of which the first is answered. */
static void run_first_round(u32 write_bytes, bool marked)
{
	send(write_bytes);
	send(0);
	if (marked)
		assert_true(sb_requests_cnp(&stream, OWN_PORT, &step));
	ack(0, RTT_NS);
}

/* Returns the port that wins, whose trial is then under way. */
static u16 let_a_rival_win(void)
{
	struct sb_echo own, rival;

	run_first_round(1 << 20, true);
	own = echo_to(0);
	rival = echo_to(1);
	send(0);
	take(rival, RTT_NS / 2);
	take(own, RTT_NS);
	return rival.port;
}

static u16 drain_for_a_rival(void)
{
	u16 winner = let_a_rival_win();

	take(echo_to(0), RTT_NS);
	assert_true(steering->draining);
	return winner;
}

TEST(a_congested_stream_sends_until_its_trial_has_passed_and_then_drains)
{
	u16 winner = let_a_rival_win();

	send(0);
	take(echo_to(0), RTT_NS);
	assert_false(offer(0));
	ack(2, RTT_NS);
	assert_int_equal(steering->port, OWN_PORT);
	ack(3, RTT_NS);
	assert_int_equal(steering->port, winner);
	assert_int_equal(step.events[0].type,
			 SEQBALANCE_EVENT_TYPE_MOVED_DRAINED);
	assert_true(sb_requests_admit(&stream, &request, &step));
}

TEST(a_path_that_a_choice_leads_to_is_timed_anew)
{
	drain_for_a_rival();
	ack(2, RTT_NS);
	send(0);
	ack(3, 10 * SB_MS);
	assert_int_equal(stream.sense.min_rtt_ns, 10 * SB_MS);
}

TEST(a_path_that_a_pin_leads_to_is_timed_anew)
{
	run_first_round(1 << 20, false);
	sb_requests_order_move(&stream, OWN_PORT + 1, true, &step);
	ack(1, RTT_NS);
	assert_int_equal(steering->port, OWN_PORT + 1);
	send(0);
	ack(2, 10 * SB_MS);
	assert_int_equal(stream.sense.min_rtt_ns, 10 * SB_MS);
}

TEST(an_idle_stream_obeys_an_order_at_once)
{
	send(0);
	ack(0, RTT_NS);
	sb_requests_order_move(&stream, OWN_PORT + 1, false, &step);
	assert_int_equal(steering->port, OWN_PORT + 1);
}

TEST(a_new_stream_that_meets_no_queue_stays)
{
	run_first_round(1 << 20, false);
	assert_int_equal(step.probe_count, 0);
}

TEST(a_few_lone_packets_are_not_worth_a_race)
{
	run_first_round(0, true);
	assert_int_equal(step.probe_count, 0);
}

TEST(a_pin_overrules_a_race)
{
	let_a_rival_win();
	sb_steering_order(steering, OWN_PORT, true);
	take(echo_to(0), RTT_NS);
	assert_false(steering->draining);
	assert_int_equal(steering->port, OWN_PORT);
}

TEST(what_changes_during_the_drain_overrules_a_choice)
{
	for (u32 change = 0; change < 6; change++) {
		u16 winner;

		start(NULL);
		winner = drain_for_a_rival();
		if (change == 0)
			sb_steering_order(steering, OWN_PORT, true);
		else if (change == 1)
			config.mode = SEQBALANCE_MODE_OBSERVE;
		else if (change == 2)
			config.eagerness = SEQBALANCE_EAGERNESS_NEVER;
		else if (change == 3)
			config.port_max = winner - 1;
		else
			sb_paths_note_mtu(&paths, winner,
					  change == 4 ? SB_TRIAL_TOO_BIG :
							MTU / 2);
		ack(2, RTT_NS);
		assert_int_equal(steering->port, OWN_PORT);
		assert_int_equal(step.events[0].type,
				 SEQBALANCE_EVENT_TYPE_MOVE_ABORTED);
		send(0);
	}
}

TEST(only_a_nak_for_an_open_packet_discards)
{
	for (u32 nth = 0; nth <= 2; nth++) {
		start(NULL);
		run_first_round(0, false);
		answer(SB_ANSWER_NAK, nth, RTT_NS);
		assert_int_equal(!!(step.outcomes & SB_DISCARD_HELD), nth == 1);
	}
}

/* rxe would ignore it, and miss the discarded packets only at its timeout. */
TEST(but_not_before_a_retransmission_has_made_progress)
{
	run_first_round(0, false);
	next_psn--;
	send(0);
	assert_true(step.outcomes & SB_DISCARD_HELD);
	send(0);
	answer(SB_ANSWER_NAK, 1, RTT_NS);
	assert_false(step.outcomes & SB_DISCARD_HELD);
	ack(1, RTT_NS);
	answer(SB_ANSWER_NAK, 2, RTT_NS);
	assert_true(step.outcomes & SB_DISCARD_HELD);
}

/* rxe had that answer before, while the packet was still held. */
TEST(an_answer_from_before_the_retransmission_is_no_such_progress)
{
	run_first_round(0, false);
	request.psn = next_psn + 2;
	sb_requests_offer(&stream, &request, 0, &step);
	next_psn++;
	send(0);
	ack(1, RTT_NS);
	answer(SB_ANSWER_NAK, 3, RTT_NS);
	assert_false(step.outcomes & SB_DISCARD_HELD);
}

/* Goes back to the `nth` packet, and then hears nothing. */
static bool silence_discards(u32 nth)
{
	next_psn = FIRST_PSN + nth;
	while (offer(0))
		;
	for (;;) {
		step.now = sb_requests_due(&stream);
		step.outcomes = 0;
		sb_requests_tick(&stream, &step);
		if (step.outcomes & SB_DISCARD_HELD)
			return true;
		while (sb_requests_admit(&stream, &request, &step)) {
			if (stream.gate.open)
				return false;
			request.psn = next_psn++;
			sb_requests_offer(&stream, &request, 0, &step);
		}
	}
}

TEST(a_lost_retransmission_discards_too_unless_the_path_was_only_slow)
{
	config.congestion_control = true;
	step.timeout_ns = 67 * SB_MS;
	run_first_round(0, false);
	assert_true(silence_discards(1));
	assert_true(silence_discards(1));
	ack(1, RTT_NS);
	assert_false(silence_discards(2));
}

TEST(a_receiver_that_is_not_ready_is_no_fault_of_the_path)
{
	for (int kind = SB_ANSWER_NAK; kind <= SB_ANSWER_RNR; kind++) {
		start(NULL);
		run_first_round(1 << 20, false);
		answer(kind, 1, RTT_NS);
		next_psn--;
		send(0);
		send(0);
		ack(2, RTT_NS);
		assert_int_equal(step.round, kind == SB_ANSWER_RNR ?
						     SB_ROUND_CALM :
						     SB_ROUND_CONGESTED);
	}
}

TEST(unloading_gets_it_home_behind_a_queue_that_has_grown)
{
	enum {
		RTT_MS = 2 * SB_HOLD_MAX_NS / SB_MS,
		RUN_MS = 10000
	};
	static u32 sent_by[RUN_MS];
	bool held = false;

	sb_steering_start_on(steering, OWN_PORT + 1);
	run_first_round(1 << 20, false);
	config.mode = SEQBALANCE_MODE_OFF;
	config.unloading = true;
	for (u32 ms = 0; ms < RUN_MS; ms++, step.now += SB_MS) {
		if (ms >= RTT_MS)
			ack(sent_by[ms - RTT_MS], 0);
		if (held)
			held = !sb_requests_admit(&stream, &request, &step);
		else if (sb_order_in_flight(&stream.gate.order) < SB_RXE_WINDOW)
			held = !offer(0);
		sent_by[ms] = stream.gate.order.tail - FIRST_PSN;
	}
	assert_int_equal(steering->port, OWN_PORT);
}

#define CASE(name) cmocka_unit_test_setup(name, start)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_congested_stream_sends_until_its_trial_has_passed_and_then_drains),
		CASE(a_path_that_a_choice_leads_to_is_timed_anew),
		CASE(a_path_that_a_pin_leads_to_is_timed_anew),
		CASE(an_idle_stream_obeys_an_order_at_once),
		CASE(a_new_stream_that_meets_no_queue_stays),
		CASE(a_few_lone_packets_are_not_worth_a_race),
		CASE(a_pin_overrules_a_race),
		CASE(what_changes_during_the_drain_overrules_a_choice),
		CASE(only_a_nak_for_an_open_packet_discards),
		CASE(but_not_before_a_retransmission_has_made_progress),
		CASE(an_answer_from_before_the_retransmission_is_no_such_progress),
		CASE(a_lost_retransmission_discards_too_unless_the_path_was_only_slow),
		CASE(a_receiver_that_is_not_ready_is_no_fault_of_the_path),
		CASE(unloading_gets_it_home_behind_a_queue_that_has_grown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
