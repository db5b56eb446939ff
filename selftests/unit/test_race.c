// SPDX-License-Identifier: GPL-2.0
/* When a stream races: before a message, and after a slow lap. */
#include "fabric.h"
#include "lap.h"
#include "race.h"

#define LINK_NS (330 * SB_US)

TEST(a_race_needs_a_busy_fabric_a_long_write_and_a_peer_that_echoes)
{
	struct sb_request write = { .bytes = 4136, .write_bytes = 65536 };
	struct sb_request small = { .bytes = 4136, .write_bytes = 16384 };
	u32 rtt_ns = 100 * SB_US;

	assert_false(sb_race_start(&write, OWN_PORT, rtt_ns, &step));
	step.fabric_busy = true;
	assert_false(sb_race_start(&small, OWN_PORT, rtt_ns, &step));
	assert_false(sb_race_start(&write, OWN_PORT, 0, &step));
	assert_false(sb_race_start(&write, OWN_PORT, 10 * SB_MS, &step));
	assert_int_equal(step.probe_count, 0);

	assert_false(sb_race_start(&write, OWN_PORT, rtt_ns, &step));
	echo_all((u32[]){ 0, 0, 0, 0 });
	assert_true(sb_race_start(&write, OWN_PORT, rtt_ns, &step));
	assert_int_equal(step.probe_count, 4);

	sb_paths_unanswered(&paths);
	sb_paths_unanswered(&paths);
	assert_false(sb_race_start(&write, OWN_PORT, rtt_ns, &step));
}

TEST(a_peer_is_greeted_once_and_only_on_a_busy_fabric)
{
	sb_race_prepare(OWN_PORT, &step);
	assert_int_equal(step.probe_count, 0);

	step.fabric_busy = true;
	sb_race_prepare(OWN_PORT, &step);
	sb_race_prepare(OWN_PORT, &step);
	assert_int_equal(step.probe_count, 1);
}

TEST(a_race_goes_by_the_shortest_round_trip_of_any_qp)
{
	struct sb_request write = { .bytes = 4136, .write_bytes = 65536 };

	step.fabric_busy = true;
	paths.echoed_at = step.now;
	assert_false(sb_race_start(&write, OWN_PORT, 10 * SB_MS, &step));
	sb_nearest_sample(&paths.nearest, OWN_PORT + 1, 100 * SB_US, step.now);
	assert_true(sb_race_start(&write, OWN_PORT, 10 * SB_MS, &step));
}

TEST(a_busy_stream_races_only_among_near_paths_to_a_peer_that_echoes)
{
	struct sb_round round = { .near = true, .batch = 1 };

	step.fabric_busy = true;
	assert_false(sb_race_suits(&round, &step));
	paths.echoed_at = step.now;
	assert_true(sb_race_suits(&round, &step));

	assert_false(sb_race_suits(&(struct sb_round){ .batch = 1 }, &step));
	round.batch = 32;
	assert_false(sb_race_suits(&round, &step));
}

TEST(races_are_paid_for_by_traffic)
{
	u32 races = 0;

	assert_false(sb_race_pays(4 * 4096, &step));
	step.fabric_busy = true;
	while (sb_race_again(OWN_PORT, 1 << 20, &step)) {
		echo_all((u32[]){ 0, 0, 0, 0 });
		assert_in_range(++races, 1, 12);
	}
	sb_paths_earn(&paths, 1 << 20);
	assert_true(sb_race_pays(1 << 20, &step));
}

static struct sb_lap lap;
static u32 acked;

/* Just before both the lap's clock and its PSN wrap. */
static void arrive(void)
{
	paths.link_ns = LINK_NS;
	step.now = (u64)(0U - 1000) * SB_US;
	acked = 0xfffe;
	lap = (struct sb_lap){ 0 };
	sb_lap_arrive(&lap, acked, step.now);
}

/* Deliver up to `most` packets. Returns how many it took to call for a race. */
static u32 deliver(u32 most, u32 packet_ns)
{
	for (u32 i = 1; i <= most; i++) {
		step.now += packet_ns;
		if (sb_lap_calls_for_race(&lap, ++acked, &step))
			return i;
	}
	return 0;
}

TEST(a_stream_with_most_of_a_link_calls_for_no_race)
{
	arrive();
	deliver(4, LINK_NS);
	assert_int_equal(deliver(1000, 3 * LINK_NS / 2), 0);
}

TEST(a_newcomer_leaves_before_the_owner)
{
	arrive();
	assert_in_range(deliver(1000, 3 * LINK_NS / 2), 1, 4);

	arrive();
	deliver(200, LINK_NS);
	assert_in_range(deliver(1000, 2 * LINK_NS), 36, 80);
}

TEST(futile_races_become_rare_until_one_helps)
{
	arrive();
	for (u32 i = 0; i < 28; i++)
		deliver(2000, 2 * LINK_NS);
	assert_in_range(deliver(2000, 2 * LINK_NS), 700, 1300);

	deliver(1300, LINK_NS);
	assert_in_range(deliver(2000, 2 * LINK_NS), 1, 80);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_race_needs_a_busy_fabric_a_long_write_and_a_peer_that_echoes),
		CASE(a_peer_is_greeted_once_and_only_on_a_busy_fabric),
		CASE(a_race_goes_by_the_shortest_round_trip_of_any_qp),
		CASE(a_busy_stream_races_only_among_near_paths_to_a_peer_that_echoes),
		CASE(races_are_paid_for_by_traffic),
		CASE(a_stream_with_most_of_a_link_calls_for_no_race),
		CASE(a_newcomer_leaves_before_the_owner),
		CASE(futile_races_become_rare_until_one_helps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
