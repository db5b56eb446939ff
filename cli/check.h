/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The parts of "seqbalance check". */
#ifndef CLI_CHECK_H
#define CLI_CHECK_H

#include "cli.h"

#define LINE_SIZE 256
#define RDMA_DEVICES "/sys/class/infiniband"

enum result {
	CHECK_OK,
	CHECK_WARN,
	CHECK_FAIL,
};

struct findings {
	struct list list;
	/* What the next findings are about. */
	const char *topic;
	bool failed;
};

/* @fix is NULL for CHECK_OK. */
void report(struct findings *findings, enum result result, const char *fix,
	    const char *format, ...) __attribute__((format(printf, 4, 5)));

/* Reads a file's first line. Leaves it empty and returns false if it cannot. */
bool read_first_line(char line[LINE_SIZE], const char *path_format, ...)
	__attribute__((format(printf, 2, 3)));

/* What modprobe would load. Texts that it lacks are empty. */
struct module_file {
	bool installed;
	bool is_signed;
	char path[LINE_SIZE];
	char version[LINE_SIZE];
	char srcversion[LINE_SIZE];
};

bool module_is_loaded(void);
void check_module(struct findings *findings, struct module_file *file);
void check_signature(struct findings *findings, const struct module_file *file);

/* @dir is in RDMA_DEVICES. Returns false unless it is an rxe device. */
bool read_rxe_netdev(const char *dir, char netdev[LINE_SIZE]);
void check_devices(struct findings *findings);
/* Packets that all rxe devices have sent and received. */
uint64_t rxe_packets(void);

void check_conntrack(struct findings *findings);
void check_key(struct findings *findings);
void check_shim(struct findings *findings);

#endif
