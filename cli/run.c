// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* run and split-test: they set up the environment for the shim, and become a program. */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli.h"
#include "key.h"
#include "knobs.h"

/* From the directory of the command, wherever the tree has been moved to. */
#define PRIVATE_DIR "/../lib/seqbalance/"
#define TEST_LANES "4"

/* As a shell has them. */
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

#define MAX_FLAGS 16
/* The Shaper has a report of its own. */
#define SPLIT_KNOBS                                                        \
	(SEQBALANCEDV_POLICY_SPLIT | SEQBALANCEDV_POLICY_SPLIT_MIN_BYTES | \
	 SEQBALANCEDV_POLICY_RELAXED_ORDERING)

/* Less FLAG_KNOB, a knob's value is its index. */
enum {
	FLAG_KEY_FILE = 256,
	FLAG_REPORT,
	FLAG_KNOB,
};

static bool is_switch(const struct knob *knob)
{
	return knob->values->form == SB_FORM_SWITCH;
}

void run_print_help(void)
{
	puts("\nFlags of run, each also a variable, as in SEQBALANCE_PORT_RANGE:");
	for (const struct knob *knob = knobs; knob->flag; knob++)
		printf("  --%-18s%s\n", knob->flag,
		       is_switch(knob) ? "no value, or =off" :
					 sb_values_describe(knob->values).text);
	printf("  --%-18s%s\n", "key-file", "the key that split QPs share");
	printf("  --%-18s%s\n", "report",
	       "say at the end what was split, and why the rest was not");
}

static char *find_file(const char *name, struct cause *cause)
{
	char *self = realpath("/proc/self/exe", NULL), *link, *file;

	if (!self) {
		refuse(cause, "cannot find this command's own path: %m");
		return NULL;
	}
	*strrchr(self, '/') = '\0';
	if (asprintf(&link, "%s" PRIVATE_DIR "%s", self, name) < 0)
		must(NULL);
	file = realpath(link, NULL);
	if (!file)
		refuse(cause, "cannot find %.150s: %m", link);
	free(link);
	free(self);
	return file;
}

char *find_shim(struct cause *cause)
{
	return find_file("shim.so", cause);
}

static void set_variable(const char *name, const char *value)
{
	if (setenv(name, value, 1))
		must(NULL);
}

static void take_knob(const struct knob *knob, const char *word)
{
	struct seqbalancedv_qp_policy unused = {};
	struct cause cause;
	char name[80];

	snprintf(name, sizeof(name), "--%s (%s)", knob->flag, knob->variable);
	if (!knob_parse(knob, name, word, &unused, &cause))
		die(EXIT_USAGE, "%s", cause.text);
	set_variable(knob->variable, word);
}

/* Up to its value, a flag ignores letter case and takes _ for -. */
static int next_flag(int argc, char **argv, const struct option *flags)
{
	char *word = argv[optind] ?: "";

	for (bool is_flag = !strncmp(word, "--", 2);
	     is_flag && *word && *word != '='; word++)
		*word = *word == '_' ? '-' : tolower((unsigned char)*word);
	return getopt_long(argc, argv, "+:", flags, NULL);
}

/* Puts the flags in the environment, and returns the words after them. */
static char **take_flags(int argc, char **argv)
{
	struct option flags[MAX_FLAGS] = {
		{ "key-file", required_argument, NULL, FLAG_KEY_FILE },
		{ "report", no_argument, NULL, FLAG_REPORT },
	};
	int flag;

	for (int i = 0; knobs[i].flag; i++)
		flags[2 + i] = (struct option){ knobs[i].flag,
						is_switch(&knobs[i]) ?
							optional_argument :
							required_argument,
						NULL, FLAG_KNOB + i };
	for (int next = 1; (flag = next_flag(argc, argv, flags)) >= 0;
	     next = optind) {
		if (flag >= FLAG_KNOB)
			take_knob(&knobs[flag - FLAG_KNOB], optarg ?: "on");
		else if (flag == FLAG_KEY_FILE)
			set_variable(KEY_FILE_VARIABLE, optarg ?: "");
		else if (flag == FLAG_REPORT)
			set_variable(REPORT_VARIABLE, "on");
		else if (flag == ':')
			die(EXIT_USAGE, "%s needs a value", argv[next]);
		else
			die(EXIT_USAGE,
			    "unknown flag '%s'; try 'seqbalance run help'",
			    argv[next]);
	}
	return argv + optind;
}

