// SPDX-License-Identifier: GPL-2.0
/* A response stream that has been told to move, and its fences. */
#include "fixture.h"
#include "responses.h"

#define OTHER_PORT (OWN_PORT + 1)
#define RUN_MS 10000

static struct sb_responses stream;
static struct sb_fence *const fence = &stream.fence;

static int start(void **state __attribute__((unused)))
{
	fresh_step();
	sb_responses_init(&stream, OWN_PORT);
	sb_responses_order_move(&stream, OTHER_PORT, false, &step);
	return 0;
}

static bool admits(void)
{
	step.probe_count = 0;
	return sb_responses_admit(&stream,
				  (struct sb_response){ .at_boundary = true },
				  &step);
}

/* Sends all the time, with echoes `rtt_ms` late. Returns how long it was held. */
static u32 ms_held(u32 rtt_ms)
{
	static struct sb_echo echoes[RUN_MS];
	u32 held = 0;

	for (u32 ms = 0; ms < RUN_MS; ms++, step.now += SB_MS) {
		if (ms >= rtt_ms && echoes[ms - rtt_ms].port)
			sb_fence_echo(fence, &echoes[ms - rtt_ms], &step);
		held += !admits();
		echoes[ms] =
			step.probe_count ? echo_to(0) : (struct sb_echo){ 0 };
	}
	return held;
}

TEST(only_the_echo_to_the_newest_fence_moves_it)
{
	struct sb_echo echo, wrong[3];

	assert_false(admits());
	echo = echo_to(0);
	for (u32 i = 0; i < 3; i++)
		wrong[i] = echo;
	wrong[0].sent_at--;
	wrong[1].port++;
	wrong[2].flags = 0;
	step.now += SB_US;
	for (u32 i = 0; i < 3; i++)
		sb_fence_echo(fence, &wrong[i], &step);
	assert_false(admits());
	sb_fence_echo(fence, &echo, &step);
	assert_true(admits());
	assert_int_equal(fence->steering.port, OTHER_PORT);
	assert_int_equal(fence->moves, 1);
}

TEST(a_hold_lasts_so_many_round_trips_at_any_rate)
{
	for (u32 rtt_ns = 10; rtt_ns <= 10 * SB_MS; rtt_ns *= 1000) {
		start(NULL);
		fence->rtt_ns = rtt_ns;
		assert_false(admits());
		step.now += (u64)SB_HOLD_RTTS * rtt_ns - 1;
		assert_false(admits());
		step.now++;
		assert_true(admits());
		assert_int_equal(fence->steering.port, OWN_PORT);
	}
}

TEST(nothing_is_held_for_a_peer_that_has_never_echoed)
{
	paths.echoed_at = 0;
	assert_int_equal(ms_held(RUN_MS), 0);
}

TEST(little_is_held_for_one_that_has_stopped)
{
	assert_in_range(ms_held(RUN_MS), 1, RUN_MS / 20);
}

TEST(or_for_echoes_that_no_hold_may_wait_for)
{
	step.timeout_ns = 40 * SB_MS;
	assert_in_range(ms_held(30), 1, RUN_MS / 20);
	assert_int_equal(fence->steering.port, OWN_PORT);
}

TEST(a_hold_that_has_overflowed_does_not_begin_again_at_once)
{
	assert_false(admits());
	sb_responses_overflow(&stream, &step);
	assert_true(admits());
}

TEST(unloading_gets_it_home_behind_a_queue_that_has_grown)
{
	sb_steering_start_on(&fence->steering, OTHER_PORT);
	fence->rtt_ns = 50 * SB_US;
	config.mode = SEQBALANCE_MODE_OFF;
	config.unloading = true;
	ms_held(2 * SB_HOLD_MAX_NS / SB_MS);
	assert_true(sb_responses_at_home(&stream));
}

#define CASE(name) cmocka_unit_test_setup(name, start)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(only_the_echo_to_the_newest_fence_moves_it),
		CASE(a_hold_lasts_so_many_round_trips_at_any_rate),
		CASE(nothing_is_held_for_a_peer_that_has_never_echoed),
		CASE(little_is_held_for_one_that_has_stopped),
		CASE(or_for_echoes_that_no_hold_may_wait_for),
		CASE(a_hold_that_has_overflowed_does_not_begin_again_at_once),
		CASE(unloading_gets_it_home_behind_a_queue_that_has_grown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
