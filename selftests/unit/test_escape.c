// SPDX-License-Identifier: GPL-2.0
/* What counts as evidence of a dead path, and what rxe is kept from seeing. */
#include "requests.h"
#include "unit.h"

#define OWN_PORT 50000
#define PEER_PORT 50004
#define NEVER_MS 100000
#define MTU 1024
#define TIMEOUT_MS 67
#define FORWARD 1
#define RETURN 2

static struct sb_config config = { .mode = SEQBALANCE_MODE_BALANCE,
				   .port_min = 49152,
				   .port_max = 65535 };
static struct sb_requests stream;
static struct sb_paths paths;
static struct sb_step step;
static u32 psn, dead;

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
	stream.gate.order.mtu = MTU;
	step = (struct sb_step){ .now = 1000 * SB_MS,
				 .config = &config,
				 .paths = &paths,
				 .timeout_ns = SB_LONGEST_NS,
				 .mtu = MTU };
	psn = 0;
	dead = 0;
	return 0;
}

static void echo_round(const struct sb_step *round,
		       bool (*passes)(const struct sb_probe_order *))
{
	for (u32 i = 0; i < round->probe_count; i++) {
		const struct sb_probe_order *check = &round->probes[i];
		struct sb_echo echo = {
			.sent_at = round->now,
			.port = check->port,
			.echo_port = check->echo_port ?: PEER_PORT,
			.flags = check->flags,
			.movable = true,
		};

		if (!passes(check))
			continue;
		sb_paths_echo(&paths, &echo, step.now);
		sb_requests_echo(&stream, &echo, &step);
	}
}

/* In a dead direction, every fourth port loses everything. */
static bool avoids_dead_paths(const struct sb_probe_order *check)
{
	return !(dead & FORWARD && check->port % 4 == 0) &&
	       !(dead & RETURN && check->echo_port % 4 == 0);
}

static void check_after(u32 ms)
{
	struct sb_step round;

	pass_ms(ms);
	sb_requests_tick(&stream, &step);
	round = step;
	echo_round(&round, avoids_dead_paths);
}

static bool has_escaped(void)
{
	return stream.gate.steering.port != OWN_PORT ||
	       stream.recovery.stragglers.port;
}

/* With a request unanswered: how long to a verdict, in steps of `step_ms`? */
static u32 ms_to_verdict(u32 directions, u32 step_ms)
{
	u32 ms;

	dead = directions;
	for (ms = 0; ms < NEVER_MS && !has_escaped(); ms += step_ms)
		check_after(step_ms);
	return ms;
}

TEST(a_measured_path_is_dead_once_others_lead_by_a_quarter_second)
{
	for (u32 fault = FORWARD; fault <= (FORWARD | RETURN); fault++) {
		start(NULL);
		time_rounds(3, 1);
		send(psn, 0);
		assert_in_range(ms_to_verdict(fault, 1), 250, 400);
		assert_int_equal(stream.gate.steering.port != OWN_PORT,
				 fault != RETURN);
		assert_int_equal(stream.recovery.stragglers.waiting,
				 fault != FORWARD);
	}
}

TEST(long_gaps_between_answers_lengthen_that)
{
	time_rounds(3, 100);
	send(psn, 0);
	assert_in_range(ms_to_verdict(FORWARD, 1), 1600, 2400);
}

TEST(so_does_a_pause)
{
	time_rounds(3, 1);
	pass_ms(100);
	send(psn, 0);
	assert_in_range(ms_to_verdict(FORWARD, 1), 1600, 2400);
}

/* Responses say nothing of the way there. */
TEST(so_does_a_long_read)
{
	time_rounds(3, 1);
	send(psn, 101 * MTU);
	answer(SB_ANSWER_READ_FIRST, psn, PEER_PORT);
	for (u32 i = 1; i <= 100; i++) {
		pass_ms(1);
		answer(i < 100 ? SB_ANSWER_READ_MIDDLE : SB_ANSWER_READ_LAST,
		       psn + i, PEER_PORT);
	}
	send(psn + 101, 0);
	assert_in_range(ms_to_verdict(FORWARD, 1), 1500, 2400);
}

