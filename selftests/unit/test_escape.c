// SPDX-License-Identifier: GPL-2.0
/* What counts as evidence of a dead path, and what rxe is kept from seeing. */
#include "recovery.h"
#include "unit.h"

#define OWN_PORT 50000
#define PEER_PORT 50004
#define NEVER_MS 100000
#define MTU 1024

static struct sb_config config = { .mode = SEQBALANCE_MODE_BALANCE,
				   .port_min = 49152,
				   .port_max = 65535 };
static struct sb_requests stream;
static struct sb_paths paths;
static struct sb_step step;
static u32 psn;

static void pass_ms(u32 ms)
{
	step.now += (u64)ms * SB_MS;
	step.probe_count = 0;
}

static void send(u32 number, u32 read_bytes)
{
	struct sb_request request = { .psn = number,
				      .bytes = MTU,
				      .read_bytes = read_bytes,
				      .asks = true };

	sb_requests_offer(&stream, &request, 0, &step);
	assert_true(sb_requests_admit(&stream, &request, &step));
}

static bool answer(enum sb_answer kind, u32 number, u16 port)
{
	return sb_requests_answer(&stream, kind, number, port, &step);
}

static void time_rounds(u32 rounds, u32 rtt_ms)
{
	for (; rounds; rounds--, psn++) {
		send(psn, 0);
		pass_ms(rtt_ms);
		answer(SB_ANSWER_ACK, psn, PEER_PORT);
	}
}

static int start(void **state __attribute__((unused)))
{
	sb_paths_init(&paths, 1);
	sb_requests_init(&stream, OWN_PORT);
	stream.order.mtu = MTU;
	step = (struct sb_step){ .now = 1000 * SB_MS,
				 .config = &config,
				 .paths = &paths,
				 .timeout_ns = SB_LONGEST_NS,
				 .mtu = MTU };
	psn = 0;
	return 0;
}

/* In a dead direction, every fourth port loses everything. */
static void echo_checks(bool forward_dead, bool return_dead)
{
	struct sb_step sent = step;

	for (u32 i = 0; i < sent.probe_count; i++) {
		const struct sb_probe_order *check = &sent.probes[i];
		struct sb_echo echo = {
			.sent_at = step.now,
			.port = check->port,
			.echo_port = check->echo_port ?: PEER_PORT,
			.flags = check->flags,
			.movable = true,
		};

		if ((forward_dead && echo.port % 4 == 0) ||
		    (return_dead && echo.echo_port % 4 == 0))
			continue;
		sb_paths_echo(&paths, &echo, step.now);
		sb_requests_echo(&stream, &echo, &step);
	}
}

static bool has_escaped(void)
{
	return stream.steering.port != OWN_PORT || stream.stragglers.port;
}

/* With a request unanswered: how long to a verdict, in steps of `step_ms`? */
static u32 ms_to_verdict(bool forward_dead, bool return_dead, u32 step_ms)
{
	u32 ms;

	for (ms = 0; ms < NEVER_MS && !has_escaped(); ms += step_ms) {
		pass_ms(step_ms);
		sb_recovery_tick(&stream, &step);
		echo_checks(forward_dead, return_dead);
	}
	return ms;
}

TEST(a_measured_path_is_dead_once_others_lead_by_a_quarter_second)
{
	for (u32 fault = 1; fault < 4; fault++) {
		start(NULL);
		time_rounds(3, 1);
		send(psn, 0);
		assert_in_range(ms_to_verdict(fault & 1, fault & 2, 1), 250,
				400);
		assert_int_equal(stream.steering.port != OWN_PORT, fault & 1);
		assert_int_equal(stream.stragglers.waiting, fault >> 1);
	}
}

TEST(long_gaps_between_answers_lengthen_that)
{
	time_rounds(3, 100);
	send(psn, 0);
	assert_in_range(ms_to_verdict(true, false, 1), 1600, 2400);
}

TEST(so_does_a_pause)
{
	time_rounds(3, 1);
	pass_ms(100);
	send(psn, 0);
	assert_in_range(ms_to_verdict(true, false, 1), 1600, 2400);
}

