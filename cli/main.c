// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Options, help, and the choice of subcommand. */
#include <errno.h>
#include <locale.h>
#include <string.h>

#include "cli.h"
#include "config_file.h"
#include "key.h"

#define QP_FILTER "[link DEV] [lqpn N] [pid N] [dst PREFIX]"

/* An object's first verb is its default. */
static const struct command {
	const char *object;
	const char *verb;
	int (*run)(struct options *opts, int argc, char **argv);
	const char *arguments;
	const char *summary;
} commands[] = {
	{ "status", NULL, cmd_status, "",
	  "Sum up this host on one screen. This is the default." },
	{ "check", NULL, cmd_check, "",
	  "Find what would keep SeqBalance from working on this host." },
	{ "qp", "show", cmd_qp_show, QP_FILTER,
	  "List QPs, what limits each, and why it last moved or is not moving." },
	{ "qp", "move", cmd_qp_move, "link DEV lqpn N [sport N]",
	  "Move a QP to a source port, random by default, once that is safe." },
	{ "qp", "pin", cmd_qp_pin, "link DEV lqpn N [sport N]",
	  "Keep a QP on its source port, or on the one given." },
	{ "qp", "unpin", cmd_qp_unpin, "link DEV lqpn N",
	  "Let a QP move again." },
	{ "qp", "set", cmd_qp_set,
	  "{link DEV lqpn N | pid N} [SETTING VALUE]...",
	  "Give a QP or a process settings of its own. With none, take them back." },
	{ "qp", "save", cmd_qp_save, "[FILE]",
	  "Keep those settings, and pins, in " SAVED_FILE "." },
	{ "qp", "restore", cmd_qp_restore, "[FILE]",
	  "Give them again after a reload of the module, and delete the file." },
	{ "qp", "history", cmd_qp_history, QP_FILTER,
	  "List recent moves, also of QPs that are gone." },
	{ "path", "show", cmd_path_show, "[link DEV] [dst PREFIX]",
	  "List each peer's source ports, with their delay, marks and state." },
	{ "path", "map", cmd_path_map, "[link DEV] [dst PREFIX]",
	  "Measure each link on the way to a peer, and name the bad ones." },
	{ "path", "trace", cmd_path_trace,
	  "dst ADDR sport N [src ADDR] [dscp N] [numeric]",
	  "List the hops that one source port takes." },
	{ "dev", "show", cmd_dev_show, "[DEV]",
	  "List the rxe devices and their settings." },
	{ "dev", "set", cmd_dev_set, "DEV SETTING VALUE...",
	  "Change the settings of a device, which need not exist yet." },
	{ "set", NULL, cmd_set, "[SETTING VALUE]...",
	  "Change the global settings, or show them." },
	{ "rule", "show", cmd_rule_show, "",
	  "List the rules. A QP follows the first that it matches." },
	{ "apply", NULL, cmd_apply, "[--dry-run] [FILE]",
	  "Replace all settings and rules with those in " DEFAULT_CONFIG_FILE
	  "." },
	{ "run", NULL, cmd_run, "[FLAG]... -- COMMAND",
	  "Run a verbs program with a policy of its own." },
	{ "split-test", NULL, cmd_split_test, "[FLAG]... [HOST]",
	  "Check and time split QPs. Start it on HOST first, with no name." },
	{ "key", "show", cmd_key_show, "[FILE]",
	  "Print the fingerprint of the key that split QPs share." },
	{ "key", "new", cmd_key_new, "[FILE]",
	  "Make such a key. " SB_SYSTEM_KEY
	  " serves every user who may read it." },
	{ "stats", NULL, cmd_stats, "[link DEV]", "Show the counters." },
	{ "monitor", NULL, cmd_monitor, QP_FILTER " [count N]",
	  "Print moves as they happen." },
	{ "top", NULL, cmd_top,
	  "[link DEV] [pid N] [dst PREFIX] [count N] [interval SECONDS]",
	  "Watch the busiest processes, QPs and paths. Press q to quit." },
	{ "metrics", NULL, cmd_metrics, "[--output FILE]",
	  "Print metrics for Prometheus, or replace FILE with them atomically." },
	{}
};

static const char options_help[] =
	"Options:\n"
	"  -j, --json      print JSON\n"
	"  -p, --pretty    indent it\n"
	"  -d, --details   show more\n"
	"  -s, --stats     show counters\n"
	"  -V, --version   print the version\n"
	"DEV is an RDMA device, as in r0 or r0/1. N may be hexadecimal, as in 0x11.\n";

