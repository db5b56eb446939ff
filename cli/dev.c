// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* dev show and stats. */
#include "module.h"

static void print_counters(const struct options *opts, const char *indent,
			   struct json_object *counters)
{
	for (struct lh_entry *entry = first_member(counters); entry;
	     entry = lh_entry_next(entry)) {
		const char *name = lh_entry_k(entry);

		printf("%s%-28s %12s", indent, name, get_text(counters, name));
		if (opts->details)
			printf("  %s", counter_meaning(name));
		putchar('\n');
	}
}

int cmd_dev_show(struct options *opts, int argc, char **argv)
{
	struct json_object *devices, *device;
	struct args args;

	if (argc == 1)
		args = args_parse(2, (char *[]){ "link", *argv }, ARG_LINK, 0);
	else
		args = args_parse(argc, argv, ARG_LINK, 0);
	devices = module_devices(&args);
	if (opts->json) {
		print_json(opts, devices);
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; (device = item_at(devices, i)); i++) {
		print_fields("", dev_fields, device, VIEW_BRIEF);
		if (opts->details)
			print_fields("    ", dev_fields, device, VIEW_DETAILS);
		if (opts->stats)
			print_counters(opts, "    ", get(device, "counter"));
	}
	json_object_put(devices);
	return EXIT_SUCCESS;
}

int cmd_stats(struct options *opts, int argc, char **argv)
{
	struct args args = args_parse(argc, argv, ARG_LINK, 0);
	struct json_object *reply, *counters;

	if (args.given & ARG_LINK) {
		reply = module_devices(&args);
		counters = get(item_at(reply, 0), "counter");
	} else {
		reply = module_get(SEQBALANCE_CMD_STATS_GET, stats_fields);
		counters = get(reply, "counter");
	}
	if (opts->json)
		print_json(opts, json_object_get(counters));
	else
		print_counters(opts, "", counters);
	json_object_put(reply);
	return EXIT_SUCCESS;
}