TEST(a_path_that_is_not_measured_gets_the_longest_wait)
{
	time_rounds(1, 1);
	send(psn, 0);
	assert_in_range(ms_to_verdict(true, false, 1), 4294, 6500);
}

TEST(a_clock_that_leaps_adds_no_evidence)
{
	time_rounds(3, 1);
	send(psn, 0);
	assert_true(ms_to_verdict(true, false, 1000) >= 8000);
}

TEST(paths_that_echo_are_never_left_and_checks_end)
{
	time_rounds(3, 1);
	send(psn, 0);
	assert_int_equal(ms_to_verdict(false, false, 10), NEVER_MS);
	assert_int_equal(stream.escape.check_at, 0);
}

/* Each NAK also puts off rxe's timeout. */
TEST(restarts_that_bring_no_progress_end)
{
	time_rounds(3, 1);
	send(psn, 0);
	sb_recovery_note_loss(&stream, &step);
	for (u32 ms = 0; ms < NEVER_MS; ms += 10) {
		pass_ms(10);
		sb_recovery_tick(&stream, &step);
		echo_checks(false, false);
		if (step.probe_count)
			answer(SB_ANSWER_NAK, psn, PEER_PORT);
	}
	assert_int_equal(stream.escape.check_at, 0);
}

static void wait_in_silence(u32 ms)
{
	for (; ms; ms--) {
		pass_ms(1);
		sb_recovery_tick(&stream, &step);
	}
}

TEST(without_echoes_only_the_timeout_moves_a_stream)
{
	u32 new_size = stream.window.size;

	paths.echoed_at = step.now;
	time_rounds(3, 1);
	send(psn, 0);
	wait_in_silence(4294);
	assert_false(has_escaped());
	stream.window.size = 2;
	send(psn, 0);
	assert_true(has_escaped());
	assert_int_equal(stream.window.size, new_size);
}

TEST(a_retransmission_for_a_nak_is_no_timeout_however_late)
{
	send(psn, 0);
	answer(SB_ANSWER_NAK, psn, PEER_PORT);
	wait_in_silence(5000);
	send(psn, 0);
	assert_false(has_escaped());
}

TEST(stragglers_are_dropped_and_later_responses_are_not)
{
	u16 port;

	time_rounds(3, 1);
	send(psn, 1000 * MTU);
	ms_to_verdict(false, true, 1);
	port = stream.stragglers.port;
	assert_false(answer(SB_ANSWER_READ_FIRST, psn, PEER_PORT));
	assert_false(sb_requests_glimpse(&stream, psn + 1, PEER_PORT));
	assert_true(answer(SB_ANSWER_READ_FIRST, psn, port));
	assert_false(answer(SB_ANSWER_READ_LAST, psn + 999, PEER_PORT));

	send(psn + 1000, 0);
	assert_true(answer(SB_ANSWER_ACK, psn + 1000, PEER_PORT));
}

TEST(an_old_ack_is_dropped_only_within_read_data)
{
	time_rounds(1, 1);
	send(psn, 2 * MTU);
	assert_true(answer(SB_ANSWER_ACK, psn - 1, PEER_PORT));
	assert_true(answer(SB_ANSWER_READ_FIRST, psn, PEER_PORT));
	assert_false(answer(SB_ANSWER_ACK, psn - 1, PEER_PORT));
	assert_true(answer(SB_ANSWER_READ_LAST, psn + 1, PEER_PORT));
	assert_true(answer(SB_ANSWER_ACK, psn - 1, PEER_PORT));
}

#define CASE(name) cmocka_unit_test_setup(name, start)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_measured_path_is_dead_once_others_lead_by_a_quarter_second),
		CASE(long_gaps_between_answers_lengthen_that),
		CASE(so_does_a_pause),
		CASE(a_path_that_is_not_measured_gets_the_longest_wait),
		CASE(a_clock_that_leaps_adds_no_evidence),
		CASE(paths_that_echo_are_never_left_and_checks_end),
		CASE(restarts_that_bring_no_progress_end),
		CASE(without_echoes_only_the_timeout_moves_a_stream),
		CASE(a_retransmission_for_a_nak_is_no_timeout_however_late),
		CASE(stragglers_are_dropped_and_later_responses_are_not),
		CASE(an_old_ack_is_dropped_only_within_read_data),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
