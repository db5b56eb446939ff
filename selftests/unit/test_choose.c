// SPDX-License-Identifier: GPL-2.0
/* When a stream looks for another port, and which it takes. */
#include "fixture.h"
#include "policy/choose.h"

#define PIPE 7
#define PRICE (SB_BUDGET * (PIPE + 1))
#define NEVER 100000

static const struct sb_round congested = { .pipe = PIPE,
					   .delivered = PRICE,
					   .delayed = true };
static const struct sb_round lossy = { .delivered = PRICE, .lost = true };
static const struct sb_round calm = { .delivered = PRICE };
static struct sb_steering steering;
static struct sb_chooser chooser;

static int start(void **state __attribute__((unused)))
{
	fresh_step();
	chooser = (struct sb_chooser){ 0 };
	sb_steering_init(&steering, OWN_PORT, false);
	return 0;
}

static u16 pass_round(struct sb_round round)
{
	step.probe_count = 0;
	return sb_choose_round(&chooser, &round, &steering, &step);
}

static u32 rounds_to_attempt(struct sb_round round)
{
	u32 rounds = 0;

	do
		assert_int_equal(pass_round(round), 0);
	while (++rounds < NEVER && !step.probe_count);
	return rounds;
}

static u16 take(struct sb_echo echo, u32 rtt_ns)
{
	step.now = echo.sent_at + rtt_ns;
	step.probe_count = 0;
	sb_paths_echo(&paths, &echo, step.now);
	return sb_choose_echo(&chooser, &echo, &steering, &step);
}

/* Ends a race, whose other port echoes first. Returns that port. */
static u16 finish_race(u32 other_ns, u32 own_ns)
{
	struct sb_echo own = echo_to(0), other = echo_to(1);

	assert_int_equal(step.probe_count, 1 + SB_ENTRANTS);
	assert_int_equal(own.port, OWN_PORT);
	assert_int_equal(take(other, other_ns), 0);
	assert_int_equal(take(own, own_ns), 0);
	return other.port;
}

static enum seqbalance_status status(void)
{
	return sb_choose_status(&chooser, &steering, &step);
}

static u16 begin_trial(void)
{
	rounds_to_attempt(congested);
	return finish_race(SB_US, 2 * SB_US);
}

TEST(a_calm_or_content_stream_sends_nothing)
{
	struct sb_round round = congested;

	round.content = true;
	assert_int_equal(rounds_to_attempt(round), NEVER);
	assert_int_equal(rounds_to_attempt(calm), NEVER);
}

TEST(a_clear_winner_is_taken_after_its_trial)
{
	u16 winner = begin_trial();

	assert_int_equal(echo_to(0).mtu, MTU);
	assert_int_equal(take(echo_to(0), SB_US), winner);
}

TEST(a_lead_within_the_noise_is_a_tie_at_any_rate)
{
	static const u8 ends[] = { SEQBALANCE_STATUS_NO_BETTER_PATH,
				   SEQBALANCE_STATUS_SURVEYING };

	for (u32 unit = 10; unit <= 10 * 1000 * 1000; unit *= 1000) {
		for (u32 wins = 0; wins <= 1; wins++) {
			start(NULL);
			rounds_to_attempt(congested);
			finish_race((SB_NOISE - 1) * unit - wins,
				    SB_NOISE * unit);
			assert_int_equal(step.probe_count, wins);
			assert_int_equal(status(), ends[wins]);
		}
	}
}

TEST(an_echo_from_before_the_race_does_not_count)
{
	struct sb_echo own, stale;

	rounds_to_attempt(congested);
	own = echo_to(0);
	stale = echo_to(1);
	stale.sent_at--;
	take(stale, SB_US);
	take(own, 2 * SB_US);
	assert_true(step.outcomes & SB_MOVE_SUPPRESSED);
}

TEST(icmp_refuses_a_trial)
{
	sb_paths_note_mtu(&paths, begin_trial(), SB_TRIAL_TOO_BIG);
	assert_int_equal(pass_round(congested), 0);
	assert_int_equal(step.event_count, 1);
	assert_int_equal(step.events[0].reason, SEQBALANCE_REASON_MTU);
}

TEST(without_echoes_a_port_that_drew_icmp_gets_no_second_trial)
{
	config.port_max = config.port_min;
	paths.unanswered = 2;
	sb_paths_note_mtu(&paths, config.port_min, SB_TRIAL_TOO_BIG);
	for (u32 i = 0; i < 100; i++)
		assert_int_equal(pass_round(congested), 0);
	assert_int_equal(sb_paths_mtu(&paths, config.port_min),
			 SB_TRIAL_TOO_BIG);
}

TEST(silence_from_a_peer_that_echoes_refuses_a_trial)
{
	begin_trial();
	for (u32 i = 0; i <= SB_ECHO_ROUNDS; i++)
		assert_int_equal(pass_round(congested), 0);
	assert_int_equal(chooser.stage, SB_STAGE_WAITING);
}

TEST(a_silent_peer_gets_two_races_and_then_blind_moves)
{
	paths.echoed_at = 0;
	for (u32 i = 0; i < 2; i++) {
		rounds_to_attempt(congested);
		assert_int_equal(step.probe_count, 1 + SB_ENTRANTS);
	}
	rounds_to_attempt(congested);
	assert_int_equal(echo_to(0).mtu, MTU);
	/* ICMP gets a whole round. */
	assert_int_equal(pass_round(congested), 0);
	assert_in_range(pass_round(congested), config.port_min,
			config.port_max);
}

