// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The "KEYWORD VALUE" pairs that follow a subcommand. */
#include "cli.h"

#define MAX_QPN 0xffffff
#define MIN_INTERVAL_S 0.01
#define MAX_INTERVAL_S 3600

static const struct keyword {
	const char *name;
	unsigned int arg;
} keywords[] = {
	{ "link", ARG_LINK },	{ "dev", ARG_LINK },
	{ "lqpn", ARG_LQPN },	{ "pid", ARG_PID },
	{ "dst", ARG_DST },	{ "sport", ARG_SPORT },
	{ "count", ARG_COUNT }, { "interval", ARG_INTERVAL },
};

static bool parse_interval(const char *word, uint32_t *ms, struct cause *cause)
{
	char *end;
	double seconds = strtod(word, &end);

	if (*end || !(seconds >= MIN_INTERVAL_S && seconds <= MAX_INTERVAL_S))
		return refuse(cause,
			      "interval takes %g to %d seconds, not '%.64s'",
			      MIN_INTERVAL_S, MAX_INTERVAL_S, word);
	*ms = seconds * 1000;
	return true;
}

static bool parse_argument(struct args *args, const struct keyword *keyword,
			   const char *word, struct cause *cause)
{
	const char *name = keyword->name;

	switch (keyword->arg) {
	case ARG_LINK:
		if (!parse_device(word, args->link, cause))
			return false;
		link_resolve(args->link);
		return true;
	case ARG_LQPN:
		return parse_number(name, word, 0, MAX_QPN, &args->lqpn, cause);
	case ARG_PID:
		return parse_number(name, word, 1, INT32_MAX, &args->pid,
				    cause);
	case ARG_DST:
		return parse_prefix(word, &args->dst, cause);
	case ARG_SPORT:
		return parse_number(name, word, 1, UINT16_MAX, &args->sport,
				    cause);
	case ARG_COUNT:
		return parse_number(name, word, 1, UINT32_MAX, &args->count,
				    cause);
	default:
		return parse_interval(word, &args->interval_ms, cause);
	}
}

static const struct keyword *find_keyword(const char *word,
					  unsigned int allowed)
{
	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++)
		if (keywords[i].arg & allowed &&
		    sb_word_is(word, keywords[i].name))
			return &keywords[i];
	die(EXIT_USAGE, "unexpected '%s'; try 'seqbalance help'", word);
}

struct args args_parse(int argc, char **argv, unsigned int allowed,
		       unsigned int required)
{
	struct args args = {};
	struct cause cause;

	for (int i = 0; i < argc; i += 2) {
		const struct keyword *keyword =
			find_keyword(argv[i], allowed | required);

		if (i + 1 == argc)
			die(EXIT_USAGE, "%s needs a value", keyword->name);
		if (args.given & keyword->arg)
			die(EXIT_USAGE, "%s is given twice", keyword->name);
		if (!parse_argument(&args, keyword, argv[i + 1], &cause))
			die(EXIT_USAGE, "%s", cause.text);
		args.given |= keyword->arg;
	}
	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++)
		if (keywords[i].arg & required & ~args.given)
			die(EXIT_USAGE, "%s is required", keywords[i].name);
	return args;
}

static bool number_is(struct json_object *object, const char *key,
		      uint32_t number)
{
	return get(object, key) && get_number(object, key) == number;
}

bool args_match(const struct args *args, struct json_object *object)
{
	if (args->given & ARG_LINK && !text_is(object, "dev_name", args->link))
		return false;
	if (args->given & ARG_LQPN && !number_is(object, "lqpn", args->lqpn))
		return false;
	if (args->given & ARG_PID && !number_is(object, "pid", args->pid))
		return false;
	return !(args->given & ARG_DST) ||
	       prefix_contains(&args->dst, get_text(object, "dst"));
}
