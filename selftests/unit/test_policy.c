// SPDX-License-Identifier: GPL-2.0
/* When a stream surveys, and where it then moves. */
#include "fabric.h"

static u16 run_round(bool congested)
{
	struct sb_round round = { .rtt_ns = RTT_NS,
				  .queue_ns = congested ? 3 * SB_MS : 0,
				  .packet_ns = SB_MS / 2,
				  .ahead_bytes = SB_ENDLESS,
				  .marked = congested };

	sb_paths_earn(&paths, 8 * 4096);
	return sb_policy_round(&policy, &round, &step);
}

TEST(short_messages_follow_a_sibling_to_a_nearer_port)
{
	sb_nearest_sample(&paths.nearest, 50000, SB_MS, step.now);
	sb_nearest_sample(&paths.nearest, 50001, 5 * SB_MS, step.now);
	assert_int_equal(sb_policy_idle(&policy, true, RTT_NS, &step), 50000);
	assert_int_equal(sb_policy_idle(&policy, false, RTT_NS, &step), 0);
	assert_int_equal(sb_policy_idle(&policy, true, 2 * SB_MS, &step), 0);
	assert_int_equal(step.probe_count, 0);

	sb_paths_bury(&paths, 50002, step.now);
	assert_int_equal(sb_policy_idle(&policy, true, RTT_NS, &step), 0);
}

/* A stream that gets all of the fastest link known, in a queue of its own. */
static const struct sb_round content = { .rtt_ns = RTT_NS,
					 .queue_ns = 3 * SB_MS,
					 .packet_ns = 2 * SB_MS,
					 .link_ns = 2 * SB_MS,
					 .ahead_bytes = SB_ENDLESS,
					 .delayed = true };

static u32 rounds_to_look_around(u8 links_measured, u32 calm_every)
{
	struct sb_round round = content;
	u32 i;

	fresh_table(NULL);
	paths.links_measured = links_measured;
	for (i = 0; i < 1000 && !step.probe_count; i++, step.now += RTT_NS) {
		round.delayed = (i + 1) % calm_every;
		sb_policy_round(&policy, &round, &step);
	}
	return i;
}

TEST(a_stream_looks_around_ever_less_as_paths_become_known)
{
	assert_int_equal(rounds_to_look_around(1, 1000), 12);
	assert_int_equal(rounds_to_look_around(3, 1000), 24);
	assert_int_equal(rounds_to_look_around(5, 1000), 96);
	assert_int_equal(rounds_to_look_around(6, 1000), 1000);
}

TEST(it_looks_around_though_its_queue_empties_at_times)
{
	assert_in_range(rounds_to_look_around(1, 4), 12, 24);
	assert_int_equal(rounds_to_look_around(1, 2), 1000);
}

TEST(it_stops_looking_though_it_measures_no_link)
{
	u32 moves = 0;

	for (u32 i = 0; i < 2000; i++) {
		u16 port = sb_policy_round(&policy, &content, &step);

		sb_paths_earn(&paths, 8 * 4096);
		echo_all((u32[]){ 1, 1, 1, 1 });
		if (port) {
			sb_policy_moved(&policy, port, &step);
			moves++;
		}
	}
	assert_int_equal(moves, 6);
}

TEST(it_looks_at_ports_that_do_not_share_its_queue)
{
	for (u32 seed = 0; seed < 20; seed++) {
		u16 port = 0;

		fresh_table(NULL);
		sb_paths_init(&paths, seed);
		for (u32 i = 0; i < 30 && !port; i++) {
			port = sb_policy_round(&policy, &content, &step);
			echo_all((u32[]){ 1, 0, 0, 0 });
		}
		assert_int_not_equal(port % 4, OWN_PORT % 4);
	}
}

static bool leaves_without_probes(u32 own_link_ns, bool after_death)
{
	struct sb_round round = { .rtt_ns = RTT_NS,
				  .queue_ns = 3 * SB_MS,
				  .packet_ns = 2 * SB_MS,
				  .link_ns = SB_MS / 2,
				  .own_link_ns = own_link_ns,
				  .delayed = true };

	fresh_table(NULL);
	paths.credit = 0;
	paths.death_at = after_death ? step.now : 0;
	for (u32 i = 0; i < 10; i++, step.now += RTT_NS)
		if (sb_policy_round(&policy, &round, &step))
			return !step.probe_count;
	return false;
}

TEST(only_a_slow_link_is_left_with_no_credit_for_probes)
{
	assert_true(leaves_without_probes(2 * SB_MS, false));
	assert_false(leaves_without_probes(SB_MS / 2, false));
	assert_false(leaves_without_probes(2 * SB_MS, true));
}

TEST(a_quiet_stream_neither_probes_nor_moves)
{
	u32 i;

	for (i = 0; i < 1000; i++, step.now += RTT_NS)
		assert_int_equal(run_round(false), 0);
	assert_int_equal(step.probe_count, 0);
}

TEST(a_congested_stream_finds_another_path)
{
	u16 port = 0;
	u32 i;

	for (i = 0; i < 20 && !port; i++) {
		port = run_round(true);
		echo_all((u32[]){ 3, 0, 0, 0 });
	}
	assert_int_not_equal(port % 4, OWN_PORT % 4);
}

