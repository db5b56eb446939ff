// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The parts of the Shaper that need no device. */
#include <endian.h>

#include "../tools/util.h"
#include "qp.h"
#include "shaper/cq.h"
#include "shaper/exchange.h"
#include "shaper/history.h"
#include "shaper/report.h"
#include "shaper/search.h"
#include "shaper/trials.h"
#include "unit.h"

#define UNUSED __attribute__((unused))

#define PATHS 4
#define SEEDS 200
#define EPOCH (30 * MILLISECOND)

static const struct sb_key key = { { 1 } };
static struct ibv_context device;

static void begin(struct sb_exchange *exchange, uint32_t own_qpn,
		  uint32_t peer_qpn)
{
	sb_exchange_begin(exchange, &key,
			  &(struct sb_end){ { 1 }, htobe32(own_qpn) },
			  &(struct sb_end){ { 1 }, htobe32(peer_qpn) });
	exchange->own.lane_count = 4;
}

static enum sb_verdict tell(struct sb_exchange *listener,
			    struct sb_message message)
{
	struct sb_message heard;

	return sb_exchange_read(listener, &message, sizeof(message), &heard);
}

TEST(every_bit_is_authenticated)
{
	struct sb_exchange a, b;
	struct sb_message answer;

	begin(&a, 1, 2);
	begin(&b, 2, 1);
	for (size_t bit = 0; bit < 8 * sizeof(answer); bit++) {
		answer = sb_exchange_write(&b, &a.own);
		((uint8_t *)&answer)[bit / 8] ^= 1 << bit % 8;
		assert_in_range(tell(&a, answer), SB_VERDICT_IGNORE,
				SB_VERDICT_WRONG_KEY);
	}
	assert_int_equal(tell(&a, sb_exchange_write(&b, &a.own)),
			 SB_VERDICT_FRESH);
}

TEST(only_an_answer_for_this_connection_is_fresh)
{
	struct sb_exchange earlier, a, b, other_qp, restarted;

	begin(&earlier, 1, 2);
	begin(&a, 1, 2);
	begin(&b, 2, 1);
	begin(&other_qp, 3, 1);
	begin(&restarted, 2, 1);
	assert_int_equal(tell(&a, sb_exchange_write(&b, &earlier.own)),
			 SB_VERDICT_UNPROVEN);
	assert_int_equal(tell(&a, sb_exchange_write(&a, &a.own)),
			 SB_VERDICT_IGNORE);
	assert_int_equal(tell(&a, sb_exchange_write(&other_qp, &a.own)),
			 SB_VERDICT_IGNORE);
	assert_false(a.proven);
	assert_int_equal(tell(&a, sb_exchange_write(&b, &a.own)),
			 SB_VERDICT_FRESH);
	assert_int_equal(tell(&a, sb_exchange_write(&restarted, &a.own)),
			 SB_VERDICT_IGNORE);
}

/* Peers of every release must agree on these. */
TEST(the_format_stands)
{
	static const char known_mac[] =
		"5ca332b88f03b8a435138576cfa29e67d8a45c55461e0a8d33e28ceb37d18ead";
	char hex[2 * crypto_auth_BYTES + 1];
	struct sb_exchange a;

	begin(&a, 17, 18);
	memset(a.own.nonce, 7, SB_NONCE_BYTES);
	a.own.lanes[1] =
		(struct sb_lane_offer){ htobe32(1), htobe32(2), htobe32(3) };
	sodium_bin2hex(hex, sizeof(hex), sb_exchange_write(&a, NULL).mac,
		       crypto_auth_BYTES);
	assert_string_equal(hex, known_mac);
	assert_int_equal(sb_exchange_port(&a.own.from, &a.own.to), 27916);
}

