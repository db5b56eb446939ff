// SPDX-License-Identifier: GPL-2.0
/* What counts as progress, and as a retransmission, when READ data is lost. */
#include "requests.h"
#include "unit.h"

#define PORT 50000
#define READ_PSNS 4

static struct sb_config config = { .mode = SEQBALANCE_MODE_BALANCE };
static struct sb_paths paths;
static struct sb_requests stream;
static struct sb_step step = { .now = SB_MS,
			       .config = &config,
			       .paths = &paths };

/* Sends two requests, and then both again. The second is a READ. */
static void retransmit(u32 first_read_bytes)
{
	sb_requests_init(&stream, PORT);
	stream.gate.order.mtu = 1024;
	for (u32 i = 0; i < 4; i++) {
		struct sb_request request = {
			.psn = i % 2 * READ_PSNS,
			.bytes = 40,
			.read_bytes =
				i % 2 ? READ_PSNS * 1024 : first_read_bytes,
			.asks = true,
		};

		sb_requests_offer(&stream, &request, 0, &step);
		assert_true(sb_requests_admit(&stream, &request, &step));
	}
}

TEST(nothing_gets_past_a_read_that_has_had_no_data)
{
	for (int answer = SB_ANSWER_ACK; answer <= SB_ANSWER_READ_LAST;
	     answer++) {
		retransmit(READ_PSNS * 1024);
		sb_requests_answer(&stream, answer, READ_PSNS, PORT, &step);
		assert_int_equal(stream.gate.order.acked, 0);
		assert_true(stream.recovery.recovering);
	}
}

TEST(read_data_acknowledges_an_earlier_write)
{
	retransmit(0);
	sb_requests_answer(&stream, SB_ANSWER_READ_FIRST, READ_PSNS, PORT,
			   &step);
	assert_int_equal(stream.gate.order.acked, READ_PSNS + 1);
}

/* Does another READ, `ahead` PSNs on, free one that waits for a drain? */
static bool frees_held_read(u16 known_mtu, int ahead, u32 bytes)
{
	struct sb_request first = { .psn = SB_BTH_NUMBER_MASK - 2,
				    .bytes = 40,
				    .asks = true };
	struct sb_request read = { .psn = sb_psn_add(first.psn, 1),
				   .bytes = 40,
				   .read_bytes = READ_PSNS * 1024,
				   .asks = true };
	struct sb_request later = { .psn = sb_psn_add(read.psn, ahead),
				    .read_bytes = bytes,
				    .bytes = 40,
				    .asks = true };

	sb_requests_init(&stream, PORT);
	stream.gate.order.mtu = known_mtu;
	sb_requests_offer(&stream, &first, 0, &step);
	assert_true(sb_requests_admit(&stream, &first, &step));
	sb_requests_order_move(&stream, PORT + 1, false, &step);
	sb_requests_offer(&stream, &read, 0, &step);
	assert_false(sb_requests_admit(&stream, &read, &step));

	step.outcomes = 0;
	sb_requests_offer(&stream, &later, 1, &step);
	return sb_requests_admit(&stream, &read, &step);
}

TEST(a_retry_from_within_a_held_read_ends_the_hold)
{
	for (int ahead = 0; ahead < READ_PSNS; ahead++) {
		u32 rest = (READ_PSNS - ahead) * 1024;

		assert_true(frees_held_read(1024, ahead, rest));
		assert_true(frees_held_read(0, ahead, rest));
	}
}

/* At an MTU of 4096 this is the next READ, and rxe will send nothing again. */
TEST(what_only_looks_like_one_discards_nothing)
{
	assert_true(frees_held_read(0, 1, (READ_PSNS - 1) * 1024));
	assert_false(step.outcomes & SB_DISCARD_HELD);
}

TEST(the_next_read_does_not)
{
	for (u32 bytes = READ_PSNS * 1024 - 1; bytes <= READ_PSNS * 1024 + 1;
	     bytes++) {
		assert_false(frees_held_read(1024, READ_PSNS, bytes));
		assert_false(frees_held_read(0, READ_PSNS, bytes));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nothing_gets_past_a_read_that_has_had_no_data),
		cmocka_unit_test(read_data_acknowledges_an_earlier_write),
		cmocka_unit_test(a_retry_from_within_a_held_read_ends_the_hold),
		cmocka_unit_test(what_only_looks_like_one_discards_nothing),
		cmocka_unit_test(the_next_read_does_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
