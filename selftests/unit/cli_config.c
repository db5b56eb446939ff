// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The configuration file's parser. */
#include <string.h>

#include "config_file.h"
#include "unit.h"

static struct config config;
static char errors[4096];

static void record_error(unsigned int line, const char *cause,
			 void *arg __attribute__((unused)))
{
	size_t len = strlen(errors);

	snprintf(errors + len, sizeof(errors) - len, "%u: %s\n", line, cause);
}

/* From a copy with no NUL after it, so that ASan sees a read too far. */
static unsigned int parse_bytes(const char *text, size_t size)
{
	char *copy = must(malloc(size ?: 1));
	unsigned int count;

	memcpy(copy, text, size);
	*errors = '\0';
	count = config_parse(copy, size, &config, record_error, NULL);
	free(copy);
	return count;
}

static unsigned int parse(const char *text)
{
	return parse_bytes(text, strlen(text));
}

static void assert_error(const char *wanted)
{
	if (!strstr(errors, wanted))
		fail_msg("expected '%s', got '%s'", wanted, errors);
}

static void assert_setting(const struct settings *settings, int attr,
			   uint32_t value)
{
	assert_true(settings->given[attr]);
	assert_int_equal(settings->value[attr], value);
}

static const char example[] =
	"set mode observe\n"
	"dev r0 mode balance\n"
	"dev r0/1 cnp_dscp 46\n"
	"rule dst 10.1.0.0/16 exclude\n"
	"rule dev r0 dscp 26 dst fd00::1 port_range 50000-50999\n";

TEST(every_statement_is_read)
{
	const struct override *rules = config.rules;

	assert_int_equal(parse(example), 0);
	assert_setting(&config.settings, SEQBALANCE_A_SETTINGS_MODE,
		       SEQBALANCE_MODE_OBSERVE);
	assert_false(config.settings.given[SEQBALANCE_A_SETTINGS_SEED]);

	assert_int_equal(config.device_count, 1);
	assert_string_equal(config.devices[0].dev_name, "r0");
	assert_setting(&config.devices[0].settings,
		       SEQBALANCE_A_SETTINGS_CNP_DSCP, 46);

	assert_int_equal(config.rule_count, 2);
	assert_true(prefix_contains(&rules[0].dst, "10.1.255.1"));
	assert_false(prefix_contains(&rules[0].dst, "10.0.255.1"));
	assert_setting(&rules[0].settings, SEQBALANCE_A_SETTINGS_MODE,
		       SEQBALANCE_MODE_OFF);
	assert_int_equal(rules[1].dscp, 26);
	assert_int_equal(rules[1].dst.len, 128);
	assert_setting(&rules[1].settings, SEQBALANCE_A_SETTINGS_PORT_MIN,
		       50000);
	assert_setting(&rules[1].settings, SEQBALANCE_A_SETTINGS_PORT_MAX,
		       50999);
}

TEST(spellings_mean_the_same)
{
	static const char *const spellings[] = {
		"set cnp_dscp 46",
		"\xef\xbb\xbfset cnp_dscp 46\r\n",
		"# old Mac\rset cnp_dscp 46\r",
		"\n\n\tSET\tCNP-DSCP\t46  # why\n",
		"cnp_dscp = 46\n",
		"cnp_dscp=\"46\"\n",
		"set cnp_dscp=0x2E\n",
		"set cnp_dscp 046\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		assert_int_equal(parse(spellings[i]), 0);
		assert_setting(&config.settings, SEQBALANCE_A_SETTINGS_CNP_DSCP,
			       46);
	}
}

TEST(devices_take_ports_and_lists)
{
	assert_int_equal(parse("dev r0:1,r1/1 seed 1\n"
			       "dev r1 mode off\n"
			       "rule dev r0:1,a:b dscp 3 exclude\n"),
			 0);
	assert_int_equal(config.device_count, 2);
	assert_int_equal(config.rule_count, 2);
	assert_string_equal(config.devices[0].dev_name, "r0");
	assert_string_equal(config.devices[1].dev_name, "r1");
	assert_string_equal(config.rules[0].dev_name, "r0");
	assert_string_equal(config.rules[1].dev_name, "a:b");
	for (size_t i = 0; i < 2; i++) {
		assert_setting(&config.devices[i].settings,
			       SEQBALANCE_A_SETTINGS_SEED, 1);
		assert_setting(&config.rules[i].settings,
			       SEQBALANCE_A_SETTINGS_MODE, SEQBALANCE_MODE_OFF);
		assert_int_equal(config.rules[i].dscp, 3);
	}
}

