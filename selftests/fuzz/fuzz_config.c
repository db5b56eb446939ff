// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Any bytes as the configuration file. */
#include <string.h>

#include "config_file.h"
#include "fuzz.h"

struct errors {
	unsigned int count;
	unsigned int last_line;
};

static void record_error(unsigned int line, const char *cause, void *arg)
{
	struct errors *errors = arg;

	require(strlen(cause), "an error has no cause");
	require(!errors->count || line > errors->last_line,
		"a line is reported twice");
	errors->count++;
	errors->last_line = line;
}

static void check_overrides(const struct override *overrides,
			    unsigned int count, unsigned int most)
{
	require(count <= most, "a table has overflowed");
	for (unsigned int i = 0; i < count; i++)
		require(memchr(overrides[i].dev_name, '\0',
			       sizeof(overrides[i].dev_name)),
			"a device's name has no end");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct config config;
	struct errors errors = {};
	unsigned int count;

	count = config_parse((const char *)data, size, &config, record_error,
			     &errors);
	require(count == errors.count, "an error goes unreported");
	check_overrides(config.devices, config.device_count,
			SEQBALANCE_MAX_DEVICES);
	check_overrides(config.rules, config.rule_count, SEQBALANCE_MAX_RULES);
	return 0;
}
