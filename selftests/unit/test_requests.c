// SPDX-License-Identifier: GPL-2.0
/* A request stream that races in the middle of a message, step by step. */
#include "fabric.h"
#include "requests.h"

#define MTU 4096
#define LINK_NS (330 * SB_US)
#define ECHO_NS (100 * SB_US)
/* From here on, PSN 0 lies ahead. */
#define FIRST_PSN 0x900000

static struct sb_requests stream;
static u32 next_psn;

static int fresh_stream(void **state)
{
	fresh_table(state);
	config.congestion_control = true;
	step.fabric_busy = true;
	paths.echoed_at = step.now;
	paths.link_ns = LINK_NS;
	sb_requests_init(&stream, OWN_PORT);
	stream.order.mtu = MTU;
	next_psn = FIRST_PSN;
	return 0;
}

/* A `write_bytes` of 0 is a packet that does not open a WRITE. */
static void send(u32 write_bytes)
{
	struct sb_request request = { .psn = next_psn++,
				      .bytes = MTU,
				      .write_bytes = write_bytes,
				      .opens_long = write_bytes,
				      .asks = true };

	sb_requests_offer(&stream, &request, 0, &step);
	assert_true(sb_requests_admit(&stream, &request, &step));
}

static void ack(u32 nth, u32 after_ns)
{
	step.now += after_ns;
	sb_requests_answer(&stream, SB_ANSWER_ACK, FIRST_PSN + nth, 1, &step);
}

/* Five packets, of which four are answered after `lap_ns`. */
static void run_first_lap(u32 write_bytes, u32 lap_ns)
{
	send(write_bytes);
	send(0);
	ack(0, LINK_NS);
	for (u32 i = 0; i < 3; i++)
		send(0);
	ack(3, lap_ns - LINK_NS);
}

static void drain_for_a_race(void)
{
	run_first_lap(1 << 20, 8 * LINK_NS);
	assert_int_equal(stream.steering.phase, SB_PHASE_DRAINING);
	assert_int_equal(step.probe_count, 0);
}

/* Returns the port that wins the race. */
static u16 let_a_rival_win(void)
{
	struct sb_echo echo = { .sent_at = step.now,
				.port = step.probes[1].port };

	assert_int_equal(stream.steering.phase, SB_PHASE_RACING);
	step.now += ECHO_NS;
	sb_requests_echo(&stream, &echo, &step);
	assert_int_equal(stream.steering.phase, SB_PHASE_STEADY);
	return echo.port;
}

TEST(a_slow_stream_drains_and_takes_the_first_echo)
{
	u16 winner;

	drain_for_a_race();
	ack(4, LINK_NS);
	winner = let_a_rival_win();
	assert_int_equal(stream.steering.port, winner);
	assert_int_equal(step.events[0].type,
			 SEQBALANCE_EVENT_TYPE_MOVED_DRAINED);
}

TEST(a_probe_does_not_pass_for_data_that_is_as_quick)
{
	drain_for_a_race();
	ack(4, LINK_NS);
	let_a_rival_win();
	assert_int_equal(stream.sense.min_rtt_ns, LINK_NS);
}

TEST(a_shared_queue_is_no_distance)
{
	drain_for_a_race();
	ack(4, LINK_NS);
	paths.nearest.rtt_ns = 10 * LINK_NS;
	let_a_rival_win();
	assert_int_equal(stream.sense.min_rtt_ns, LINK_NS);
}

TEST(a_longer_path_is_timed_anew)
{
	drain_for_a_race();
	ack(4, LINK_NS);
	let_a_rival_win();
	paths.uneven = true;
	send(0);
	ack(5, 10 * SB_MS);
	assert_int_equal(stream.sense.min_rtt_ns, 10 * SB_MS);
}

TEST(a_path_that_was_as_quick_keeps_its_minimum)
{
	drain_for_a_race();
	ack(4, LINK_NS);
	let_a_rival_win();
	send(0);
	ack(5, LINK_NS + 10 * SB_US);
	paths.uneven = true;
	send(0);
	ack(6, 10 * SB_MS);
	assert_int_equal(stream.sense.min_rtt_ns, LINK_NS);
}

TEST(a_path_that_a_pin_leads_to_is_timed_anew)
{
	run_first_lap(1 << 20, 4 * LINK_NS);
	sb_requests_order_move(&stream, OWN_PORT + 1, true, &step);
	ack(4, LINK_NS);
	assert_int_equal(stream.steering.port, OWN_PORT + 1);
	send(0);
	ack(5, 10 * SB_MS);
	assert_int_equal(stream.sense.min_rtt_ns, 10 * SB_MS);
}

/* A burst that has earned its reserve, and has a round timed. */
static void time_a_bursts_round(void)
{
	send(0);
	ack(0, LINK_NS);
	stream.window.reserve = 160;
	stream.window.limited = true;
	send(0);
}

TEST(a_drain_costs_no_reserve)
{
	time_a_bursts_round();
	stream.steering.phase = SB_PHASE_DRAINING;
	stream.steering.target_port = OWN_PORT + 1;
	ack(1, LINK_NS);
	assert_true(stream.window.size > 16);
}

TEST(a_pinned_stream_keeps_no_reserve)
{
	sb_requests_order_move(&stream, OWN_PORT, true, &step);
	time_a_bursts_round();
	ack(1, LINK_NS);
	assert_true(stream.window.size <= 6);
}

TEST(a_new_stream_at_full_rate_stays)
{
	run_first_lap(1 << 20, 4 * LINK_NS);
	assert_int_equal(stream.steering.phase, SB_PHASE_STEADY);
	assert_int_equal(stream.lap.futile, 0);
}

TEST(a_few_lone_packets_are_not_worth_a_race)
{
	run_first_lap(0, 8 * LINK_NS);
	assert_int_equal(stream.steering.phase, SB_PHASE_STEADY);
}

TEST(no_race_follows_once_the_credit_is_spent)
{
	drain_for_a_race();
	paths.credit = -(1 << 20);
	ack(4, LINK_NS);
	assert_int_equal(stream.steering.phase, SB_PHASE_STEADY);
	assert_int_equal(step.probe_count, 0);
}

TEST(a_pin_overrules_a_race)
{
	drain_for_a_race();
	ack(4, LINK_NS);
	sb_steering_order(&stream.steering, OWN_PORT, true);
	let_a_rival_win();
	assert_int_equal(stream.steering.port, OWN_PORT);
}

#define STREAM_CASE(name) cmocka_unit_test_setup(name, fresh_stream)

int main(void)
{
	const struct CMUnitTest tests[] = {
		STREAM_CASE(a_slow_stream_drains_and_takes_the_first_echo),
		STREAM_CASE(a_probe_does_not_pass_for_data_that_is_as_quick),
		STREAM_CASE(a_shared_queue_is_no_distance),
		STREAM_CASE(a_longer_path_is_timed_anew),
		STREAM_CASE(a_path_that_was_as_quick_keeps_its_minimum),
		STREAM_CASE(a_path_that_a_pin_leads_to_is_timed_anew),
		STREAM_CASE(a_drain_costs_no_reserve),
		STREAM_CASE(a_pinned_stream_keeps_no_reserve),
		STREAM_CASE(a_new_stream_at_full_rate_stays),
		STREAM_CASE(a_few_lone_packets_are_not_worth_a_race),
		STREAM_CASE(no_race_follows_once_the_credit_is_spent),
		STREAM_CASE(a_pin_overrules_a_race),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
