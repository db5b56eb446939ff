// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The parts of the Shaper that need no device. */
#include <endian.h>

#include "../tools/util.h"
#include "entry/ops.h"
#include "entry/qp_ops.h"
#include "objects/domain.h"
#include "shaper/report.h"
#include "shaper/waiver.h"
#include "shaper/watch.h"
#include "unit.h"

#define UNUSED __attribute__((unused))

static const struct sb_key key = { { 1 } };
static const struct seqbalancedv_qp_policy no_policy;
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
		"617a191bd9be869c371a72feab372338c3341646fe403c3875d3e5cdfb6576c5";
	char hex[2 * crypto_auth_BYTES + 1];
	struct sb_exchange a;

	begin(&a, 17, 18);
	memset(a.own.nonce, 7, SB_NONCE_BYTES);
	a.own.offer = (struct sb_offer){ htobe32(1), htobe32(2), htobe32(3),
					 htobe32(4), htobe64(5) };
	sodium_bin2hex(hex, sizeof(hex), sb_exchange_write(&a, NULL).mac,
		       crypto_auth_BYTES);
	assert_string_equal(hex, known_mac);
	assert_int_equal(sb_exchange_port(&a.own.from, &a.own.to), 27916);
}

TEST(history_counts_what_it_cannot_keep)
{
	const uint64_t requests = 40;
	struct sb_history history;

	assert_true(sb_history_init(&history, 4));
	for (uint64_t id = 1; id <= requests; id++)
		sb_history_add(&history, (struct sb_footprint){
						 .bytes = 1,
						 .signalled = id % 2 == 0 });
	for (uint64_t id = 2; id <= requests; id += 2) {
		assert_int_equal(sb_history_count(&history),
				 MIN(4, requests + 2 - id));
		assert_int_equal(sb_history_passing(&history), 0);
		sb_history_retire(&history);
	}
	assert_true(sb_history_is_empty(&history));
	assert_int_equal(history.bytes, 0);
	assert_int_equal(sb_history_passing(&history), SB_PASS_ALL);
	free(history.ring);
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
	struct sb_context *context = sb_context_adopt(&device, false);

	context->real.data_in_order = always_in_order;
	assert_int_equal(sb_qp_data_in_order(&ibv, IBV_WR_RDMA_WRITE, 0), 1);
	sb_qp_adopt(context, &ibv, &no_policy)->wanted.split = 4;
	assert_int_equal(sb_qp_data_in_order(&ibv, IBV_WR_RDMA_WRITE, 0), 0);
	assert_int_equal(sb_qp_data_in_order(&ibv, IBV_WR_SEND, 0), 1);
	sb_ops_forget(&device);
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
	struct sb_context *context = sb_context_adopt(&device, false);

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
	TAILQ_INIT(&shaper->backlog.requests);
	shaper->send_cq = sb_cq_find(&only_cq);
	shaper->recv_cq = shaper->send_cq;
	assert_true(sb_history_init(&shaper->history, 1));
	sb_history_add(&shaper->history,
		       (struct sb_footprint){ .signalled = true });
	sb_report_add(shaper);
	assert_true(sb_watch_attach(shaper->send_cq, shaper));
	sb_qp_adopt(shaper->context, ibv, &no_policy)->shaper = shaper;
}

static void expect_completion_noticed(struct ibv_qp *ibv)
{
	struct ibv_wc wc;

	next_completion = (struct ibv_wc){ .opcode = IBV_WC_RDMA_WRITE };
	sb_watch_poll(&only_cq, 1, &wc);
	assert_false(sb_history_awaits(&sb_qp_find(ibv)->shaper->history));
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
	sb_ops_forget(&device);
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
	sb_ops_forget(&device);
}

TEST(blame_needs_only_the_cq)
{
	const uint64_t alias = 8;
	struct ibv_wc wc;

	open_device();
	sb_blame_assign(&sb_cq_find(&only_cq)->blames,
			&(struct ibv_wc){ .wr_id = alias },
			&(struct ibv_wc){ .wr_id = 7,
					  .status = IBV_WC_RETRY_EXC_ERR });
	next_completion =
		(struct ibv_wc){ .wr_id = 7, .status = IBV_WC_WR_FLUSH_ERR };
	sb_watch_poll(&only_cq, 1, &wc);
	assert_int_equal(wc.status, IBV_WC_WR_FLUSH_ERR);
	next_completion.wr_id = alias;
	sb_watch_poll(&only_cq, 1, &wc);
	assert_int_equal(wc.wr_id, 7);
	assert_int_equal(wc.status, IBV_WC_RETRY_EXC_ERR);
	sb_ops_forget(&device);
}

static struct ibv_pd only_pd = { .context = &device };
static struct ibv_mr only_mr = { .context = &device,
				 .pd = &only_pd,
				 .rkey = 9 };

static struct ibv_pd *alloc_only_pd(struct ibv_context *context UNUSED)
{
	return &only_pd;
}

static struct ibv_mr *reg_only_mr(struct ibv_pd *pd UNUSED,
				  void *address UNUSED, size_t length UNUSED,
				  uint64_t iova UNUSED,
				  unsigned int access UNUSED)
{
	return &only_mr;
}

static int dereg_only_mr(struct ibv_mr *mr UNUSED)
{
	return 0;
}

/* rxe seldom gives a key out twice, so this takes a make-believe device too. */
TEST(a_key_is_relaxed_only_while_its_region_is)
{
	struct sb_context *context = open_device();
	__be32 keys[SB_LISTED_KEYS];
	struct sb_listing listing = { .keys = keys };
	struct sb_domain *domain;

	context->real.alloc_pd = alloc_only_pd;
	context->real.reg_mr = reg_only_mr;
	context->real.dereg_mr = dereg_only_mr;
	domain = sb_domain_find(sb_domain_alloc(&device));
	sb_domain_add_listing(domain, &listing);
	sb_domain_reg_mr(&only_pd, NULL, 0, 0, IBV_ACCESS_RELAXED_ORDERING);
	assert_true(sb_domain_list(domain, &listing, only_mr.rkey));
	assert_int_equal(be32toh(keys[0]), only_mr.rkey);

	sb_domain_dereg_mr(&only_mr);
	assert_int_equal(keys[0], 0);
	sb_domain_reg_mr(&only_pd, NULL, 0, 0, 0);
	assert_false(sb_domain_list(domain, &listing, only_mr.rkey));
	sb_ops_forget(&device);
}

TEST(an_old_notice_waives_nothing)
{
	struct sb_shaper shaper = {
		.waiver = { .keys = { 9 }, .any_keys = true, .known_until = 5 }
	};
	struct sb_request request = { .wr.wr.rdma.rkey = 9, .number = 4 };

	assert_true(sb_waiver_holds(&shaper, &request));
	request.number++;
	assert_false(sb_waiver_holds(&shaper, &request));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_bit_is_authenticated),
		cmocka_unit_test(only_an_answer_for_this_connection_is_fresh),
		cmocka_unit_test(the_format_stands),
		cmocka_unit_test(history_counts_what_it_cannot_keep),
		cmocka_unit_test(a_key_is_relaxed_only_while_its_region_is),
		cmocka_unit_test(an_old_notice_waives_nothing),
		cmocka_unit_test(split_writes_are_not_said_to_be_in_order),
		cmocka_unit_test(a_new_qp_may_take_a_dying_ones_number),
		cmocka_unit_test(a_qp_that_cannot_be_destroyed_stays_watched),
		cmocka_unit_test(blame_needs_only_the_cq),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