TEST(so_does_a_long_round_trip)
{
	time_rounds(3, 1);
	stream.gate.rtt_ns = 500 * SB_MS;
	send(psn, 0);
	assert_in_range(ms_to_verdict(FORWARD, 1), 1500, 2400);
}

TEST(a_path_that_is_not_measured_gets_the_longest_wait)
{
	time_rounds(1, 1);
	send(psn, 0);
	assert_in_range(ms_to_verdict(FORWARD, 1), 4294, 6500);
}

TEST(a_clock_that_leaps_adds_no_evidence)
{
	time_rounds(3, 1);
	send(psn, 0);
	assert_true(ms_to_verdict(FORWARD, 1000) >= 8000);
}

TEST(paths_that_echo_are_never_left_and_checks_end)
{
	time_rounds(3, 1);
	send(psn, 0);
	assert_int_equal(ms_to_verdict(0, 10), NEVER_MS);
	assert_false(step.outcomes & SB_SEND_COPY);
	assert_int_equal(stream.recovery.escape.check_at, 0);
}

TEST(an_outage_that_ends_before_the_verdict_leads_to_a_restart)
{
	time_rounds(3, 1);
	send(psn, 0);
	dead = FORWARD;
	for (u32 ms = 0; ms < 200; ms++)
		check_after(1);
	dead = 0;
	for (u32 ms = 0; ms < 400; ms++)
		check_after(1);
	assert_false(has_escaped());
	assert_true(step.outcomes & SB_SEND_COPY);
}

/* Each NAK also puts off rxe's timeout. */
TEST(restarts_that_bring_no_progress_end)
{
	time_rounds(3, 1);
	send(psn, 0);
	stream.recovery.recovering = true;
	stream.recovery.lost_psn = psn;
	for (u32 ms = 0; ms < NEVER_MS; ms += 10) {
		check_after(10);
		if (step.probe_count)
			answer(SB_ANSWER_NAK, psn, PEER_PORT);
	}
	assert_int_equal(stream.recovery.escape.check_at, 0);
}

static void wait_in_silence(u32 ms)
{
	for (; ms; ms--) {
		pass_ms(1);
		sb_requests_tick(&stream, &step);
	}
}

TEST(without_echoes_only_the_timeout_moves_a_stream)
{
	paths.echoed_at = step.now;
	time_rounds(3, 1);
	send(psn, 0);
	wait_in_silence(4294);
	assert_false(has_escaped());
	stream.window.size = 2;
	send(psn, 0);
	assert_true(has_escaped());
	assert_int_equal(stream.window.size, SB_INITIAL_WINDOW);
}

TEST(a_timeout_that_a_paused_host_has_slept_through_moves_nothing)
{
	time_rounds(3, 1);
	send(psn, 0);
	pass_ms(5000);
	wait_in_silence(1);
	send(psn, 0);
	assert_false(has_escaped());
}

TEST(a_qp_that_is_not_paired_escapes_within_seven_short_timeouts)
{
	step.timeout_ns = 0;
	for (u32 tries = 0; tries < 7; tries++) {
		send(psn, 0);
		wait_in_silence(16);
	}
	assert_true(has_escaped());
}

TEST(a_retransmission_that_a_response_has_caused_is_no_timeout)
{
	static const enum sb_answer kinds[] = { SB_ANSWER_NAK, SB_ANSWER_RNR,
						SB_ANSWER_ACK,
						SB_ANSWER_READ_MIDDLE };

	for (u32 i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
		start(NULL);
		send(0, 10 * MTU);
		send(10, 0);
		answer(SB_ANSWER_READ_FIRST, 0, PEER_PORT);
		wait_in_silence(4000);
		answer(kinds[i], 5, PEER_PORT);
		send(1, 9 * MTU);
		assert_false(has_escaped());
	}
}

