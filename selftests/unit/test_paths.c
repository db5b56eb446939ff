// SPDX-License-Identifier: GPL-2.0
/* The congestion table, and the probes that fill it. */
#include "fabric.h"
#include "pick.h"

static struct sb_path *pick(bool latency)
{
	struct sb_wish wish = { .own = &policy.own,
				.queue_ns = sb_path_queue_ns(&policy.own),
				.margin_ns = SB_MS / 2,
				.rtt_ns = RTT_NS,
				.latency = latency };

	return sb_pick_best(&step, &wish);
}

TEST(a_long_empty_path_beats_a_short_full_one)
{
	survey((u32[]){ 0, 0, 6, 0 });
	survey((u32[]){ 3, 4, 6, 5 });
	assert_int_equal(pick(false)->port % 4, 2);
}

static void mark_path(u16 path)
{
	for (u32 i = 0; i < SB_PATHS; i++)
		paths.slots[i].marked = paths.slots[i].port % 4 == path;
}

TEST(a_mark_counts_only_on_a_probe_that_has_waited)
{
	survey((u32[]){ 0, 0, 0, 0 });
	survey((u32[]){ 8, 8, 4, 8 });
	mark_path(2);
	assert_null(pick(false));

	survey((u32[]){ 8, 8, 0, 8 });
	mark_path(2);
	assert_non_null(pick(false));
	assert_int_equal(pick(false)->port % 4, 2);
}

TEST(a_short_message_takes_the_quickest_path)
{
	survey((u32[]){ 0, 0, 6, 0 });
	survey((u32[]){ 3, 1, 6, 5 });
	assert_int_equal(pick(true)->port % 4, 1);
}

TEST(a_queue_that_all_ports_share_offers_no_choice)
{
	survey((u32[]){ 0, 0, 0, 0 });
	survey((u32[]){ 3, 3, 3, 3 });
	assert_null(pick(false));
	assert_null(pick(true));
}

TEST(entries_expire)
{
	survey((u32[]){ 0, 0, 0, 0 });
	survey((u32[]){ 3, 0, 0, 0 });
	assert_non_null(pick(false));
	step.now += 10ULL * RTT_NS;
	assert_null(pick(false));
}

TEST(a_replayed_echo_changes_nothing)
{
	struct sb_echo echo = { .sent_at = 5, .delay = 100 };

	sb_path_sample(&policy.own, &echo);
	echo.delay = 900;
	sb_path_sample(&policy.own, &echo);
	assert_int_equal(policy.own.delay, 100);
}

TEST(probes_stay_inside_the_port_range)
{
	u32 i;

	config.port_min = 60000;
	config.port_max = 60002;
	assert_true(sb_paths_survey(&step, 60000, RTT_NS, SB_ENDLESS));
	assert_in_range(step.probe_count, 2, 3);
	for (i = 0; i < step.probe_count; i++)
		assert_in_range(step.probes[i].port, 60000, 60002);
}

TEST(an_applications_range_leaves_half_of_the_table_to_others)
{
	u32 i, taken = 0;

	sb_paths_probe(&step, OWN_PORT, SB_PATHS);
	config.port_min = 2000;
	config.port_max = 2999;
	config.narrowed = true;
	for (i = 0; i < 100; i++) {
		step.probe_count = 0;
		sb_paths_probe(&step, OWN_PORT, SB_PATHS);
		sb_paths_renew(&step);
	}
	for (i = 0; i < SB_PATHS; i++)
		taken += sb_paths_in_range(&step, paths.slots[i].port);
	assert_int_equal(taken, SB_PATHS / 2);
}

TEST(a_narrowed_range_gets_the_probes_that_it_pays_for)
{
	config.port_min = 2000;
	config.port_max = 2999;
	config.narrowed = true;
	sb_paths_probe(&step, OWN_PORT, SB_PATHS / 2);
	assert_int_equal(step.probe_count, 1 + SB_PATHS / 2);
}

