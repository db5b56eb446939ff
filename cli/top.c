// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* top: the busiest processes and QPs, and the paths that are in use. */
#include <inttypes.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "peers.h"
#include "screen.h"

#define DEFAULT_INTERVAL_MS 1000
/* A rate takes two samples, and nobody wants to stare at a blank screen. */
#define FIRST_INTERVAL_MS 200
#define MAX_QPS 50
#define BAR_WIDTH 10
/* The title, three headings, and a blank line before each. */
#define FIXED_LINES 7
/* A full bar is at least this much queue, so that noise looks small. */
#define MIN_FULL_QUEUE_US 1000

struct top {
	struct args args;
	/* Bytes sent, by QP, at this sample and at the one before. */
	struct json_object *bytes;
	struct json_object *old_bytes;
	double time_s;
	double interval_s;
	struct json_object *frame;
	/* Totals by process, while a sample is taken. */
	struct json_object *processes;
};

static uint64_t rate_of(struct json_object *qp)
{
	return get_number(qp, "tx_bits_per_s");
}

/* One that pulls by READ sends little, and loads the fabric all the same. */
static uint64_t load_of(struct json_object *qp)
{
	return MAX(rate_of(qp),
		   get(qp, "qps") ? get_number(qp, "rate_kbit") * 1000 : 0);
}

static int by_rate(const void *a, const void *b)
{
	uint64_t left = load_of(*(struct json_object **)a);
	uint64_t right = load_of(*(struct json_object **)b);

	return (left < right) - (left > right);
}

static void keep_if_busiest(struct json_object *busiest, struct json_object *qp)
{
	size_t count = json_object_array_length(busiest);

	if (count == MAX_QPS &&
	    load_of(qp) <= load_of(item_at(busiest, MAX_QPS - 1)))
		return;
	json_object_array_put_idx(busiest, MIN(count, MAX_QPS - 1),
				  json_object_get(qp));
	json_object_array_sort(busiest, by_rate);
}

/* The kernel's QPs go by their module's name. */
static void add_to_process(struct top *top, struct json_object *qp)
{
	struct json_object *process;
	char key[64];

	snprintf(key, sizeof(key), "%s %s", get_text(qp, "pid"),
		 get(qp, "pid") ? "" : get_text(qp, "comm"));
	process = child_object(top->processes, key);
	json_object_object_add(process, "pid", json_object_get(get(qp, "pid")));
	json_object_object_add(process, "comm",
			       json_object_get(get(qp, "comm")));
	add_number(process, "qps", 1);
	add_number(process, "tx_bits_per_s", rate_of(qp));
	add_number(process, "rate_kbit", get_number(qp, "rate_kbit"));
}

static void sample_qp(struct json_object *qp, void *arg)
{
	uint64_t bytes = get_number(qp, "tx_bytes"), old;
	struct top *top = arg;
	char key[192];

	if (!args_match(&top->args, qp))
		return;
	snprintf(key, sizeof(key), "%" PRIu64 " %s %s %s",
		 get_number(qp, "rqpn"), get_text(qp, "src"),
		 get_text(qp, "dst"), get_text(qp, "dev_name"));
	put_number(top->bytes, key, bytes);

	/* A count that fell belongs to a new QP with an old one's number. */
	old = get_number(top->old_bytes, key);
	put_number(qp, "tx_bits_per_s",
		   (double)(bytes >= old ? bytes - old : bytes) * 8 /
			   top->interval_s);
	add_number(top->frame, "qps", 1);
	add_number(top->frame, "tx_bits_per_s", rate_of(qp));
	keep_if_busiest(get(top->frame, "qp"), qp);
	add_to_process(top, qp);
}

static void sample(struct top *top)
{
	struct timespec now;
	double now_s;

	clock_gettime(CLOCK_MONOTONIC, &now);
	now_s = (double)now.tv_sec + (double)now.tv_nsec / 1e9;
	top->interval_s = now_s - top->time_s;
	top->time_s = now_s;

	json_object_put(top->old_bytes);
	top->old_bytes = top->bytes;
	top->bytes = must(json_object_new_object());

	json_object_put(top->frame);
	top->frame = must(json_object_new_object());
	put_number(top->frame, "qps", 0);
	put_number(top->frame, "tx_bits_per_s", 0);
	child_array(top->frame, "qp");
	child_array(top->frame, "process");
	top->processes = must(json_object_new_object());
	json_object_object_add(top->frame, "peer",
			       peers_load(&top->args, sample_qp, top));
	for (struct lh_entry *entry = first_member(top->processes); entry;
	     entry = lh_entry_next(entry))
		keep_if_busiest(get(top->frame, "process"), lh_entry_v(entry));
	json_object_put(top->processes);
}

static void print_bar(uint64_t value, uint64_t full)
{
	uint64_t filled = full ? (value * BAR_WIDTH + full / 2) / full : 0;

	for (uint64_t i = 0; i < BAR_WIDTH; i++)
		putchar(i < filled ? '#' : '.');
}

/* These two return how many lines they took. */
static size_t print_processes(struct json_object *processes, size_t lines)
{
	struct json_object *process;
	size_t i;

	printf("\n%-9s%-17s%-6s%10s\n", "PID", "COMM", "QPS", "RATE");
	for (i = 0; i < lines && item_at(processes, i); i++) {
		process = item_at(processes, i);
		print_name(get(process, "pid") ? get_text(process, "pid") : "-",
			   9);
		print_name(get(process, "comm") ? get_text(process, "comm") :
						  "-",
			   17);
		printf("%-6s%10s ", get_text(process, "qps"),
		       format_bit_rate(load_of(process)).text);
		print_bar(load_of(process), load_of(item_at(processes, 0)));
		putchar('\n');
	}
	return i;
}

