// SPDX-License-Identifier: GPL-2.0
/* The window on a pipe with one queue, and the rate cap. */
#include "fixture.h"
#include "policy/pacer.h"
#include "policy/window.h"

static struct sb_window window;

static int start(void **state __attribute__((unused)))
{
	fresh_step();
	sb_window_start(&window, 0, &step);
	return 0;
}

/* One round on a path that holds `capacity`, beside `others` packets. */
static void share(struct sb_window *own, u32 capacity, u32 others)
{
	u32 length = sb_max(own->size + others, capacity);
	struct sb_round round = { .in_flight = own->size,
				  .pipe = own->size * capacity / length,
				  .capacity = capacity,
				  .length = length,
				  .backlog = length - capacity,
				  .delayed = length > capacity + 1,
				  .content = !others };

	sb_window_update(own, &round, &step);
}

static void run(u32 rounds, u32 capacity, u32 others)
{
	for (; rounds; rounds--)
		share(&window, capacity, others);
}

TEST(it_settles_at_the_pipe_with_headroom_from_any_size)
{
	for (u32 pipe = 1; pipe < SB_LONG_PIPE; pipe++) {
		for (u32 size = 1; size <= SB_RXE_WINDOW; size *= 2) {
			start(NULL);
			window.size = size;
			run(50, pipe, 0);
			assert_int_equal(window.size,
					 pipe + pipe / SB_HEADROOM + SB_QUEUED);
		}
	}
}

TEST(a_latecomer_gets_its_share)
{
	struct sb_window late = window;

	run(50, 16, 0);
	for (u32 i = 0; i < 50; i++) {
		share(&late, 16, window.size);
		share(&window, 16, late.size);
	}
	assert_in_range(late.size, window.size * 2 / 3, window.size * 3 / 2);
	assert_in_range(late.size + window.size, 16, 16 + SB_RIVAL);
}

TEST(marks_shrink_it_though_the_queue_passes_for_distance)
{
	for (u32 i = 0; i < SB_INITIAL_WINDOW; i++) {
		struct sb_round round = { .in_flight = window.size,
					  .pipe = window.size,
					  .marked = true };

		sb_window_update(&window, &round, &step);
	}
	assert_int_equal(window.size, 1);
}

TEST(class_latency_keeps_more_in_the_queue)
{
	config.class = SEQBALANCE_CLASS_LATENCY;
	run(50, 8, 0);
	assert_int_equal(window.size, 8 + 8 / SB_HEADROOM + SB_URGENT_QUEUED);
}

TEST(a_long_path_gets_rxes_own)
{
	run(1, SB_LONG_PATH, 0);
	assert_false(sb_window_on(&window));
}

TEST(it_competes_with_a_rival_until_that_leaves)
{
	run(SB_RIVAL_ROUNDS - 1, 8, 64);
	assert_true(window.size < SB_INITIAL_WINDOW);
	run(8, 8, 64);
	assert_false(sb_window_on(&window));
	run(SB_RETRY_ROUNDS, 8, 0);
	assert_false(sb_window_has_rival(&window));
	assert_true(window.size <= 8 + 8 / SB_HEADROOM + SB_QUEUED);
}

TEST(it_backs_off_again_ever_less_often_but_never_stops)
{
	u32 due = SB_RETRY_ROUNDS, last = 0;

	for (u32 round = 1; round < 200000; round++) {
		bool was_on = sb_window_on(&window);

		run(1, 8, 64);
		if (was_on || !sb_window_on(&window))
			continue;
		assert_true(round == due || due > 0xffff);
		due *= 2;
		last = round;
	}
	assert_true(last > 200000 - 0xffff);
}

TEST(losses_halve_it_and_it_recovers)
{
	run(50, 16, 0);
	sb_window_lost(&window);
	assert_int_equal(window.size, (16 + 16 / SB_HEADROOM + SB_QUEUED) / 2);
	for (u32 i = 0; i < 10; i++)
		sb_window_lost(&window);
	assert_int_equal(window.size, 1);
	run(10, 16, 0);
	assert_true(window.size >= 16);
}

TEST(a_short_message_leaves_at_once)
{
	sb_window_start(&window, SB_SHORT_MESSAGE, &step);
	assert_true(window.size > SB_SHORT_MESSAGE);
	sb_window_start(&window, SB_SHORT_MESSAGE + 1, &step);
	assert_int_equal(window.size, SB_INITIAL_WINDOW);
}

TEST(a_cap_is_kept_though_timers_are_late)
{
	struct sb_request request = { .bytes = 1000 };
	struct sb_pacer pacer = { 0 };

	config.rate_cap_mbit = 80;
	step.now = SB_MS;
	for (u32 i = 0; i < 10000; i++) {
		sb_pacer_sent(&pacer, &request, SB_HOLD_MAX_NS, &step);
		if (pacer.due > step.now)
			step.now = pacer.due + 300ULL * SB_US;
	}
	assert_in_range(step.now, 999 * SB_MS, 1001 * SB_MS);
}

#define CASE(name) cmocka_unit_test_setup(name, start)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(it_settles_at_the_pipe_with_headroom_from_any_size),
		CASE(a_latecomer_gets_its_share),
		CASE(marks_shrink_it_though_the_queue_passes_for_distance),
		CASE(class_latency_keeps_more_in_the_queue),
		CASE(a_long_path_gets_rxes_own),
		CASE(it_competes_with_a_rival_until_that_leaves),
		CASE(it_backs_off_again_ever_less_often_but_never_stops),
		CASE(losses_halve_it_and_it_recovers),
		CASE(a_short_message_leaves_at_once),
		CASE(a_cap_is_kept_though_timers_are_late),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
