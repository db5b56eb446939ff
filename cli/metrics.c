// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* metrics, in Prometheus' text format. */
#include <inttypes.h>
#include <string.h>

#include "census.h"
#include "module.h"

#define METRIC_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_"
#define US_PER_S 1000000

static void print_family(FILE *out, const char *name, const char *type,
			 const char *help)
{
	fprintf(out, "# HELP seqbalance_%s %s.\n# TYPE seqbalance_%s %s\n",
		name, help, name, type);
}

/* The value reads as in text output, so distinct names stay distinct. */
static void print_label(FILE *out, const char *label, const char *value)
{
	char *text = escaped(value);

	fprintf(out, "%s=\"", label);
	for (const char *next = text; *next; next++) {
		if (*next == '\\')
			putc('\\', out);
		putc(*next, out);
	}
	putc('"', out);
	free(text);
}

/* Prometheus counts seconds, and the module microseconds. */
static void print_sample(FILE *out, const char *name,
			 struct json_object *device, const char *label,
			 const char *label_value, uint64_t value)
{
	fprintf(out, "seqbalance_%s{", name);
	print_label(out, "device", get_text(device, "name"));
	if (label) {
		putc(',', out);
		print_label(out, label, label_value);
	}
	if (strstr(name, "_seconds"))
		fprintf(out, "} %" PRIu64 ".%06" PRIu64 "\n", value / US_PER_S,
			value % US_PER_S);
	else
		fprintf(out, "} %" PRIu64 "\n", value);
}

static void print_modes(FILE *out, struct json_object *devices)
{
	struct json_object *device;

	print_family(out, "mode", "gauge",
		     "1 for the mode that a device is in");
	for (size_t i = 0; (device = item_at(devices, i)); i++)
		for (const struct sb_name *mode = sb_mode_names; mode->name;
		     mode++)
			print_sample(out, "mode", device, "mode", mode->name,
				     text_is(get(device, "settings"), "mode",
					     mode->name));
}

/* Prints the census's tally NAME_by_LABEL. */
static void print_tally(FILE *out, struct json_object *devices,
			const char *name, const char *label, const char *help)
{
	struct json_object *device;
	char key[32];

	snprintf(key, sizeof(key), "%s_by_%s", name, label);
	print_family(out, name, "gauge", help);
	for (size_t i = 0; (device = item_at(devices, i)); i++)
		for (struct lh_entry *entry = first_member(get(device, key));
		     entry; entry = lh_entry_next(entry))
			print_sample(out, name, device, label,
				     lh_entry_k(entry),
				     json_object_get_uint64(lh_entry_v(entry)));
}

static void print_moves(FILE *out, struct json_object *device)
{
	for (struct lh_entry *entry = first_member(get(device, "counter"));
	     entry; entry = lh_entry_next(entry)) {
		const char *reason = counter_reason(lh_entry_k(entry));

		if (reason)
			print_sample(out, "moves_total", device, "reason",
				     reason,
				     json_object_get_uint64(lh_entry_v(entry)));
	}
}

static void print_counter(FILE *out, struct json_object *devices,
			  const char *prefix, const char *counter)
{
	const char *unit = strrchr(counter, '_');
	bool is_time = unit && !strcmp(unit, "_us");
	struct json_object *device;
	char name[128];

	snprintf(name, sizeof(name), "%s%.*s%s_total", prefix,
		 (int)(is_time ? (size_t)(unit - counter) : strlen(counter)),
		 counter, is_time ? "_seconds" : "");
	print_family(out, name, "counter", counter_meaning(counter));
	for (size_t i = 0; (device = item_at(devices, i)); i++) {
		struct json_object *value =
			get(get(device, "counter"), counter);

		if (value)
			print_sample(out, name, device, NULL, NULL,
				     json_object_get_uint64(value));
	}
}

/* Every device has the same counters, so the first one's names serve. */
static void print_counters(FILE *out, struct json_object *devices,
			   const char *prefix)
{
	for (struct lh_entry *entry =
		     first_member(get(item_at(devices, 0), "counter"));
	     entry; entry = lh_entry_next(entry)) {
		const char *name = lh_entry_k(entry);

		/* One invalid name would make Prometheus drop the whole file. */
		if (!counter_reason(name) &&
		    !name[strspn(name, METRIC_LETTERS)])
			print_counter(out, devices, prefix, name);
	}
}

void metrics_print(FILE *out, struct json_object *devices,
		   struct json_object *rxe)
{
	struct json_object *device;

	print_family(out, "up", "gauge", "Whether the module is loaded");
	fprintf(out, "seqbalance_up %d\n", !!devices);
	if (item_at(devices, 0)) {
		print_modes(out, devices);
		print_tally(out, devices, "qps", "status",
			    "QPs, by what they are doing");
		print_tally(out, devices, "senders", "limit",
			    "QPs that send requests, by what limits them");
		print_tally(out, devices, "peers", "feedback",
			    "Peers, by the best feedback that they have given");
		print_tally(out, devices, "paths", "state",
			    "Known source ports, by their state");
		print_family(out, "moves_total", "counter",
			     "Moves to another source port, by reason");
		for (size_t i = 0; (device = item_at(devices, i)); i++)
			print_moves(out, device);
		print_counters(out, devices, "");
	}
	print_counters(out, rxe, "rxe_");
}

static void print_census(FILE *out, void *census)
{
	struct json_object *rxe = census_rxe();

	metrics_print(out, get(census, "device"), rxe);
	json_object_put(rxe);
}

static const char *parse_output(int argc, char **argv)
{
	static const char joined[] = "--output=";

	if (!argc)
		return NULL;
	if (argc == 2 && sb_word_is(*argv, "--output"))
		return argv[1];
	if (argc == 1 && !strncasecmp(*argv, joined, strlen(joined)))
		return *argv + strlen(joined);
	die(EXIT_USAGE, "metrics takes only --output FILE");
}

int cmd_metrics(struct options *opts, int argc, char **argv)
{
	const char *path = parse_output(argc, argv);
	struct json_object *census;

	if (opts->json)
		die(EXIT_USAGE,
		    "metrics has no JSON form; try 'seqbalance -j status'");
	census = module_try() ? census_take() : NULL;
	if (path)
		replace_file(path, print_census, census);
	else
		print_census(stdout, census);
	json_object_put(census);
	return EXIT_SUCCESS;
}
