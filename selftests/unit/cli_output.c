// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Decoding, escaping, units and metrics. */
#include <locale.h>
#include <string.h>

#include "census.h"
#include "schema.h"
#include "unit.h"

/* What a newer module might send. */
#define NEW_VALUE 99

#define EMPTY_EVENT \
	"{\"lqpn\":null,\"responses\":false,\"pid\":null,\"comm\":null}"

static void assert_json(struct json_object *value, const char *wanted)
{
	assert_string_equal(json_object_to_json_string_ext(value, 0), wanted);
	json_object_put(value);
}

static struct json_object *decode_message(const struct field *fields,
					  struct nl_msg *msg)
{
	struct nlmsghdr *header = nlmsg_hdr(msg);
	struct json_object *object = decode(fields, nlmsg_attrdata(header, 0),
					    nlmsg_attrlen(header, 0));

	nlmsg_free(msg);
	return object;
}

TEST(a_newer_module_breaks_nothing)
{
	struct nl_msg *msg = nlmsg_alloc();
	struct json_object *qp;
	struct nlattr *nest;

	nla_put_u32(msg, SEQBALANCE_A_QP_STATUS, NEW_VALUE);
	nla_put_u32(msg, NEW_VALUE, 1);
	nla_put_u32(msg, 1000, 1);
	nla_put_u64(msg, SEQBALANCE_A_QP_TX_BYTES, UINT64_MAX);
	nest = nla_nest_start(msg, SEQBALANCE_A_QP_SETTINGS);
	nla_put_u32(msg, SEQBALANCE_A_SETTINGS_MODE, NEW_VALUE);
	nla_put_u32(msg, NEW_VALUE, 1);
	nla_nest_end(msg, nest);
	qp = decode_message(qp_fields, msg);
	assert_string_equal(get_text(qp, "status"), "unknown-99");
	assert_string_equal(get_text(get(qp, "settings"), "mode"),
			    "unknown-99");
	assert_int_equal(get_number(qp, "tx_bytes"), UINT64_MAX);
	json_object_put(qp);
}

TEST(attributes_of_the_wrong_size_are_skipped)
{
	struct nl_msg *msg = nlmsg_alloc();

	nla_put(msg, SEQBALANCE_A_QP_COMM, 4, "abcd");
	nla_put_u8(msg, SEQBALANCE_A_QP_LQPN, 1);
	nla_put_u8(msg, SEQBALANCE_A_QP_DST, 1);
	nla_put_u8(msg, SEQBALANCE_A_QP_REASON, 1);
	assert_json(decode_message(event_fields, msg), EMPTY_EVENT);
}

TEST(names_stay_text)
{
	char *text = escaped("a \"'\\\n\033[2J\x7f\xff");

	assert_string_equal(text,
			    "a\\x20\\x22\\x27\\x5c\\x0a\\x1b[2J\\x7f\\xff");
	free(text);
}

TEST(names_stay_json)
{
	assert_json(new_text("a \"\\\n\x7f"), "\"a \\\"\\\\\\u000a\\u007f\"");
	/* A C1 control, a letter, and one beyond 16 bits. */
	assert_json(new_text("\xc2\x9b\xc3\xa9\xf0\x9f\x98\x80"),
		    "\"\\u009b\\u00e9\\ud83d\\ude00\"");
	/* A stray byte, an overlong form, and a letter that was cut short. */
	assert_json(new_text("\xff\xc0\x80x\xc3"),
		    "\"\\ufffd\\ufffd\\ufffdx\\ufffd\"");
	/* Half of a surrogate pair. */
	assert_json(new_text("\xed\xa0\x80"), "\"\\ufffd\\ufffd\\ufffd\"");
}

TEST(units_are_readable)
{
	assert_string_equal(format_us(0).text, "0us");
	assert_string_equal(format_us(1260).text, "1.3ms");
	assert_string_equal(format_us(90000000).text, "1.5min");
	assert_string_equal(format_bytes(25000000).text, "25MB");
	assert_string_equal(format_bit_rate(400000000).text, "400Mbit/s");
}

static struct json_object *make_device(const char *name)
{
	struct json_object *device = json_object_new_object();
	struct json_object *counters = child_object(device, "counter");

	put_text(device, "name", name);
	put_text(child_object(device, "settings"), "mode", "observe");
	put_number(child_object(device, "qps_by_status"), "clear", 2);
	put_number(child_object(device, "peers_by_feedback"), "unknown-99", 1);
	put_number(child_object(device, "paths_by_state"), "dead", 0);
	put_number(counters, "moves_for_dead_path", 3);
	put_number(counters, "np_cnp_sent", 4);
	put_number(counters, "brand_new", 5);
	put_number(counters, "not a name", 6);
	return device;
}

/* Returns the text, which promtool has accepted. */
static char *checked_metrics(struct json_object *devices)
{
	const char *r0 =
		"[{'name': 'r0', 'counter': {'duplicate_request': 7}}]";
	struct json_object *rxe = json_tokener_parse(r0);
	FILE *out, *promtool;
	size_t size;
	char *text;

	out = open_memstream(&text, &size);
	metrics_print(out, devices, rxe);
	fclose(out);
	json_object_put(devices);
	json_object_put(rxe);

	promtool = must(popen("\"$(scripts/promtool.sh)\" check metrics", "w"));
	fputs(text, promtool);
	assert_int_equal(pclose(promtool), 0);
	return text;
}

static void assert_sample(const char *text, const char *sample)
{
	char line[128];

	snprintf(line, sizeof(line), "\nseqbalance_%s\n", sample);
	if (!strstr(text, line))
		fail_msg("no %s in:\n%s", sample, text);
}

TEST(metrics_pass_promtool)
{
	struct json_object *devices = json_object_new_array();
	char *text;

	json_object_array_add(devices, make_device("r0"));
	json_object_array_add(devices, make_device("\"\n\xff"));
	text = checked_metrics(devices);
	assert_sample(text, "up 1");
	assert_sample(text, "mode{device=\"r0\",mode=\"observe\"} 1");
	assert_sample(text, "mode{device=\"r0\",mode=\"balance\"} 0");
	assert_sample(text, "qps{device=\"r0\",status=\"clear\"} 2");
	assert_sample(text,
		      "moves_total{device=\"r0\",reason=\"dead_path\"} 3");
	assert_sample(text, "brand_new_total{device=\"r0\"} 5");
	assert_sample(text,
		      "np_cnp_sent_total{device=\"\\\\x22\\\\x0a\\\\xff\"} 4");
	assert_null(strstr(text, "moves_for"));
	free(text);
}

TEST(metrics_need_no_module)
{
	char *text = checked_metrics(NULL);

	assert_sample(text, "up 0");
	assert_sample(text, "rxe_duplicate_request_total{device=\"r0\"} 7");
	free(text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_newer_module_breaks_nothing),
		cmocka_unit_test(attributes_of_the_wrong_size_are_skipped),
		cmocka_unit_test(names_stay_text),
		cmocka_unit_test(names_stay_json),
		cmocka_unit_test(units_are_readable),
		cmocka_unit_test(metrics_pass_promtool),
		cmocka_unit_test(metrics_need_no_module),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
