// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* qp save and qp restore: the administrator's orders, across a reload of the module. */
#include <errno.h>
#include <unistd.h>

#include "module.h"
#include "settings.h"

#define REQUEST_BYTES (DEVICE_NAME_SIZE + OVERRIDE_MAX_BYTES)

static const char *parse_file(int argc, char **argv)
{
	if (argc > 1)
		die(EXIT_USAGE, "unexpected '%s'; try 'seqbalance help'",
		    argv[1]);
	return argc ? *argv : SAVED_FILE;
}

static void print_saved(FILE *out, void *entries)
{
	fprintf(out, "%s\n", json_object_to_json_string(entries));
}

int cmd_qp_save(struct options *opts __attribute__((unused)), int argc,
		char **argv)
{
	const char *path = parse_file(argc, argv);
	struct json_object *entries = module_list(SEQBALANCE_CMD_ADMIN_GET,
						  qp_fields),
			   *entry;

	/* By the time that they are restored, a pid may be another process's. */
	for (size_t i = 0; (entry = item_at(entries, i)); i++) {
		put_number(entry, "start_time",
			   process_start_time(get_number(entry, "pid")));
		json_object_object_del(entry, "comm");
	}
	replace_file(path, print_saved, entries);
	json_object_put(entries);
	return EXIT_SUCCESS;
}

/* A QP, a device or a process that has gone meanwhile is no failure. */
static bool give(struct json_object *entry, uint8_t cmd)
{
	struct nl_msg *msg = module_message(cmd, REQUEST_BYTES);
	struct settings settings = {};
	int error;

	if (get(entry, "lqpn")) {
		nla_put_string(msg, SEQBALANCE_A_QP_DEV_NAME,
			       get_text(entry, "dev_name"));
		nla_put_u32(msg, SEQBALANCE_A_QP_LQPN,
			    get_number(entry, "lqpn"));
	} else {
		nla_put_u32(msg, SEQBALANCE_A_QP_PID, get_number(entry, "pid"));
	}
	if (cmd == SEQBALANCE_CMD_QP_PIN) {
		nla_put_u32(msg, SEQBALANCE_A_QP_SPORT,
			    get_number(entry, "sport"));
	} else {
		settings_encode(&settings, get(entry, "settings"));
		settings_put(msg, SEQBALANCE_A_QP_SETTINGS, &settings);
	}
	error = sb_netlink_request(module(), msg, NULL, NULL);
	return !error || error == -ENOENT || error == -ENODEV ||
	       error == -ESRCH;
}

/* A pin needs mode balance, which the settings may begin or end. */
static bool restore(struct json_object *entry)
{
	const char *name = get(entry, "lqpn") ? "lqpn" : "pid";
	bool pinned =
		!get(entry, "sport") || give(entry, SEQBALANCE_CMD_QP_PIN);

	if (give(entry, SEQBALANCE_CMD_QP_SET) &&
	    (pinned || give(entry, SEQBALANCE_CMD_QP_PIN)))
		return true;
	complain("%s %s: %s", name, get_text(entry, name), module()->error);
	return false;
}

int cmd_qp_restore(struct options *opts __attribute__((unused)), int argc,
		   char **argv)
{
	const char *path = parse_file(argc, argv);
	struct json_object *entries, *entry;
	bool whole = true;

	if (!argc && access(path, F_OK))
		return EXIT_SUCCESS;
	if (access(path, R_OK))
		die(EXIT_FAILURE, "cannot read %s: %m", path);
	entries = json_object_from_file(path);
	if (!json_object_is_type(entries, json_type_array))
		die(EXIT_FAILURE, "%s is not from 'seqbalance qp save'", path);
	for (size_t i = json_object_array_length(entries); i--;)
		if (!json_object_is_type(item_at(entries, i),
					 json_type_object) ||
		    !json_object_is_type(get(item_at(entries, i), "settings"),
					 json_type_object))
			die(EXIT_FAILURE, "%s is not from 'seqbalance qp save'",
			    path);

	for (size_t i = 0; (entry = item_at(entries, i)); i++)
		if (get_number(entry, "start_time") ==
		    process_start_time(get_number(entry, "pid")))
			whole &= restore(entry);
	json_object_put(entries);
	if (whole && unlink(path))
		die(EXIT_FAILURE, "cannot delete %s: %m", path);
	return whole ? EXIT_SUCCESS : EXIT_FAILURE;
}