/* Checks are echoed as time passes, and then rxe retransmits. */
static void time_out(u32 rtt_ms, bool (*passes)(const struct sb_probe_order *))
{
	struct sb_step rounds[TIMEOUT_MS];

	for (u32 ms = 0; ms < TIMEOUT_MS; ms++) {
		pass_ms(1);
		sb_requests_tick(&stream, &step);
		rounds[ms] = step;
		if (ms >= rtt_ms)
			echo_round(&rounds[ms - rtt_ms], passes);
	}
	pass_ms(1);
	send(psn, 0);
}

static bool drops_large(const struct sb_probe_order *check)
{
	return check->size == SB_SIZE_SMALL || check->port != OWN_PORT;
}

TEST(a_short_timeout_leaves_time_for_large_checks)
{
	for (u32 run = 2; run < 2 * TIMEOUT_MS; run++) {
		u32 rtt_ms = run / 2;

		start(NULL);
		/* A QP whose first packets are lost is not paired. */
		step.timeout_ns = run % 2 * TIMEOUT_MS * SB_MS;
		send(psn, 0);
		time_out(rtt_ms, drops_large);
		time_out(rtt_ms, drops_large);
		assert_true(has_escaped());
	}
}

static bool drops_nothing(const struct sb_probe_order *check
			  __attribute__((unused)))
{
	return true;
}

TEST(a_move_that_the_peer_has_missed_is_ordered_again_or_given_up)
{
	for (u32 rtt_ms = 1; rtt_ms < TIMEOUT_MS; rtt_ms++) {
		start(NULL);
		step.timeout_ns = TIMEOUT_MS * SB_MS;
		send(psn, 0);
		sb_stragglers_expect(&stream.recovery.stragglers,
				     PEER_PORT + 1);
		time_out(rtt_ms, drops_nothing);
		assert_int_not_equal(stream.recovery.stragglers.port,
				     PEER_PORT + 1);
		assert_true(!stream.recovery.stragglers.port ||
			    step.probes[0].flags & SB_PROBE_MOVE);
	}
}

TEST(stragglers_are_dropped_and_later_responses_are_not)
{
	u16 port;

	time_rounds(3, 1);
	send(psn, 1000 * MTU);
	ms_to_verdict(RETURN, 1);
	port = stream.recovery.stragglers.port;
	assert_false(answer(SB_ANSWER_READ_FIRST, psn, PEER_PORT));
	assert_false(sb_requests_glimpse(&stream, psn + 1, PEER_PORT));
	assert_true(answer(SB_ANSWER_READ_FIRST, psn, port));
	assert_false(answer(SB_ANSWER_READ_LAST, psn + 999, PEER_PORT));

	/* The copy may have left behind the first of these. */
	send(psn + 1000, 0);
	assert_false(sb_order_can_drain(&stream.gate.order));
	send(psn + 1001, 0);
	assert_true(answer(SB_ANSWER_ACK, psn + 1001, PEER_PORT));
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
		CASE(so_does_a_long_read),
		CASE(so_does_a_long_round_trip),
		CASE(a_path_that_is_not_measured_gets_the_longest_wait),
		CASE(a_clock_that_leaps_adds_no_evidence),
		CASE(paths_that_echo_are_never_left_and_checks_end),
		CASE(an_outage_that_ends_before_the_verdict_leads_to_a_restart),
		CASE(restarts_that_bring_no_progress_end),
		CASE(without_echoes_only_the_timeout_moves_a_stream),
		CASE(a_timeout_that_a_paused_host_has_slept_through_moves_nothing),
		CASE(a_qp_that_is_not_paired_escapes_within_seven_short_timeouts),
		CASE(a_retransmission_that_a_response_has_caused_is_no_timeout),
		CASE(a_short_timeout_leaves_time_for_large_checks),
		CASE(a_move_that_the_peer_has_missed_is_ordered_again_or_given_up),
		CASE(stragglers_are_dropped_and_later_responses_are_not),
		CASE(an_old_ack_is_dropped_only_within_read_data),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
