// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* set, dev set, rule show and apply. */
#include <errno.h>
#include <inttypes.h>
#include <netlink/genl/genl.h>
#include <string.h>

#include "config_file.h"
#include "module.h"

/* Prints lines in the words of the configuration file. */
static void print_override(const char *keyword, struct json_object *override)
{
	fputs(keyword, stdout);
	if (get(override, "dev_name")) {
		fputs(*keyword ? " dev " : "dev ", stdout);
		print_escaped(stdout, get_text(override, "dev_name"));
	}
	if (get(override, "dst"))
		printf(" dst %s/%" PRIu64, get_text(override, "dst"),
		       get_number(override, "dst_len"));
	if (get(override, "dscp"))
		printf(" dscp %" PRIu64, get_number(override, "dscp"));
	settings_print(" ", get(override, "settings"));
	putchar('\n');
}

static void print_config(const struct options *opts, struct json_object *config)
{
	struct json_object *item;

	if (opts->json) {
		print_json(opts, config);
		return;
	}
	if (first_member(get(config, "settings")))
		print_override("set", config);
	for (size_t i = 0; (item = item_at(get(config, "device"), i)); i++)
		print_override("", item);
	for (size_t i = 0; (item = item_at(get(config, "rule"), i)); i++)
		print_override("rule", item);
	json_object_put(config);
}

int cmd_rule_show(struct options *opts, int argc, char **argv)
{
	struct json_object *config, *rule;
	struct list list = { .opts = opts };

	args_parse(argc, argv, 0, 0);
	config = module_config();
	for (size_t i = 0; (rule = item_at(get(config, "rule"), i)); i++) {
		put_number(rule, "rule", i + 1);
		list_add(&list, rule);
		if (!opts->json) {
			printf("%zu: ", i + 1);
			print_override("rule", rule);
		}
	}
	list_end(&list);
	json_object_put(config);
	return EXIT_SUCCESS;
}

int cmd_set(struct options *opts, int argc, char **argv)
{
	struct settings settings = {};
	struct cause cause;
	struct nl_msg *msg;

	if (!argc) {
		print_config(opts, module_config());
		return EXIT_SUCCESS;
	}
	if (!settings_parse(&settings, argv, &cause))
		die(EXIT_USAGE, "%s", cause.text);
	msg = module_message(SEQBALANCE_CMD_CONFIG_SET, OVERRIDE_MAX_BYTES);
	settings_put(msg, SEQBALANCE_A_CONFIG_SETTINGS, &settings);
	module_request(msg, NULL);
	return EXIT_SUCCESS;
}

static void report_error(unsigned int line, const char *cause, void *path)
{
	if (line)
		complain("%s:%u: %s", (char *)path, line, cause);
	else
		complain("%s: %s", (char *)path, cause);
}

static void load_config(const char *path, bool may_be_missing,
			struct config *config)
{
	/* One byte more lets the parser see that a file is too large. */
	static char text[CONFIG_MAX_BYTES + 1];
	FILE *file = fopen(path, "r");
	unsigned int errors;
	size_t size = 0;

	if (file) {
		size = fread(text, 1, sizeof(text), file);
		if (ferror(file))
			die(EXIT_FAILURE, "%s: %s", path, strerror(errno));
		fclose(file);
	} else if (errno != ENOENT || !may_be_missing) {
		die(EXIT_FAILURE, "%s: %s", path, strerror(errno));
	}
	errors = config_parse(text, size, config, report_error, (void *)path);
	if (errors)
		die(EXIT_FAILURE, "%u error%s; nothing was applied", errors,
		    errors == 1 ? "" : "s");
}

static struct nl_msg *build_request(const struct sb_netlink *nl,
				    const struct config *config, bool replace)
{
	size_t size = OVERRIDE_MAX_BYTES *
		      (1 + config->device_count + config->rule_count);
	struct nl_msg *msg =
		must(sb_netlink_message(nl, SEQBALANCE_CMD_CONFIG_SET, size));

	if (replace)
		nla_put_flag(msg, SEQBALANCE_A_CONFIG_REPLACE);
	settings_put(msg, SEQBALANCE_A_CONFIG_SETTINGS, &config->settings);
	for (unsigned int i = 0; i < config->device_count; i++)
		override_put(msg, SEQBALANCE_A_CONFIG_DEVICE,
			     &config->devices[i]);
	for (unsigned int i = 0; i < config->rule_count; i++)
		override_put(msg, SEQBALANCE_A_CONFIG_RULE, &config->rules[i]);
	return msg;
}

static void send_config(const struct config *config, bool replace)
{
	module_request(build_request(module(), config, replace), NULL);
	for (unsigned int i = 0; i < config->device_count; i++)
		link_note_if_absent(config->devices[i].dev_name);
	for (unsigned int i = 0; i < config->rule_count; i++)
		link_note_if_absent(config->rules[i].dev_name);
}

int cmd_dev_set(struct options *opts __attribute__((unused)), int argc,
		char **argv)
{
	static struct config config;
	struct cause cause;

	if (!argc || is_setting(*argv))
		die(EXIT_USAGE, "dev set needs the name of a device first");
	if (!config_parse_dev(&config, argv, &cause))
		die(EXIT_USAGE, "%s", cause.text);
	/* Settings under the device's own name would override these. */
	for (unsigned int i = 0; i < config.device_count; i++)
		link_resolve(config.devices[i].dev_name);
	send_config(&config, false);
	return EXIT_SUCCESS;
}

/* Decodes the very request that would be sent, so the two cannot differ. */
static void print_request(const struct options *opts,
			  const struct config *config)
{
	struct nl_msg *msg =
		build_request(&(struct sb_netlink){}, config, true);
	struct nlmsghdr *header = nlmsg_hdr(msg);
	struct json_object *request =
		decode(config_fields, nlmsg_attrdata(header, GENL_HDRLEN),
		       nlmsg_attrlen(header, GENL_HDRLEN));

	/* libnl leaves out an empty nest. */
	child_object(request, "settings");
	print_config(opts, request);
	nlmsg_free(msg);
}

int cmd_apply(struct options *opts, int argc, char **argv)
{
	static struct config config;
	const char *path = NULL;
	bool dry_run = false;

	for (int i = 0; i < argc; i++) {
		if (sb_word_is(argv[i], "--dry-run"))
			dry_run = true;
		else if (!path && *argv[i] != '-')
			path = argv[i];
		else
			die(EXIT_USAGE,
			    "unexpected '%s'; try 'seqbalance apply help'",
			    argv[i]);
	}
	load_config(path ?: DEFAULT_CONFIG_FILE, !path, &config);
	if (dry_run) {
		print_request(opts, &config);
		return EXIT_SUCCESS;
	}
	send_config(&config, true);
	return EXIT_SUCCESS;
}
