// SPDX-License-Identifier: GPL-2.0
/* What the timing of answers is taken to say of a path. */
#include "fixture.h"
#include "policy/sense.h"

#define PIPE 20

static struct sb_sense sense;
static struct sb_order order;
static u32 packet_ns;

static int start(void **state __attribute__((unused)))
{
	fresh_step();
	sense = (struct sb_sense){ 0 };
	order = (struct sb_order){ .mtu = MTU };
	packet_ns = SB_US;
	return 0;
}

static void send(u32 count, u32 read_bytes)
{
	struct sb_request request = { .bytes = MTU, .read_bytes = read_bytes };

	for (; count; count--) {
		request.psn = order.next;
		sb_order_sent(&order, &request);
	}
	sb_sense_sent(&sense, &order, &request, &step);
}

/* Answers all, after this many packet times. */
static struct sb_round answer_after(u32 packets)
{
	struct sb_round round = { 0 };

	step.now += (u64)packets * packet_ns;
	assert_true(sb_sense_answered(&sense, &order,
				      sb_order_answered(&order, order.tail),
				      &step, &round));
	return round;
}

static struct sb_round round_of(u32 in_flight, u32 length)
{
	send(in_flight, 0);
	return answer_after(length);
}

/* One packet times the empty path, and a train follows it back to back. */
static struct sb_round measure_path(void)
{
	struct sb_round round;

	send(1, 0);
	send(SB_TRAIN, 0);
	step.now += (u64)PIPE * packet_ns;
	assert_true(sb_sense_answered(&sense, &order,
				      sb_order_answered(&order, sense.psn),
				      &step, &round));
	step.now += (u64)SB_TRAIN * packet_ns;
	assert_false(sb_sense_answered(&sense, &order,
				       sb_order_answered(&order, order.tail),
				       &step, &round));
	return round_of(PIPE, PIPE);
}

TEST(a_train_gives_the_capacity)
{
	struct sb_round round = measure_path();

	assert_true(round.measured);
	assert_false(sb_round_congested(&round));
	assert_int_equal(round.capacity, PIPE);
	assert_int_equal(paths.pipe, PIPE);
	assert_int_equal(paths.packet_ns, packet_ns);
}

TEST(one_slow_round_shrinks_the_pipe_at_once_only_with_a_mark)
{
	measure_path();
	assert_true(round_of(PIPE, 2 * PIPE).pipe > PIPE * 3 / 4);
	sense.marked = true;
	assert_int_equal(round_of(PIPE, 2 * PIPE).pipe, PIPE / 2);
}

TEST(littles_law_splits_pipe_from_queue_at_any_rate)
{
	for (u32 scale = 1; scale <= 1000 * 1000; scale *= 1000) {
		for (u32 queue = 0; queue < 60; queue++) {
			struct sb_round round;

			start(NULL);
			packet_ns = 10 * scale;
			measure_path();
			for (u32 i = 0; i < 10 * SB_STANDING_ROUNDS; i++)
				round = round_of(PIPE + queue, PIPE + queue);
			assert_int_equal(round.pipe, PIPE);
			assert_int_equal(round.backlog, queue);
			assert_int_equal(round.length, PIPE + queue);
			assert_int_equal(round.delayed,
					 queue > sb_max(PIPE / SB_NOISE, 1));
		}
	}
}

TEST(the_hosts_own_queue_is_no_congestion)
{
	measure_path();
	step.host_queue = PIPE;
	assert_false(round_of(2 * PIPE, 2 * PIPE).delayed);
	assert_true(round_of(3 * PIPE, 3 * PIPE).delayed);
}

TEST(nor_is_a_busy_cpu_or_a_slow_read)
{
	measure_path();
	send(1, MTU);
	assert_false(answer_after(4 * PIPE).delayed);
	step.cpu_saturated = true;
	assert_false(round_of(4 * PIPE, 4 * PIPE).delayed);
}

TEST(a_mark_or_a_loss_counts_for_one_round)
{
	struct sb_round round;

	sense.marked = true;
	sense.lost = true;
	round = round_of(1, PIPE);
	assert_true(round.marked && round.lost);
	round = round_of(1, PIPE);
	assert_false(sb_round_congested(&round));
}

TEST(a_stream_is_content_with_most_of_a_trusted_rate)
{
	measure_path();
	assert_false(round_of(100, 100).content);
	paths.trains = SB_TRAINS_TO_TRUST;
	assert_true(round_of(SB_CONTENT_PERCENT + 1, 100).content);
	assert_false(round_of(SB_CONTENT_PERCENT - 1, 100).content);
}

TEST(a_path_is_far_at_twice_the_shortest)
{
	round_of(1, PIPE);
	sb_sense_new_path(&sense);
	assert_true(round_of(1, 3 * PIPE).far);
	assert_false(round_of(1, 2 * PIPE).far);
}

TEST(a_retransmission_is_not_timed)
{
	round_of(2, PIPE);
	order.next = 0;
	order.unused = 3;
	send(1, 0);
	assert_int_equal(sense.in_flight, 0);
}

#define CASE(name) cmocka_unit_test_setup(name, start)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_train_gives_the_capacity),
		CASE(one_slow_round_shrinks_the_pipe_at_once_only_with_a_mark),
		CASE(littles_law_splits_pipe_from_queue_at_any_rate),
		CASE(the_hosts_own_queue_is_no_congestion),
		CASE(nor_is_a_busy_cpu_or_a_slow_read),
		CASE(a_mark_or_a_loss_counts_for_one_round),
		CASE(a_stream_is_content_with_most_of_a_trusted_rate),
		CASE(a_path_is_far_at_twice_the_shortest),
		CASE(a_retransmission_is_not_timed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
