// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reading the settings from a module in which they keep changing. */
#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "module.h"
#include "settings.h"
#include "unit.h"

/* Each configuration has its number as every seed. */
static uint32_t generation;
static unsigned int changes_to_come;

static void reply(int type, sb_netlink_handler *handler, void *arg)
{
	struct nl_msg *msg = must(nlmsg_alloc());
	struct override override = {};

	override.settings.given[SEQBALANCE_A_SETTINGS_SEED] = true;
	override.settings.value[SEQBALANCE_A_SETTINGS_SEED] = generation;
	if (type == SEQBALANCE_A_CONFIG_SETTINGS)
		settings_put(msg, type, &override.settings);
	else
		override_put(msg, type, &override);
	handler(nlmsg_attrdata(nlmsg_hdr(msg), 0),
		nlmsg_attrlen(nlmsg_hdr(msg), 0), arg);
	nlmsg_free(msg);
}

/* The linker puts these three in place of the real ones. */
int __wrap_sb_netlink_open(struct sb_netlink *nl __attribute__((unused)))
{
	return 0;
}

int __wrap_sb_netlink_request(struct sb_netlink *nl __attribute__((unused)),
			      struct nl_msg *msg, sb_netlink_handler *handler,
			      void *arg)
{
	nlmsg_free(msg);
	reply(SEQBALANCE_A_CONFIG_SETTINGS, handler, arg);
	generation++;
	return 0;
}

int __wrap_sb_netlink_dump(struct sb_netlink *nl __attribute__((unused)),
			   uint8_t cmd __attribute__((unused)),
			   sb_netlink_handler *handler, void *arg)
{
	bool changes = changes_to_come;

	changes_to_come -= changes;
	reply(SEQBALANCE_A_CONFIG_SETTINGS, handler, arg);
	reply(SEQBALANCE_A_CONFIG_RULE, handler, arg);
	generation += changes;
	reply(SEQBALANCE_A_CONFIG_RULE, handler, arg);
	return changes ? -EAGAIN : 0;
}

static uint64_t seed_of(struct json_object *object)
{
	return get_number(get(object, "settings"), "seed");
}

TEST(all_comes_from_one_configuration)
{
	for (unsigned int changes = 0; changes < 3; changes++) {
		struct json_object *config, *rules;

		changes_to_come = changes;
		config = module_config();
		rules = get(config, "rule");
		assert_int_equal(seed_of(config), generation);
		assert_int_equal(json_object_array_length(rules), 2);
		assert_int_equal(seed_of(item_at(rules, 0)), generation);
		assert_int_equal(seed_of(item_at(rules, 1)), generation);
		json_object_put(config);
	}
}

TEST(endless_change_is_an_error)
{
	int status;

	changes_to_come = UINT32_MAX;
	fflush(NULL);
	if (!fork()) {
		close(STDERR_FILENO);
		module_config();
		_exit(EXIT_SUCCESS);
	}
	wait(&status);
	assert_int_equal(status, W_EXITCODE(EXIT_FAILURE, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(all_comes_from_one_configuration),
		cmocka_unit_test(endless_change_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