TEST(history_counts_what_it_cannot_keep)
{
	const uint64_t requests = 40;
	const struct sb_footprint *done;
	struct sb_history history;
	unsigned int known = 0;

	assert_true(sb_history_init(&history, 4, false));
	for (uint64_t id = 1; id <= requests; id++)
		sb_history_add(&history, (struct sb_footprint){
						 .wr_id = id,
						 .signalled = id % 2 == 0 });
	for (uint64_t id = 2; id <= requests; id += 2) {
		assert_int_equal(sb_history_count(&history),
				 MIN(4, requests + 2 - id));
		done = sb_history_retire(&history);
		assert_true(!done || done->wr_id == id);
		known += !!done;
	}
	assert_int_equal(known, 5);
	assert_null(sb_history_retire(&history));
	free(history.ring);
}

/* Lanes share their path's capacity evenly, give or take 3%. */
static uint64_t rate_lanes(const uint64_t *capacity, const int *path,
			   uint64_t *rates, uint64_t *random)
{
	uint64_t total = 0;

	for (int lane = 0; lane < PATHS; lane++) {
		int sharers = 1;

		for (int other = 0; other < PATHS; other++)
			sharers += other != lane && path[other] == path[lane];
		total += capacity[path[lane]] / sharers;
		rates[lane] = capacity[path[lane]] / sharers *
			      (97 + random_next(random) % 7) / 100;
	}
	return total;
}

/* The share of the capacity, in percent, that lanes use over ten seconds. */
static uint64_t percent_used(const uint64_t *capacity)
{
	uint64_t used = 0, offered = 0, rates[PATHS];

	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		int path[PATHS] = {}, old_path = 0;
		uint64_t random = seed;
		struct sb_search search;

		sb_search_start(&search);
		for (uint64_t now = 0; now < 10 * SECOND; now += EPOCH) {
			used += rate_lanes(capacity, path, rates, &random);
			offered += capacity[0] + capacity[1] + capacity[2] +
				   capacity[3];
			switch (sb_search_step(&search, rates, PATHS, now)) {
			case SB_ADVICE_NEW_LABEL:
				old_path = path[search.lane];
				path[search.lane] =
					random_next(&random) % PATHS;
				break;
			case SB_ADVICE_OLD_LABEL:
				path[search.lane] = old_path;
				break;
			case SB_ADVICE_NONE:
				break;
			}
		}
	}
	return 100 * used / offered;
}

/* They start on one path. Labels drawn once would give 68%. */
TEST(lanes_find_paths_of_their_own)
{
	assert_in_range(percent_used((uint64_t[]){ 1200, 1200, 1200, 1200 }),
			96, 100);
	assert_in_range(percent_used((uint64_t[]){ 300, 1200, 1200, 1200 }), 94,
			100);
}

TEST(a_search_that_cannot_help_dies_down)
{
	const uint64_t rates[PATHS] = { 300, 300, 300, 300 };
	struct sb_search search;
	int trials = 0;

	sb_search_start(&search);
	for (uint64_t now = 0; now < 60 * SECOND; now += EPOCH)
		trials += sb_search_step(&search, rates, PATHS, now) !=
			  SB_ADVICE_NONE;
	assert_in_range(trials, 3, 12);
}

/* Labels that a lane on trial draws beside one that keeps 8 ms in a queue. */
static unsigned int redraws(uint64_t path_ms, uint64_t probe_ms)
{
	struct sb_shaper shaper = { .lanes.count = 2 };
	struct sb_lane *busy = &shaper.lanes.out[0], *tried = busy + 1;
	unsigned int count = 0;

	busy->state = SB_LANE_LIVE;
	busy->chunk_count = 1;
	sb_pace_start(&busy->pace, path_ms * MILLISECOND, 1000 * KIB);
	sb_pace_sent(&busy->pace, (path_ms + 8) * KIB, 0);
	tried->draws_left = 11;
	while (sb_trials_draw_again(&shaper, tried, probe_ms * MILLISECOND))
		count++;
	assert_int_equal(shaper.stats.lanes[1].new_labels, count);
	return count;
}