TEST(a_path_that_only_loses_is_left_without_a_race)
{
	assert_int_equal(rounds_to_attempt(lossy), 1);
	assert_int_equal(echo_to(0).mtu, MTU);
}

TEST(delivered_or_announced_packets_pay_for_an_attempt)
{
	struct sb_round round = congested;

	round.delivered = 1;
	assert_int_equal(rounds_to_attempt(round), PRICE);
	finish_race(SB_US, SB_US);
	round.ahead = PRICE;
	assert_true(rounds_to_attempt(round) <= SB_PATIENCE);
	finish_race(SB_US, SB_US);
	assert_true(rounds_to_attempt(round) >= PRICE - SB_PATIENCE);
}

TEST(futile_attempts_become_rare_until_calm_returns)
{
	u32 longest = 0;

	for (u32 i = 0; i < 4 * SB_MAX_ATTEMPTS; i++) {
		u32 most = SB_PATIENCE << sb_min(i + 1, SB_MAX_ATTEMPTS) /
						  SB_ATTEMPTS_PER_DOUBLING;
		u32 rounds = rounds_to_attempt(congested);

		assert_in_range(rounds, 1, most);
		longest = sb_max(longest, rounds);
		finish_race(SB_US, SB_US);
	}
	assert_true(2 * longest >
		    SB_PATIENCE << SB_MAX_ATTEMPTS / SB_ATTEMPTS_PER_DOUBLING);
	for (u32 i = 0; i < 8 * SB_CALM_ROUNDS; i++)
		pass_round(calm);
	/* But it has tenure now, so a newcomer leaves first. */
	assert_in_range(rounds_to_attempt(congested), SB_TENURE / 2 + 1,
			SB_TENURE + SB_PATIENCE);
}

TEST(eagerness_says_how_soon)
{
	config.eagerness = SEQBALANCE_EAGERNESS_NEVER;
	assert_int_equal(rounds_to_attempt(congested), NEVER);
	config.eagerness = SEQBALANCE_EAGERNESS_HIGH;
	assert_int_equal(rounds_to_attempt(congested), 1);
	start(NULL);
	config.eagerness = SEQBALANCE_EAGERNESS_LOW;
	assert_in_range(rounds_to_attempt(congested), SB_LOW_PATIENCE + 1,
			2 * SB_LOW_PATIENCE);
}

TEST(observing_counts_and_sends_nothing)
{
	config.mode = SEQBALANCE_MODE_OBSERVE;
	assert_int_equal(rounds_to_attempt(congested), NEVER);
	assert_true(step.outcomes & SB_MOVE_OBSERVED);
}

/* Its path MTU is not known, so no trial could be made. */
TEST(a_qp_that_is_not_paired_chooses_nothing)
{
	step.mtu = 0;
	assert_int_equal(rounds_to_attempt(lossy), NEVER);
}

TEST(candidates_stay_in_the_range)
{
	config.port_min = OWN_PORT;
	config.port_max = OWN_PORT + 2;
	for (u32 i = 0; i < 100; i++)
		assert_in_range(sb_paths_candidate(&step, SB_CANDIDATES,
						   OWN_PORT),
				OWN_PORT + 1, OWN_PORT + 2);
}

TEST(only_a_long_message_on_a_busy_fabric_waits_for_a_race)
{
	paths.pipe = PIPE;
	paths.rtt_ns = SB_US;
	sb_choose_before(&chooser, SB_PIPES_PER_RACE * PIPE, &steering, &step);
	paths.idle_races = 1;
	sb_choose_before(&chooser, SB_PIPES_PER_RACE * PIPE - 1, &steering,
			 &step);
	assert_int_equal(sb_choose_due(&chooser, SB_MS, &step), 0);

	sb_choose_before(&chooser, SB_PIPES_PER_RACE * PIPE, &steering, &step);
	assert_int_equal(sb_choose_due(&chooser, SB_MS, &step),
			 step.now + 2ULL * SB_ECHO_ROUNDS * SB_US);
	assert_int_equal(sb_choose_due(&chooser, 1, &step), step.now + 1);
	take(echo_to(0), SB_US);
	assert_int_equal(sb_choose_due(&chooser, SB_MS, &step), 0);
	assert_int_equal(paths.idle_races, 0);
}

#define CASE(name) cmocka_unit_test_setup(name, start)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_calm_or_content_stream_sends_nothing),
		CASE(a_clear_winner_is_taken_after_its_trial),
		CASE(a_lead_within_the_noise_is_a_tie_at_any_rate),
		CASE(an_echo_from_before_the_race_does_not_count),
		CASE(icmp_refuses_a_trial),
		CASE(without_echoes_a_port_that_drew_icmp_gets_no_second_trial),
		CASE(silence_from_a_peer_that_echoes_refuses_a_trial),
		CASE(a_silent_peer_gets_two_races_and_then_blind_moves),
		CASE(a_path_that_only_loses_is_left_without_a_race),
		CASE(delivered_or_announced_packets_pay_for_an_attempt),
		CASE(futile_attempts_become_rare_until_calm_returns),
		CASE(eagerness_says_how_soon),
		CASE(observing_counts_and_sends_nothing),
		CASE(a_qp_that_is_not_paired_chooses_nothing),
		CASE(candidates_stay_in_the_range),
		CASE(only_a_long_message_on_a_busy_fabric_waits_for_a_race),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