/* ACKs are late, and every probe of a port meets the same delay as its first. */
static u16 run_unexplained_round(u32 packet_ns)
{
	struct sb_round round = { .rtt_ns = RTT_NS,
				  .queue_ns = 3 * SB_MS,
				  .packet_ns = packet_ns,
				  .link_ns = packet_ns > SB_MS ? SB_MS / 2 : 0,
				  .ahead_bytes = SB_ENDLESS,
				  .delayed = true };

	return sb_policy_round(&policy, &round, &step);
}

TEST(delay_on_the_way_back_draws_only_one_wide_survey)
{
	static const u32 steady[4] = { 3, 0, 0, 0 };
	u32 wide = 0, narrow = 0;

	probe_twice(steady);
	for (u32 i = 0; i < 100; i++) {
		assert_int_equal(run_unexplained_round(SB_MS), 0);
		wide += step.probe_count > 1;
		narrow += step.probe_count == 1;
		echo_all(steady);
	}
	assert_int_equal(wide, 1);
	assert_in_range(narrow, 2, 20);
}

TEST(a_stream_that_stays_starved_drains_to_find_a_hidden_queue)
{
	static const u32 steady[4] = { 3, 0, 0, 0 };
	u16 port = 0;

	probe_twice(steady);
	for (u32 i = 0; i < 100 && !port; i++) {
		port = run_unexplained_round(2 * SB_MS);
		echo_all(steady);
	}
	assert_int_not_equal(port % 4, OWN_PORT % 4);
	assert_true(sb_policy_wants_second_look(&policy, &step));
}

/* Rounds until a stream that had its path to itself leaves a collision. */
static u32 rounds_to_leave(u8 eagerness, u8 class)
{
	u32 i;

	fresh_table(NULL);
	config.eagerness = eagerness;
	config.class = class;
	for (i = 0; i < 20; i++)
		run_round(false);
	for (i = 0; i < 1000 && !run_round(true); i++)
		echo_all((u32[]){ 3, 0, 0, 0 });
	return i;
}

#define ROUNDS_TO_LEAVE(eagerness, class)                 \
	rounds_to_leave(SEQBALANCE_EAGERNESS_##eagerness, \
			SEQBALANCE_CLASS_##class)

TEST(eagerness_and_class_say_how_soon)
{
	assert_in_range(ROUNDS_TO_LEAVE(HIGH, AUTO), 1, 3);
	assert_in_range(ROUNDS_TO_LEAVE(NORMAL, LATENCY), 1, 3);
	assert_in_range(ROUNDS_TO_LEAVE(NORMAL, AUTO), 5, 10);
	assert_in_range(ROUNDS_TO_LEAVE(LOW, LATENCY), 64, 130);
	assert_int_equal(ROUNDS_TO_LEAVE(NEVER, LATENCY), 1000);
}

TEST(a_newcomer_is_not_content_with_three_quarters)
{
	struct sb_round round = { .rtt_ns = RTT_NS,
				  .queue_ns = 3 * SB_MS,
				  .link_ns = 300 * SB_US,
				  .packet_ns = 400 * SB_US,
				  .delayed = true };

	sb_policy_round(&policy, &round, &step);
	assert_int_equal(policy.strikes, 1);

	policy.calm = 100;
	sb_policy_round(&policy, &round, &step);
	assert_int_equal(policy.strikes, 0);
}

TEST(a_stream_that_races_surveys_only_once_races_have_failed)
{
	struct sb_round round = { .rtt_ns = RTT_NS,
				  .queue_ns = 3 * SB_MS,
				  .packet_ns = SB_MS / 2,
				  .ahead_bytes = SB_ENDLESS,
				  .races = true,
				  .marked = true };
	u32 i;

	for (i = 0; i < 100 && !step.probe_count; i++, step.now += RTT_NS)
		sb_policy_round(&policy, &round, &step);
	assert_in_range(i, 32, 36);
}

TEST(futile_blind_moves_become_rare)
{
	u32 moves = 0, i;

	/* Twenty seconds against a peer that echoes nothing. */
	for (i = 0; i < 5000; i++, step.now += RTT_NS) {
		u16 port = run_round(true);

		step.probe_count = 0;
		if (port) {
			sb_policy_moved(&policy, port, &step);
			moves++;
		}
	}
	assert_in_range(moves, 5, 45);
}

TEST(observing_counts_and_sends_nothing)
{
	config.mode = SEQBALANCE_MODE_OBSERVE;
	assert_int_equal(run_round(true), 0);
	assert_int_equal(step.outcomes, SB_MOVE_OBSERVED);
	assert_int_equal(step.probe_count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(short_messages_follow_a_sibling_to_a_nearer_port),
		CASE(a_stream_looks_around_ever_less_as_paths_become_known),
		CASE(it_looks_around_though_its_queue_empties_at_times),
		CASE(it_stops_looking_though_it_measures_no_link),
		CASE(it_looks_at_ports_that_do_not_share_its_queue),
		CASE(only_a_slow_link_is_left_with_no_credit_for_probes),
		CASE(a_quiet_stream_neither_probes_nor_moves),
		CASE(a_congested_stream_finds_another_path),
		CASE(delay_on_the_way_back_draws_only_one_wide_survey),
		CASE(a_stream_that_stays_starved_drains_to_find_a_hidden_queue),
		CASE(eagerness_and_class_say_how_soon),
		CASE(a_newcomer_is_not_content_with_three_quarters),
		CASE(a_stream_that_races_surveys_only_once_races_have_failed),
		CASE(futile_blind_moves_become_rare),
		CASE(observing_counts_and_sends_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
