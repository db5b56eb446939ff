// SPDX-License-Identifier: GPL-2.0
/* The window against a model of one link, and the rate cap. */
#include "pacer.h"
#include "unit.h"
#include "window.h"

#define STREAMS 3
/* Enough for a burst to have become a lasting stream. */
#define ROUNDS 100
/* The queue at which the lab's switches mark every packet. */
#define MARKED_PACKETS 30

static bool all_urgent;

/* One round of every stream. Returns the packets that stood in the queue. */
static u32 share_link(struct sb_window *windows, u32 count, u32 link_ns,
		      u32 min_rtt_ns)
{
	u32 in_flight = 0, rtt_ns, i;

	for (i = 0; i < count; i++)
		in_flight += windows[i].size;
	rtt_ns = sb_max(min_rtt_ns, (u64)in_flight * link_ns);

	for (i = 0; i < count; i++) {
		u32 size = windows[i].size;
		struct sb_round round = {
			.rtt_ns = rtt_ns,
			.queue_ns = rtt_ns - min_rtt_ns,
			.in_flight = size,
			.queued = size - sb_scale(size, min_rtt_ns, rtt_ns),
			.packet_ns = rtt_ns / size,
			.link_ns = link_ns,
			.near = min_rtt_ns < 8 * link_ns,
			.urgent = all_urgent,
		};

		round.delayed = round.queued >= 2;
		round.marked = round.queue_ns > MARKED_PACKETS * link_ns;
		windows[i].limited = true;
		sb_window_update(&windows[i], &round);
	}
	return (rtt_ns - min_rtt_ns) / link_ns;
}

TEST(any_link_is_filled_with_a_short_queue)
{
	/* Full packets at 25, 100 and 1,000 Mbit/s. */
	static const u32 link_ns[] = { 1330 * SB_US, 332 * SB_US, 33 * SB_US };
	static const u32 rtt_ns[] = { 50 * SB_US, 2 * SB_MS, 10 * SB_MS };
	struct sb_window windows[STREAMS];

	for (u32 both = 0; both < 9; both++) {
		u32 link = link_ns[both / 3], rtt = rtt_ns[both % 3];

		for (u32 i = 0; i < STREAMS; i++)
			sb_window_init(&windows[i]);
		for (u32 i = 0; i < ROUNDS; i++)
			share_link(windows, STREAMS, link, rtt);
		for (u32 i = 0; i < ROUNDS; i++)
			assert_in_range(share_link(windows, STREAMS, link, rtt),
					1, 5 * STREAMS);
	}
}

TEST(a_latecomer_gets_its_share)
{
	struct sb_window windows[2];

	sb_window_init(&windows[0]);
	sb_window_init(&windows[1]);
	for (u32 i = 0; i < 2 * ROUNDS; i++)
		share_link(windows, i < ROUNDS ? 1 : 2, 332 * SB_US, SB_MS);
	assert_in_range(windows[1].size, windows[0].size - 1,
			windows[0].size + 1);
}

/* The longest queue that `count` streams keep, from a pause on. */
static u32 longest_queue(struct sb_window *windows, u32 count, u32 min_rtt_ns)
{
	u32 longest = 0;

	for (u32 i = 0; i < count; i++)
		sb_window_restart(&windows[i]);
	for (u32 i = 0; i < ROUNDS; i++) {
		u32 queue = share_link(windows, count, 332 * SB_US, min_rtt_ns);

		longest = sb_max(longest, queue);
	}
	return longest;
}

TEST(each_burst_on_a_near_path_earns_a_reserve)
{
	struct sb_window window;

	sb_window_init(&window);
	assert_in_range(longest_queue(&window, 1, SB_MS), 16, 24);
	assert_in_range(longest_queue(&window, 1, SB_MS), 16, 24);
	assert_in_range(longest_queue(&window, 1, 10 * SB_MS), 1, 5);
}

TEST(a_longer_write_earns_none)
{
	struct sb_window window;

	sb_window_init(&window);
	sb_window_expect(&window, 2048);
	for (u32 i = 0; i < ROUNDS; i++)
		assert_in_range(share_link(&window, 1, 332 * SB_US, SB_MS), 1,
				5);
}

static u32 size_after(u32 rounds, bool urgent, bool bulk)
{
	struct sb_round round = { .in_flight = 6,
				  .queued = 5,
				  .link_ns = SB_MS,
				  .packet_ns = SB_MS,
				  .near = true,
				  .delayed = true,
				  .urgent = urgent,
				  .modest = bulk };
	struct sb_window window;

	sb_window_init(&window);
	while (rounds--)
		sb_window_update(&window, &round);
	return window.size;
}