static size_t print_qps(struct json_object *qps, size_t lines)
{
	struct json_object *qp;
	size_t i;

	printf("\n%-7s%-7s%-12s%-6s%10s %-*s %-16s%s\n", "LINK", "LQPN", "COMM",
	       "SPORT", "RATE", BAR_WIDTH, "", "STATUS", "DST");
	for (i = 0; i < lines && item_at(qps, i); i++) {
		qp = item_at(qps, i);
		print_name(get_text(qp, "dev_name"), 7);
		print_name(get(qp, "lqpn") ? get_text(qp, "lqpn") : "-", 7);
		print_name(get(qp, "comm") ? get_text(qp, "comm") : "-", 12);
		printf("%-6s%10s ", get_text(qp, "sport"),
		       format_bit_rate(rate_of(qp)).text);
		print_bar(rate_of(qp), rate_of(item_at(qps, 0)));
		printf(" %-16s%s\n", get_text(qp, "status"),
		       get_text(qp, "dst"));
	}
	return i;
}

struct row {
	struct json_object *peer;
	struct json_object *path;
	uint64_t queue_us;
};

static int by_queue(const void *a, const void *b)
{
	const struct row *left = a, *right = b;

	return (left->queue_us < right->queue_us) -
	       (left->queue_us > right->queue_us);
}

/* The paths that carry a QP or have a fault, the longest queue first. */
static struct row *list_paths(struct json_object *peers, size_t *count)
{
	struct json_object *peer, *path;
	size_t room = 1;
	struct row *rows;

	for (size_t i = 0; (peer = item_at(peers, i)); i++)
		room += json_object_array_length(get(peer, "path"));
	rows = must(calloc(room, sizeof(*rows)));
	*count = 0;
	for (size_t i = 0; (peer = item_at(peers, i)); i++)
		for (size_t j = 0; (path = item_at(get(peer, "path"), j)); j++)
			if (get_number(path, "qps") || path_is_faulty(path))
				rows[(*count)++] = (struct row){
					peer, path, get_number(path, "queue_us")
				};
	qsort(rows, *count, sizeof(*rows), by_queue);
	return rows;
}

static void print_paths(struct json_object *peers, size_t lines)
{
	size_t count;
	struct row *rows = list_paths(peers, &count);

	printf("\n%-7s%-7s%-12s%-6s%10s %-*s %-16s%s\n", "LINK", "QPS",
	       "FEEDBACK", "SPORT", "QUEUE", BAR_WIDTH, "", "STATE", "DST");
	for (struct row *row = rows; row < rows + MIN(count, lines); row++) {
		print_name(get_text(row->peer, "dev_name"), 7);
		printf("%-7s%-12s%-6s%10s ", get_text(row->path, "qps"),
		       get_text(row->peer, "feedback"),
		       get_text(row->path, "sport"),
		       get(row->path, "queue_us") ?
			       format_us(row->queue_us).text :
			       "-");
		print_bar(row->queue_us,
			  MAX(rows->queue_us, MIN_FULL_QUEUE_US));
		printf(" %-16s%s\n", get_text(row->path, "state"),
		       get_text(row->peer, "dst"));
	}
	free(rows);
}

static void print_frame(struct json_object *frame, size_t lines)
{
	lines -= MIN(lines, FIXED_LINES);
	printf("QPs: %s, sending %s\n", get_text(frame, "qps"),
	       format_bit_rate(rate_of(frame)).text);
	lines -= print_processes(get(frame, "process"), lines / 3);
	lines -= print_qps(get(frame, "qp"), lines / 2);
	print_paths(get(frame, "peer"), lines);
}

static bool pause_for(unsigned int ms, bool on_screen)
{
	if (on_screen)
		return screen_wait(ms);
	usleep(ms * 1000);
	return true;
}

int cmd_top(struct options *opts, int argc, char **argv)
{
	struct top top = {
		.args = args_parse(argc, argv,
				   ARG_QP_FILTER | ARG_COUNT | ARG_INTERVAL, 0)
	};
	unsigned int interval_ms = top.args.interval_ms ?: DEFAULT_INTERVAL_MS;
	bool on_screen = !opts->json && isatty(STDOUT_FILENO);
	unsigned int wait_ms =
		on_screen ? MIN(interval_ms, FIRST_INTERVAL_MS) : interval_ms;
	uint64_t count = top.args.count ?: UINT64_MAX;

	module_check_link(&top.args);
	sample(&top);
	if (on_screen)
		screen_open();
	while (count-- && !fflush(stdout) && pause_for(wait_ms, on_screen)) {
		wait_ms = interval_ms;
		sample(&top);
		if (opts->json) {
			print_json(opts, json_object_get(top.frame));
		} else if (on_screen) {
			print_frame(top.frame, screen_clear());
		} else {
			print_frame(top.frame, FIXED_LINES + 3 * MAX_QPS);
			putchar('\n');
		}
	}
	json_object_put(top.frame);
	json_object_put(top.bytes);
	json_object_put(top.old_bytes);
	return EXIT_SUCCESS;
}
