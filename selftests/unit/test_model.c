// SPDX-License-Identifier: GPL-2.0
/* Seeded schedules against the real core. SCHEDULES=N sets how many. */
#include <stdlib.h>

#include "model_world.h"
#include "unit.h"

#define DEFAULT_SCHEDULES 100000

TEST(no_move_reorders_and_every_hold_ends)
{
	const char *wanted = getenv("SCHEDULES");
	u64 schedules = wanted ? strtoull(wanted, NULL, 10) : DEFAULT_SCHEDULES;
	struct coverage coverage = { 0 };
	u64 seed;
	int type;

	for (seed = 1; seed <= schedules; seed++) {
		const char *broken = world_run(seed, &coverage);

		if (broken)
			fail_msg("schedule %llu: %s", seed, broken);
	}

	/* A model that never got as far as a move would pass too. */
	for (type = 0; type <= SEQBALANCE_EVENT_TYPE_MOVE_ABORTED; type++) {
		assert_true(coverage.events[0][type] > schedules / 1000);
		/* Only a fence shows that responses have drained. */
		assert_true(type == SEQBALANCE_EVENT_TYPE_MOVED_IDLE ||
			    coverage.events[1][type] > schedules / 1000);
	}
	assert_true(coverage.choices[0][SEQBALANCE_EVENT_TYPE_MOVED_IDLE] >
		    schedules / 1000);
	assert_true(coverage.choices[0][SEQBALANCE_EVENT_TYPE_MOVED_DRAINED] >
		    schedules / 1000);
	assert_true(coverage.choices[1][SEQBALANCE_EVENT_TYPE_MOVED_DRAINED] >
		    schedules / 1000);
	assert_true(coverage.waits_for_race > schedules / 1000);
	assert_true(coverage.discards > schedules / 100);
	assert_true(coverage.copies > schedules / 100);
	assert_true(coverage.early_verdicts > schedules / 1000);
	assert_true(coverage.stragglers > schedules / 1000);
	assert_true(coverage.expired_holds > schedules / 100);
	assert_true(coverage.retransmissions > schedules / 10);
	assert_true(coverage.resets > schedules / 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_move_reorders_and_every_hold_ends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