TEST(probes_are_paid_for_by_traffic)
{
	u32 surveys = 0;

	while (sb_paths_survey(&step, OWN_PORT, RTT_NS, SB_ENDLESS)) {
		echo_all((u32[]){ 0, 0, 0, 0 });
		assert_in_range(++surveys, 1, 12);
	}
	sb_paths_earn(&paths, 1000 * 4096);
	assert_true(sb_paths_survey(&step, OWN_PORT, RTT_NS, SB_ENDLESS));
}

TEST(a_long_write_cannot_spend_all_of_its_probes_at_once)
{
	u32 ahead = 4 << 20;

	while (sb_paths_survey(&step, OWN_PORT, RTT_NS, ahead))
		echo_all((u32[]){ 0, 0, 0, 0 });
	sb_paths_earn(&paths, 1 << 20);
	ahead -= 1 << 20;
	assert_true(sb_paths_survey(&step, OWN_PORT, RTT_NS, ahead));
}

TEST(a_short_flow_gets_few_probes)
{
	u32 probes = 0;

	while (sb_paths_survey(&step, OWN_PORT, RTT_NS, 100000)) {
		probes += step.probe_count;
		echo_all((u32[]){ 0, 0, 0, 0 });
	}
	assert_in_range(probes, 7, 20);
}

TEST(distance_makes_a_fabric_uneven_and_queues_do_not)
{
	survey((u32[]){ 0, 3, 6, 0 });
	survey((u32[]){ 0, 5, 4, 0 });
	assert_false(paths.uneven);

	probe_twice((u32[]){ 0, 2, 2, 0 });
	assert_true(paths.uneven);

	survey((u32[]){ 0, 0, 0, 0 });
	assert_false(paths.uneven);
}

TEST(a_queue_that_all_ports_shared_is_no_distance)
{
	probe_twice((u32[]){ 4, 4, 4, 4 });
	for (u32 i = 0; i < 2; i++) {
		step.now += 10ULL * SB_MS;
		sb_step_probe(&step, paths.slots[0].port);
		echo_all((u32[]){ 0, 0, 0, 0 });
	}
	assert_false(paths.uneven);
}

TEST(a_move_outdates_an_entry_until_its_next_probe)
{
	struct sb_path *slot = &paths.slots[0];
	u64 probed_at;

	probe_twice((u32[]){ 0, 0, 0, 0 });
	probed_at = slot->probed_at;
	sb_policy_moved(&policy, slot->port, &step);
	assert_false(sb_path_fresh(slot, step.now, RTT_NS));
	assert_int_equal(sb_path_state(slot, &paths, step.now),
			 SEQBALANCE_PATH_STATE_UNKNOWN);
	assert_int_equal(slot->probed_at, probed_at);

	sb_step_probe(&step, slot->port);
	echo_all((u32[]){ 0, 0, 0, 0 });
	assert_true(sb_path_fresh(slot, step.now, RTT_NS));
	assert_true(slot->settled);
}

TEST(a_drifting_clock_is_no_distance)
{
	probe_twice((u32[]){ 2, 2, 2, 2 });
	step.now += 9000ULL * SB_MS;
	for (u32 i = 0; i < 2; i++) {
		sb_step_probe(&step, paths.slots[0].port);
		echo_all((u32[]){ 0, 0, 0, 0 });
	}
	assert_false(paths.uneven);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_long_empty_path_beats_a_short_full_one),
		CASE(a_mark_counts_only_on_a_probe_that_has_waited),
		CASE(a_short_message_takes_the_quickest_path),
		CASE(a_queue_that_all_ports_share_offers_no_choice),
		CASE(entries_expire),
		CASE(a_replayed_echo_changes_nothing),
		CASE(probes_stay_inside_the_port_range),
		CASE(an_applications_range_leaves_half_of_the_table_to_others),
		CASE(a_narrowed_range_gets_the_probes_that_it_pays_for),
		CASE(probes_are_paid_for_by_traffic),
		CASE(a_long_write_cannot_spend_all_of_its_probes_at_once),
		CASE(a_short_flow_gets_few_probes),
		CASE(distance_makes_a_fabric_uneven_and_queues_do_not),
		CASE(a_queue_that_all_ports_shared_is_no_distance),
		CASE(a_move_outdates_an_entry_until_its_next_probe),
		CASE(a_drifting_clock_is_no_distance),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