TEST(a_queue_draws_another_label)
{
	assert_int_equal(redraws(0, 1), 0);
	assert_int_equal(redraws(0, 6), 5);
	assert_int_equal(redraws(0, 8), 11);
	assert_int_equal(redraws(50, 51), 0);
	assert_int_equal(redraws(50, 58), 11);
}

TEST(a_lost_probe_ends_the_trial_on_the_old_label)
{
	struct sb_shaper shaper = { .lanes = { .count = 2,
					       .search.trying = true } };
	struct sb_lane *lane = shaper.lanes.out;

	*lane = (struct sb_lane){ .label = 1, .old_label = 2, .draws_left = 9 };
	sb_trials_replace_dead(&shaper, lane);
	assert_int_equal(lane->label, 2);
	assert_false(sb_trials_draw_again(&shaper, lane, SECOND));
	assert_false(shaper.lanes.search.trying);
}

TEST(a_lane_that_was_given_up_on_is_tried_again)
{
	struct sb_shaper shaper = { .lanes.count = 2 };
	struct sb_lane *live = shaper.lanes.out, *unused = live + 1;

	sb_search_start(&shaper.lanes.search);
	live->state = SB_LANE_LIVE;
	live->pace.epoch = (struct sb_sample){ 1000 * KIB, SECOND };
	sb_trials_step(&shaper, SECOND);
	assert_int_equal(unused->state, SB_LANE_DETACHED);
}

TEST(a_late_probe_opens_no_large_window)
{
	struct sb_pace pace = {};

	sb_pace_start(&pace, 100 * MILLISECOND, 0);
	sb_pace_sent(&pace, 64 * KIB, 0);
	assert_false(sb_pace_has_room(&pace, 0));
	/* The path really is that long. */
	sb_pace_done(&pace, 64 * KIB, 0, 100 * MILLISECOND);
	sb_pace_sent(&pace, 128 * KIB, 100 * MILLISECOND);
	assert_true(sb_pace_has_room(&pace, 0));
}

static int always_in_order(struct ibv_qp *qp UNUSED,
			   enum ibv_wr_opcode op UNUSED, uint32_t flags UNUSED)
{
	return 1;
}

/* rxe never promises order, so this takes a make-believe device. */
TEST(split_writes_are_not_said_to_be_in_order)
{
	struct ibv_qp ibv = { .context = &device, .qp_type = IBV_QPT_RC };
	struct sb_context *context = sb_context_adopt(&device);

	context->real.data_in_order = always_in_order;
	assert_int_equal(sb_qp_data_in_order(&ibv, IBV_WR_RDMA_WRITE, 0), 1);
	sb_qp_adopt(context, &ibv)->wanted.split = 4;
	assert_int_equal(sb_qp_data_in_order(&ibv, IBV_WR_RDMA_WRITE, 0), 0);
	assert_int_equal(sb_qp_data_in_order(&ibv, IBV_WR_SEND, 0), 1);
	sb_context_forget(&device);
}

/* A make-believe device that has one CQ, and gives each new QP the same number. */
static struct ibv_cq only_cq = { .context = &device };
static struct ibv_qp old_qp, new_qp;
static struct ibv_wc next_completion;

static struct ibv_cq *create_only_cq(struct ibv_context *context UNUSED,
				     int entries UNUSED,
				     struct ibv_comp_channel *channel UNUSED,
				     int vector UNUSED)
{
	return &only_cq;
}

static int poll_only_cq(struct ibv_cq *cq UNUSED, int count UNUSED,
			struct ibv_wc *wc)
{
	*wc = next_completion;
	return 1;
}

static struct sb_context *open_device(void)
{
	struct sb_context *context = sb_context_adopt(&device);

	context->real.create_cq = create_only_cq;
	context->real.poll_cq = poll_only_cq;
	sb_cq_create(&device, 1, NULL, 0);
	return context;
}

