// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A policy, as read from the environment. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "knobs.h"
#include "unit.h"

static struct seqbalancedv_qp_policy policy;
static struct cause cause;
static bool report;

static int unset_all(void **state __attribute__((unused)))
{
	for (const struct knob *knob = knobs; knob->flag; knob++)
		unsetenv(knob->variable);
	return unsetenv(REPORT_VARIABLE);
}

__attribute__((format(printf, 1, 2))) static void hear(const char *format, ...)
{
	va_list values;

	va_start(values, format);
	vsnprintf(cause.text, sizeof(cause.text), format, values);
	va_end(values);
}

static bool takes(const char *variable, const char *value)
{
	setenv(variable, value, 1);
	return knobs_from_environment(&policy, &report, hear);
}

TEST(every_variable_is_read)
{
	const struct seqbalancedv_qp_policy wanted = {
		.comp_mask = 2 * SEQBALANCEDV_POLICY_SPLIT_MIN_BYTES - 1,
		.mode = SEQBALANCEDV_MODE_OBSERVE,
		.pin = 65535,
		.port_min = 1024,
		.port_max = 2000,
		.eagerness = SEQBALANCEDV_EAGERNESS_LOW,
		.rate_cap_mbit = 1000000,
		.dscp = 63,
		.qp_class = SEQBALANCEDV_CLASS_BULK,
		.split = 16,
		.split_min_bytes = 2 << 20,
	};

	assert_true(takes("SEQBALANCE_MODE", "observe"));
	assert_true(takes("SEQBALANCE_PIN", "65535"));
	assert_true(takes("SEQBALANCE_PORT_RANGE", "1024-2000"));
	assert_true(takes("SEQBALANCE_EAGERNESS", "low"));
	assert_true(takes("SEQBALANCE_RATE_CAP_MBIT", "1000000"));
	assert_true(takes("SEQBALANCE_DSCP", " 63\r\n"));
	assert_true(takes("SEQBALANCE_CLASS", "bulk"));
	assert_true(takes("SEQBALANCE_SPLIT", "16"));
	assert_true(takes("SEQBALANCE_SPLIT_MIN_BYTES", "2m"));
	assert_true(takes("SEQBALANCE_REPORT", "on"));
	assert_memory_equal(&policy, &wanted, sizeof(wanted));
	assert_true(report);
}

TEST(blank_and_switched_off_count_as_unset)
{
	assert_true(takes("SEQBALANCE_MODE", ""));
	assert_true(takes("SEQBALANCE_DSCP", " \r"));
	assert_true(takes("SEQBALANCE_PIN", "0"));
	assert_true(takes("SEQBALANCE_SPLIT", "0"));
	assert_int_equal(policy.comp_mask, 0);
	assert_true(takes("SEQBALANCE_DSCP", "0"));
	assert_int_equal(policy.comp_mask, SEQBALANCEDV_POLICY_DSCP);
}

static void assert_refused(const char *variable, const char *value,
			   const char *range)
{
	assert_false(takes(variable, value));
	if (!strstr(cause.text, variable) || !strstr(cause.text, range))
		fail_msg("expected '%s', got '%s'", range, cause.text);
	unsetenv(variable);
}