TEST(errors_name_their_cause)
{
	static const char *const cases[][2] = {
		{ "sett mode off", "unknown word 'sett'" },
		{ "set", "expected a setting" },
		{ "set speed 1", "unknown setting 'speed'" },
		{ "set mode", "mode needs a value" },
		{ "set mode fast", "off, observe or balance, not 'fast'" },
		{ "set mode off\nset mode off", "2: mode is set twice" },
		{ "set cnp_dscp 64", "from 0 to 63" },
		{ "set cnp_dscp -1", "not '-1'" },
		{ "set cnp_interval_us 1,000", "not '1,000'" },
		{ "set seed 4294967296", "not '4294967296'" },
		{ "set seed 0x", "not '0x'" },
		{ "set port_range 50000", "LOW-HIGH" },
		{ "set port_range 1023-2000", "from 1024 to 65535" },
		{ "set port_range 3000-2000", "in order" },
		{ "dev", "needs the name" },
		{ "dev r0", "expected a setting" },
		{ "dev r0/2 mode off", "only port 1" },
		{ "dev r0:2 mode off", "only port 1" },
		{ "dev r0, r1 mode off", "commas and no spaces" },
		{ "rule dev r0, r1 exclude", "commas and no spaces" },
		{ "rule dev r0,,r1 exclude", "commas and no spaces" },
		{ "rule dev r0 dev r1 exclude", "dev is given twice" },
		{ "dev r0,r1 seed 1\ndev r1 seed 2", "2: seed is set twice" },
		{ "rule exclude", "needs dev, dst or dscp" },
		{ "rule dscp 1", "needs exclude or a setting" },
		{ "rule dscp 1 dscp 2 exclude", "dscp is given twice" },
		{ "rule dscp 1 mode balance exclude", "mode is set twice" },
		{ "rule exclude dst", "dst needs a value" },
		{ "rule src 10.0.0.1 exclude", "unknown word 'src'" },
		{ "rule dst 10.1 exclude", "not an IPv4 or IPv6 address" },
		{ "rule dst 10.0.0.0/33 exclude", "from 0 to 32" },
		{ "rule dst 10.1.2.3/16 exclude", "did you mean 10.1.0.0/16?" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(parse(cases[i][0]), 1);
		assert_error(cases[i][1]);
	}
}

TEST(every_bad_line_is_reported)
{
	assert_int_equal(parse("one\r\n\r\nset mode off\r\nfour\n#\nsix"), 3);
	assert_error("1: unknown word 'one'");
	assert_error("4: unknown word 'four'");
	assert_error("6: unknown word 'six'");
}

static unsigned int parse_numbered(const char *before, const char *after,
				   unsigned int count)
{
	static char text[CONFIG_MAX_BYTES];
	size_t size = 0;

	for (unsigned int i = 0; i < count; i++)
		size += sprintf(text + size, "%s%u%s\n", before, i, after);
	return parse_bytes(text, size);
}

TEST(devices_and_rules_are_limited)
{
	assert_int_equal(parse_numbered("dev r", " mode off", 256), 0);
	assert_int_equal(parse_numbered("dev r", " mode off", 257), 1);
	assert_error("257: more than 256 devices");
	assert_int_equal(parse_numbered("rule dev r", " exclude", 1024), 0);
	assert_int_equal(parse_numbered("rule dev r", " exclude", 1025), 1);
	assert_error("1025: more than 1024 rules");
}

TEST(sizes_are_limited)
{
	static char text[CONFIG_MAX_BYTES + 1];

	memset(text, '#', sizeof(text));
	assert_int_equal(parse_bytes(text, CONFIG_MAX_BYTES), 0);
	assert_int_equal(parse_bytes(text, CONFIG_MAX_BYTES + 1), 1);
	assert_error("0: the file is larger");

	for (size_t i = 0; i <= CONFIG_MAX_LINE_BYTES; i++)
		text[i] = i % 2 ? ' ' : 'x';
	assert_int_equal(parse_bytes(text, CONFIG_MAX_LINE_BYTES), 1);
	assert_error("unknown word 'x'");
	assert_int_equal(parse_bytes(text, CONFIG_MAX_LINE_BYTES + 1), 1);
	assert_error("1: the line is longer");

	assert_int_equal(parse_bytes("\xff\xfes\0e\0t\0", 8), 1);
	assert_error("UTF-16");
}

TEST(damage_is_survived)
{
	static const char bytes[] = "\n #=/-\"9\xff";
	char text[sizeof(example)];

	for (size_t at = 0; at < strlen(example); at++) {
		parse_bytes(example, at);
		for (size_t i = 0; i < sizeof(bytes); i++) {
			memcpy(text, example, sizeof(text));
			text[at] = bytes[i];
			parse_bytes(text, strlen(example));
		}
	}
}

TEST(the_shipped_file_changes_nothing)
{
	static const struct config empty;
	FILE *file = fopen("etc/seqbalance.conf", "r");
	char text[4096] = "";

	assert_non_null(file);
	assert_in_range(fread(text, 1, sizeof(text) - 1, file), 1,
			sizeof(text) - 2);
	fclose(file);
	assert_int_equal(parse(text), 0);
	assert_memory_equal(&config, &empty, sizeof(config));

	/* Its examples are the comments that have no space after the #. */
	for (char *at = text; (at = strstr(at, "\n#")); at++)
		if (at[2] >= 'a')
			at[1] = ' ';
	assert_int_equal(parse(text), 0);
	assert_int_equal(config.rule_count, 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_statement_is_read),
		cmocka_unit_test(spellings_mean_the_same),
		cmocka_unit_test(devices_take_ports_and_lists),
		cmocka_unit_test(errors_name_their_cause),
		cmocka_unit_test(every_bad_line_is_reported),
		cmocka_unit_test(devices_and_rules_are_limited),
		cmocka_unit_test(sizes_are_limited),
		cmocka_unit_test(damage_is_survived),
		cmocka_unit_test(the_shipped_file_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