/* Without a default key the job goes on, and the shim says why it is unsplit. */
static void make_default_key(const char *path)
{
	struct cause cause;

	if (!access(path, F_OK) || !strcmp(path, SB_SYSTEM_KEY))
		return;
	if (sb_key_create(path, &cause))
		complain("made the key %s; copy it to the peers", path);
	else
		complain("%s", cause.text);
}

/* The command may change its directory, so it gets the key's full path. */
static void prepare_key(void)
{
	char path[PATH_MAX], full[PATH_MAX];
	struct cause cause;
	struct sb_key key;
	bool is_default;

	if (!sb_key_path(path, &is_default, &cause) ||
	    (!is_default && !sb_key_read(path, &key, &cause)))
		die(EXIT_FAILURE, "%s", cause.text);
	if (is_default)
		make_default_key(path);
	else if (realpath(path, full))
		set_variable(KEY_FILE_VARIABLE, full);
}

static void add_to_list(const char *variable, const char *item)
{
	const char *others = getenv(variable) ?: "";
	char *all;

	if (asprintf(&all, "%s%s%s", others, *others ? ":" : "", item) < 0)
		must(NULL);
	set_variable(variable, all);
	free(all);
}

/* Ours goes last, since a sanitizer's library must be first. */
static void preload_shim(void)
{
	struct cause cause;
	char *shim = find_shim(&cause);

	if (!shim)
		die(EXIT_FAILURE, "%s", cause.text);
	if (strpbrk(shim, " :"))
		die(EXIT_FAILURE,
		    "LD_PRELOAD cannot hold a space or a colon, as in %s",
		    shim);
	add_to_list("LD_PRELOAD", shim);
	/* ASan fears for its malloc() behind any preloaded library. We have none. */
	add_to_list("ASAN_OPTIONS", "verify_asan_link_order=0");
	free(shim);
}

/* It stays open in the command, and its children find it through /proc. */
static void open_witness(void)
{
	int fd = memfd_create(WITNESS_NAME, 0);
	char place[32];

	snprintf(place, sizeof(place), "%d/fd/%d", getpid(), fd);
	if (fd > STDERR_FILENO)
		set_variable(WITNESS_VARIABLE, place);
	else if (fd >= 0)
		close(fd);
}

static _Noreturn void become(char **command)
{
	struct seqbalancedv_qp_policy policy;
	bool report;

	if (!knobs_from_environment(&policy, &report, complain))
		exit(EXIT_USAGE);
	if (!*command)
		die(EXIT_USAGE,
		    "run needs a command; try 'seqbalance run help'");
	if (policy.split)
		prepare_key();
	if (policy.comp_mask & ~SPLIT_KNOBS)
		open_witness();
	preload_shim();
	execvp(*command, command);
	die(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN,
	    "cannot run %s: %m", *command);
}

int cmd_run(struct options *opts __attribute__((unused)), int argc, char **argv)
{
	/* getopt_long() skips a first word, which is "run". */
	become(take_flags(argc + 1, argv - 1));
}

int cmd_split_test(struct options *opts __attribute__((unused)), int argc,
		   char **argv)
{
	char **words = take_flags(argc + 1, argv - 1);
	struct cause cause;
	char *program = find_file("split-test", &cause);

	if (*words && words[1])
		die(EXIT_USAGE, "split-test takes one host, after its flags");
	if (!program)
		die(EXIT_FAILURE, "%s", cause.text);
	if (setenv("SEQBALANCE_SPLIT", TEST_LANES, 0))
		must(NULL);
	become((char *[]){ program, *words, NULL });
}
