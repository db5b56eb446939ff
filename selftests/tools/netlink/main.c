// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Checks that the family refuses what it should, says why, and changes nothing. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <uapi/linux/seqbalance.h>

#include "exchange.h"

#define EXIT_USAGE 2
#define FLOOD_MOVES 4200

static const char usage[] =
	"Usage: bad_requests refused|accepted|denied|crossed|flood DEVICE LQPN\n"
	"\n"
	"  refused   bad requests fail with a message, and change nothing\n"
	"  accepted  their valid neighbours take effect\n"
	"  denied    without privilege, those get EPERM and change nothing\n"
	"  crossed   a dump says so if the settings change during it\n"
	"  flood     ask for more moves than the history holds\n"
	"\n"
	"The QP must be idle, and use IPv4. The module's settings are overwritten.\n";

static void describe_attribute(const struct nlattr *attribute, FILE *out)
{
	const uint8_t *bytes = (const uint8_t *)attribute;

	for (int i = 0; i < attribute->nla_len; i++)
		fprintf(out, "%02x", bytes[i]);
}

static void describe_placement(const struct nlattr *attribute, FILE *out)
{
	switch (nla_type(attribute)) {
	case SEQBALANCE_A_QP_SPORT:
	case SEQBALANCE_A_QP_PENDING_SPORT:
	case SEQBALANCE_A_QP_PINNED:
	case SEQBALANCE_A_QP_SETTINGS:
		describe_attribute(attribute, out);
	}
}

static void note_peer(const struct nlattr *attribute,
		      FILE *out __attribute__((unused)))
{
	if (nla_type(attribute) == SEQBALANCE_A_QP_RQPN)
		target.rqpn = nla_get_u32(attribute);
	if (nla_type(attribute) == SEQBALANCE_A_QP_DST)
		target.ipv4_dst = nla_get_u32(attribute);
}

static void must_accept(const struct request *request, reply_reader reader,
			FILE *out)
{
	struct verdict verdict = exchange(request, reader, out);

	if (verdict.error)
		errx(EXIT_FAILURE, "%s: %s: %s", request->name,
		     strerror(verdict.error), verdict.message);
}

/* All that a request can change, as a string for the caller to free. */
static char *snapshot(void)
{
	struct request get = { .name = "snapshot",
			       .command = SEQBALANCE_CMD_CONFIG_GET };
	size_t length;
	char *text;
	FILE *out = open_memstream(&text, &length);

	if (!out)
		err(EXIT_FAILURE, "open_memstream");
	must_accept(&get, describe_attribute, out);
	get.flags = NLM_F_DUMP;
	must_accept(&get, describe_attribute, out);
	get.command = SEQBALANCE_CMD_QP_GET;
	must_accept(&get, describe_placement, out);
	fclose(out);
	return text;
}

/* A judge returns what is wrong, or NULL. */
typedef const char *(*judge)(const struct request *request,
			     const struct verdict *verdict, bool changed);

static const char *judge_refused(const struct request *request,
				 const struct verdict *verdict, bool changed)
{
	if (!verdict->error)
		return "accepted";
	if (request->error && verdict->error != request->error)
		return "wrong error";
	if (!request->unexplained && !verdict->message[0])
		return "no message";
	return changed ? "changed something" : NULL;
}

static const char *judge_accepted(const struct request *request
				  __attribute__((unused)),
				  const struct verdict *verdict, bool changed)
{
	if (verdict->error)
		return "refused";
	return changed ? NULL : "changed nothing";
}

static const char *judge_denied(const struct request *request
				__attribute__((unused)),
				const struct verdict *verdict, bool changed)
{
	if (verdict->error != EPERM)
		return "not EPERM";
	if (!verdict->message[0])
		return "no message";
	return changed ? "changed something" : NULL;
}

static const char *judge_crossed(const struct request *request,
				 const struct verdict *verdict,
				 bool changed __attribute__((unused)))
{
	if (verdict->error)
		return "refused";
	if (request->meanwhile)
		return verdict->interrupted ? NULL : "not marked";
	return verdict->interrupted ? "marked" : NULL;
}

static bool passes(const struct request *request, judge find_fault)
{
	char *before = snapshot();
	struct verdict verdict = exchange(request, NULL, NULL);
	char *after = snapshot();
	const char *fault =
		find_fault(request, &verdict, strcmp(before, after) != 0);

	printf("%s: %s", request->name,
	       verdict.message[0] ? verdict.message : strerror(verdict.error));
	if (fault)
		printf(" [FAILED: %s]", fault);
	putchar('\n');
	free(before);
	free(after);
	return !fault;
}

static int run(const struct request *requests, judge find_fault)
{
	int status = EXIT_SUCCESS;

	for (; requests->name; requests++)
		if (!passes(requests, find_fault))
			status = EXIT_FAILURE;
	return status;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		goto usage;
	snprintf(target.device, sizeof(target.device), "%s", argv[2]);
	target.lqpn = strtoul(argv[3], NULL, 0);
	exchange_open();
	must_accept(&get_target, note_peer, NULL);

	if (!strcmp(argv[1], "refused")) {
		must_accept(&baseline, NULL, NULL);
		return run(bad_requests, judge_refused);
	}
	if (!strcmp(argv[1], "accepted"))
		return run(good_requests, judge_accepted);
	if (!strcmp(argv[1], "denied"))
		return run(good_requests, judge_denied);
	if (!strcmp(argv[1], "crossed"))
		return run(crossed_dumps, judge_crossed);
	if (!strcmp(argv[1], "flood")) {
		for (int i = 0; i < FLOOD_MOVES; i++)
			must_accept(&any_move, NULL, NULL);
		return EXIT_SUCCESS;
	}
usage:
	fputs(usage, stderr);
	return EXIT_USAGE;
}
