// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reading the kernel's counters in the course of a run. */
#include "watch.h"

#include <fcntl.h>
#include <unistd.h>

#include "util.h"

#define TEXT_SIZE 64

static int open_file(const char *path)
{
	int fd = open(path, O_RDONLY);

	if (fd < 0)
		err(EXIT_FAILURE, "cannot open %s", path);
	return fd;
}

static void read_text(int fd, char text[TEXT_SIZE])
{
	ssize_t len = pread(fd, text, TEXT_SIZE - 1, 0);

	if (len < 0)
		err(EXIT_FAILURE, "cannot read a counter");
	text[len] = '\0';
}

void watch_open(struct watch *watch)
{
	for (uint32_t i = 0; i < options.watched_count; i++)
		watch->fds[i] = open_file(options.watched[i]);
	watch->rows = json_object_new_array();
}

void watch_sample(struct watch *watch, uint64_t now_ns)
{
	struct json_object *row = json_object_new_array();
	char text[TEXT_SIZE];

	json_object_array_add(row, json_object_new_uint64(now_ns / NS_PER_US));
	for (uint32_t i = 0; i < options.watched_count; i++) {
		uint64_t count;

		read_text(watch->fds[i], text);
		count = strtoull(text, NULL, 10);
		json_object_array_add(row, json_object_new_uint64(count));
	}
	json_object_array_add(watch->rows, row);
}

/* Since boot, on a machine with one CPU, to a hundredth of a second. */
double watch_busy_seconds(void)
{
	int fd = open_file("/proc/uptime");
	char text[TEXT_SIZE], *idle;
	double uptime;

	read_text(fd, text);
	close(fd);
	uptime = strtod(text, &idle);
	return uptime - strtod(idle, NULL);
}