/* It has one completion to come. */
static void create_split_qp(struct ibv_qp *ibv)
{
	struct sb_shaper *shaper = xcalloc(1, sizeof(*shaper));

	*ibv = (struct ibv_qp){ .context = &device, .qp_type = IBV_QPT_RC };
	shaper->context = sb_context_of(&device);
	shaper->ibv = ibv;
	shaper->send_cq = sb_cq_find(&only_cq);
	shaper->recv_cq = shaper->send_cq;
	assert_true(sb_history_init(&shaper->history, 1, true));
	sb_history_add(&shaper->history,
		       (struct sb_footprint){ .signalled = true });
	sb_report_add(shaper);
	assert_true(sb_cq_attach(shaper->send_cq, shaper));
	sb_qp_adopt(shaper->context, ibv)->shaper = shaper;
}

static void expect_completion_noticed(struct ibv_qp *ibv)
{
	struct ibv_wc wc;

	next_completion = (struct ibv_wc){ .opcode = IBV_WC_RDMA_WRITE };
	sb_cq_poll(&only_cq, 1, &wc);
	assert_int_equal(sb_qp_find(ibv)->shaper->history.signalled, 0);
}

/* As another thread may, as soon as the number is free. */
static int destroy_and_create(struct ibv_qp *ibv UNUSED)
{
	create_split_qp(&new_qp);
	return 0;
}

TEST(a_new_qp_may_take_a_dying_ones_number)
{
	open_device()->real.destroy_qp = destroy_and_create;
	create_split_qp(&old_qp);
	assert_int_equal(sb_qp_destroy(&old_qp), 0);
	expect_completion_noticed(&new_qp);
	sb_context_forget(&device);
}

static int refuse_to_destroy(struct ibv_qp *ibv UNUSED)
{
	return EBUSY;
}

TEST(a_qp_that_cannot_be_destroyed_stays_watched)
{
	open_device()->real.destroy_qp = refuse_to_destroy;
	create_split_qp(&old_qp);
	assert_int_equal(sb_qp_destroy(&old_qp), EBUSY);
	expect_completion_noticed(&old_qp);
	sb_context_forget(&device);
}

TEST(blame_needs_only_the_cq)
{
	uint64_t alias = 7;
	struct ibv_wc wc;

	open_device();
	sb_blame_assign(sb_cq_blames(sb_cq_find(&only_cq)), &alias,
			IBV_WC_RETRY_EXC_ERR);
	next_completion =
		(struct ibv_wc){ .wr_id = 7, .status = IBV_WC_WR_FLUSH_ERR };
	sb_cq_poll(&only_cq, 1, &wc);
	assert_int_equal(wc.status, IBV_WC_WR_FLUSH_ERR);
	next_completion.wr_id = alias;
	sb_cq_poll(&only_cq, 1, &wc);
	assert_int_equal(wc.wr_id, 7);
	assert_int_equal(wc.status, IBV_WC_RETRY_EXC_ERR);
	sb_context_forget(&device);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_bit_is_authenticated),
		cmocka_unit_test(only_an_answer_for_this_connection_is_fresh),
		cmocka_unit_test(the_format_stands),
		cmocka_unit_test(history_counts_what_it_cannot_keep),
		cmocka_unit_test(lanes_find_paths_of_their_own),
		cmocka_unit_test(a_search_that_cannot_help_dies_down),
		cmocka_unit_test(a_queue_draws_another_label),
		cmocka_unit_test(a_lost_probe_ends_the_trial_on_the_old_label),
		cmocka_unit_test(a_lane_that_was_given_up_on_is_tried_again),
		cmocka_unit_test(a_late_probe_opens_no_large_window),
		cmocka_unit_test(split_writes_are_not_said_to_be_in_order),
		cmocka_unit_test(a_new_qp_may_take_a_dying_ones_number),
		cmocka_unit_test(a_qp_that_cannot_be_destroyed_stays_watched),
		cmocka_unit_test(blame_needs_only_the_cq),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