TEST(latency_outranks_a_burst_and_bulk_is_none)
{
	assert_true(size_after(4, true, false) > size_after(20, false, false));
	assert_int_equal(size_after(20, false, true),
			 size_after(1, false, true));
}

TEST(many_bursts_share_one_reserve)
{
	struct sb_window windows[8];

	for (u32 i = 0; i < 8; i++)
		sb_window_init(&windows[i]);
	assert_in_range(longest_queue(windows, 8, SB_MS), 40, 40 + 8 * 3);
}

TEST(urgent_bursts_share_it_too)
{
	struct sb_window windows[8];
	u32 queue;

	for (u32 i = 0; i < 8; i++)
		sb_window_init(&windows[i]);
	all_urgent = true;
	queue = longest_queue(windows, 8, SB_MS);
	all_urgent = false;
	assert_in_range(queue, 8 * 8, 8 * 10);
}

TEST(staggered_bursts_get_equal_shares)
{
	for (u32 count = 2; count <= 8; count++) {
		struct sb_window windows[8];
		u32 first, last;

		for (u32 i = 0; i < count; i++) {
			sb_window_init(&windows[i]);
			share_link(windows, i + 1, 332 * SB_US, 50 * SB_US);
			share_link(windows, i + 1, 332 * SB_US, 50 * SB_US);
		}
		for (u32 i = 0; i < 24; i++)
			share_link(windows, count, 332 * SB_US, 50 * SB_US);
		first = windows[0].size;
		last = windows[count - 1].size;
		assert_in_range(last, first - sb_max(first / 4, 2), first);
	}
}

TEST(marks_do_not_pin_the_smallest_window)
{
	struct sb_round round = { .in_flight = 2,
				  .queued = 2,
				  .link_ns = SB_MS,
				  .rtt_ns = 20 * SB_MS,
				  .packet_ns = 10 * SB_MS,
				  .queue_ns = 19 * SB_MS,
				  .near = true,
				  .delayed = true,
				  .marked = true };
	struct sb_window window;

	sb_window_init(&window);
	for (u32 i = 0; i < 8; i++) {
		window.limited = true;
		sb_window_update(&window, &round);
	}
	assert_true(window.size > 2);
}

static struct sb_window opened_window(void)
{
	struct sb_window window;

	sb_window_init(&window);
	for (u32 i = 0; i < 100; i++) {
		struct sb_round round = { .in_flight = window.size,
					  .queued = window.size - 1,
					  .quiet = true };

		window.limited = true;
		sb_window_update(&window, &round);
	}
	assert_false(sb_window_on(&window));
	return window;
}

TEST(it_opens_until_a_cnp_or_a_pause)
{
	struct sb_window window = opened_window();

	assert_true(sb_window_alarm(&window));
	assert_true(sb_window_on(&window));
	assert_false(sb_window_alarm(&window));

	window = opened_window();
	sb_window_restart(&window);
	assert_true(sb_window_on(&window));
}

TEST(a_cap_is_kept_though_timers_are_late)
{
	struct sb_config config = { .rate_cap_mbit = 80 };
	struct sb_step step = { .now = SB_MS, .config = &config };
	struct sb_request request = { .bytes = 1000 };
	struct sb_pacer pacer = { 0 };

	for (u32 i = 0; i < 10000; i++) {
		sb_pacer_sent(&pacer, &request, SB_HOLD_MAX_NS, &step);
		if (pacer.due > step.now)
			step.now = pacer.due + 300ULL * SB_US;
	}
	assert_in_range(step.now, 999 * SB_MS, 1001 * SB_MS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_link_is_filled_with_a_short_queue),
		cmocka_unit_test(a_latecomer_gets_its_share),
		cmocka_unit_test(each_burst_on_a_near_path_earns_a_reserve),
		cmocka_unit_test(a_longer_write_earns_none),
		cmocka_unit_test(latency_outranks_a_burst_and_bulk_is_none),
		cmocka_unit_test(many_bursts_share_one_reserve),
		cmocka_unit_test(urgent_bursts_share_it_too),
		cmocka_unit_test(staggered_bursts_get_equal_shares),
		cmocka_unit_test(marks_do_not_pin_the_smallest_window),
		cmocka_unit_test(it_opens_until_a_cnp_or_a_pause),
		cmocka_unit_test(a_cap_is_kept_though_timers_are_late),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
