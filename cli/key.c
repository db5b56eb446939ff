// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* seqbalance key, and what "check" and "run" do about the key. */
#include "key.h"

#include <unistd.h>

#include "check.h"

/* The file that the words name, or else the one that the shim would use. */
static const char *path_from(int argc, char **argv, char path[PATH_MAX])
{
	struct cause cause;
	bool is_default;

	if (argc > 1)
		die(EXIT_USAGE, "unexpected '%s'; try 'seqbalance key help'",
		    argv[1]);
	if (argc && *argv[0] == '-')
		die(EXIT_USAGE, "unknown option '%s'", argv[0]);
	if (!argc && !sb_key_path(path, &is_default, &cause))
		die(EXIT_FAILURE, "%s", cause.text);
	return argc ? argv[0] : path;
}

int cmd_key_show(struct options *opts, int argc, char **argv)
{
	char room[PATH_MAX];
	const char *path = path_from(argc, argv, room);
	struct json_object *object;
	struct cause cause;
	struct sb_key key;

	if (!sb_key_read(path, &key, &cause))
		die(EXIT_FAILURE, "%s", cause.text);
	if (!opts->json) {
		printf("%s ", sb_key_fingerprint(&key).text);
		print_escaped(stdout, path);
		putchar('\n');
		return EXIT_SUCCESS;
	}
	object = must(json_object_new_object());
	put_text(object, "fingerprint", sb_key_fingerprint(&key).text);
	put_text(object, "file", path);
	print_json(opts, object);
	return EXIT_SUCCESS;
}

int cmd_key_new(struct options *opts, int argc, char **argv)
{
	char room[PATH_MAX];
	const char *path = path_from(argc, argv, room);
	struct cause cause;

	if (!access(path, F_OK))
		die(EXIT_FAILURE, "%s exists; name another file for a new key",
		    path);
	if (!sb_key_create(path, &cause))
		die(EXIT_FAILURE, "%s", cause.text);
	return cmd_key_show(opts, argc, argv);
}

void check_key(struct findings *findings)
{
	char path[PATH_MAX];
	struct cause cause;
	struct sb_key key;
	bool is_default;
	bool found = sb_key_path(path, &is_default, &cause);

	findings->topic = "key";
	if (found && is_default && access(path, F_OK))
		report(findings, CHECK_OK, NULL,
		       "there is none, and only --split needs one");
	else if (found && sb_key_read(path, &key, &cause))
		report(findings, CHECK_OK, NULL,
		       "%s has the fingerprint %s, which peers must show too",
		       path, sb_key_fingerprint(&key).text);
	else
		report(findings, CHECK_WARN,
		       "mend the file, or remove it and run 'seqbalance key new'",
		       "%s", cause.text);
}