TEST(a_refusal_names_the_range)
{
	assert_refused("SEQBALANCE_MODE", "2", "off, observe or balance");
	assert_refused("SEQBALANCE_PIN", "1023", "1024 to 65535");
	assert_refused("SEQBALANCE_PIN", "4295017296", "1024 to 65535");
	assert_refused("SEQBALANCE_PORT_RANGE", "50000", "LOW-HIGH");
	assert_refused("SEQBALANCE_PORT_RANGE", "50001-50000", "in order");
	assert_refused("SEQBALANCE_PORT_RANGE", "50000-65536", "65535");
	assert_refused("SEQBALANCE_EAGERNESS", "hi", "normal or high");
	assert_refused("SEQBALANCE_RATE_CAP_MBIT", "1K", "0 to 1000000");
	assert_refused("SEQBALANCE_DSCP", "-1", "0 to 63");
	assert_refused("SEQBALANCE_CLASS", "bulk auto", "latency or bulk");
	assert_refused("SEQBALANCE_SPLIT", "1", "2 to 16");
	assert_refused("SEQBALANCE_SPLIT_MIN_BYTES", "3K", "from 4096");
	assert_refused("SEQBALANCE_SPLIT_MIN_BYTES", "4097M", "from 4096");
	assert_refused("SEQBALANCE_REPORT", "2", "off or on");
	assert_refused("SEQBALANCE_DSCP", "106",
		       "traffic class 106 is DSCP 26");
	assert_refused("SEQBALANCE_RATE_CAP_MBIT", "100MB/s", "whole Mbit/s");
	assert_refused("SEQBALANCE_RATE_CAP_MBIT", "1.5", "whole Mbit/s");
	assert_refused("SEQBALANCE_RATE_CAP_MBIT", "17179869183T", "1000000");
	assert_refused("SEQBALANCE_SPLIT_MIN_BYTES", "1Mbit", "bytes");
}

TEST(values_are_taken_as_people_type_them)
{
	static const struct {
		const char *variable, *word;
		uint32_t *field, value;
	} cases[] = {
#define CASE(name, word, field, value) \
	{ "SEQBALANCE_" name, word, &policy.field, value }
		CASE("SPLIT_MIN_BYTES", "1MiB", split_min_bytes, 1 << 20),
		CASE("SPLIT_MIN_BYTES", "1mb", split_min_bytes, 1000000),
		CASE("SPLIT_MIN_BYTES", "0.5 G", split_min_bytes, 1 << 29),
		CASE("RATE_CAP_MBIT", "10G", rate_cap_mbit, 10000),
		CASE("RATE_CAP_MBIT", "10gbit", rate_cap_mbit, 10000),
		CASE("RATE_CAP_MBIT", "2.5 Gb/s", rate_cap_mbit, 2500),
		CASE("RATE_CAP_MBIT", "100Mbit/s", rate_cap_mbit, 100),
		CASE("RATE_CAP_MBIT", "2000KBPS", rate_cap_mbit, 2),
		CASE("RATE_CAP_MBIT", "OFF", rate_cap_mbit, 0),
		CASE("PROCESS_CAP_MBIT", "1T", process_cap_mbit, 1000000),
		CASE("PIN", "none", pin, 0),
		CASE("DSCP", "0x1A", dscp, 26),
		CASE("DSCP", "046", dscp, 46),
		CASE("RELAXED_ORDERING", "Yes", relaxed_ordering, 1),
		CASE("RELAXED_ORDERING", "true", relaxed_ordering, 1),
		CASE("RELAXED_ORDERING", "0", relaxed_ordering, 0),
		CASE("CLASS", "BULK", qp_class, SEQBALANCEDV_CLASS_BULK),
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		if (!takes(cases[i].variable, cases[i].word) ||
		    *cases[i].field != cases[i].value)
			fail_msg("'%s' gives %u", cases[i].word,
				 *cases[i].field);
}

TEST(a_slip_spares_the_others)
{
	assert_true(takes("SEQBALANCE_SPLIT", "4"));
	assert_true(takes("SEQBALANCE_SPILT", "8"));
	assert_non_null(strstr(cause.text, "SEQBALANCE_SPILT is no variable"));
	unsetenv("SEQBALANCE_SPILT");
	assert_false(takes("SEQBALANCE_PIN", "80"));
	assert_int_equal(policy.comp_mask, SEQBALANCEDV_POLICY_SPLIT);
	assert_int_equal(policy.split, 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(every_variable_is_read, unset_all),
		cmocka_unit_test_setup(values_are_taken_as_people_type_them,
				       unset_all),
		cmocka_unit_test_setup(blank_and_switched_off_count_as_unset,
				       unset_all),
		cmocka_unit_test_setup(a_refusal_names_the_range, unset_all),
		cmocka_unit_test_setup(a_slip_spares_the_others, unset_all),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