/* A NULL @object or @verb stands for all. */
static bool command_is(const struct command *command, const char *object,
		       const char *verb)
{
	return (!object || sb_word_is(object, command->object)) &&
	       (!verb || sb_word_is(verb, command->verb ?: ""));
}

static int print_help(const char *object, const char *verb)
{
	bool takes_settings = false, takes_flags = false;

	puts("Usage: seqbalance [OPTIONS] [COMMAND] [help]\n");
	for (const struct command *command = commands; command->run;
	     command++) {
		if (!command_is(command, object, verb))
			continue;
		printf("  seqbalance %s", command->object);
		if (command->verb)
			printf(" %s", command->verb);
		if (*command->arguments)
			printf(" %s", command->arguments);
		printf("\n      %s\n", command->summary);
		if (strstr(command->arguments, "SETTING"))
			takes_settings = true;
		if (strstr(command->arguments, "FLAG"))
			takes_flags = true;
	}
	if (takes_flags)
		run_print_help();
	if (takes_settings)
		settings_print_help();
	printf("\n%s", options_help);
	return EXIT_SUCCESS;
}

static int print_version(const struct options *opts)
{
	if (opts->json)
		puts("{\"version\":\"" SEQBALANCE_VERSION "\"}");
	else
		puts("seqbalance " SEQBALANCE_VERSION);
	return EXIT_SUCCESS;
}

/*
 * Takes our options from anywhere in the line, and returns how many words are
 * left. getopt() would also take a subcommand's options, and a value like -1.
 */
static int take_options(int argc, char **argv, struct options *opts, bool *help,
			bool *version)
{
	const struct {
		char letter;
		const char *name;
		bool *flag;
	} known[] = {
		{ 'j', "--json", &opts->json },
		{ 'p', "--pretty", &opts->pretty },
		{ 'd', "--details", &opts->details },
		{ 's', "--stats", &opts->stats },
		{ 'h', "--help", help },
		{ 'V', "--version", version },
	};
	int left = 0;

	for (int i = 0; i < argc; i++) {
		char *word = argv[i];
		bool letters =
			*word == '-' && !word[1 + strspn(word + 1, "jpdshV")];
		bool taken = false;

		for (size_t k = 0; k < ARRAY_SIZE(known); k++) {
			if ((letters && strchr(word, known[k].letter)) ||
			    sb_word_is(word, known[k].name)) {
				*known[k].flag = true;
				taken = true;
			}
		}
		if (!taken)
			argv[left++] = word;
	}
	argv[left] = NULL;
	return left;
}

static const struct command *find_command(const char *object, const char *verb)
{
	for (const struct command *command = commands; command->run; command++)
		if (command_is(command, object, verb))
			return command;
	return NULL;
}

static bool is_help(const char *word)
{
	return sb_word_is(word, "help") || !strcmp(word, "--help") ||
	       !strcmp(word, "-h");
}

static int run(int argc, char **argv)
{
	const struct command *command, *with_verb = NULL;
	bool help = false, version = false;
	struct options opts = {};
	int used;

	/* Its words are another program's, whatever they look like. */
	if (argc && sb_word_is(argv[0], "run") &&
	    !(argc == 2 && is_help(argv[1])))
		return cmd_run(&opts, argc - 1, argv + 1);

	argc = take_options(argc, argv, &opts, &help, &version);
	if (version)
		return print_version(&opts);
	if (argc && sb_word_is(argv[0], "help")) {
		help = true;
		argc--;
		argv++;
	}
	if (help && !argc)
		return print_help(NULL, NULL);

	command = argc ? find_command(argv[0], NULL) : commands;
	if (!command)
		die(EXIT_USAGE, "unknown %s '%s'; try 'seqbalance help'",
		    *argv[0] == '-' ? "option" : "command", argv[0]);
	if (argc > 1)
		with_verb = find_command(argv[0], argv[1]);
	if (help || (argc && is_help(argv[argc - 1])))
		return print_help(command->object,
				  with_verb ? with_verb->verb : NULL);

	if (command->run == cmd_run)
		die(EXIT_USAGE, "%s takes no option before it",
		    command->object);

	used = with_verb ? 2 : argc > 0;
	return (with_verb ?: command)->run(&opts, argc - used, argv + used);
}

int main(int argc, char **argv)
{
	int status;

	setlocale(LC_CTYPE, "C.UTF-8");
	setvbuf(stderr, NULL, _IOLBF, 0);
	status = run(argc - 1, argv + 1);
	if (fflush(stdout) || ferror(stdout))
		die(EXIT_FAILURE, "cannot write: %s", strerror(errno));
	return status;
}
