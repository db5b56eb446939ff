/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The configuration file's parser: a pure function of the file's bytes. */
#ifndef CLI_CONFIG_FILE_H
#define CLI_CONFIG_FILE_H

#include "settings.h"

#define DEFAULT_CONFIG_FILE "/etc/seqbalance.conf"
#define CONFIG_MAX_BYTES (1 << 20)
/* Not counting a comment. */
#define CONFIG_MAX_LINE_BYTES 1024

struct config {
	struct settings settings;
	unsigned int device_count;
	unsigned int rule_count;
	struct override devices[SEQBALANCE_MAX_DEVICES];
	struct override rules[SEQBALANCE_MAX_RULES];
};

/* @line counts from 1, and is 0 for the file as a whole. */
typedef void config_error_handler(unsigned int line, const char *cause,
				  void *arg);

/*
 * Reports each bad line to @handler and returns how many errors there were.
 * @config is of use only if there was none. @text need not end in a NUL.
 */
unsigned int config_parse(const char *text, size_t size, struct config *config,
			  config_error_handler *handler, void *arg);

/* Adds what follows "dev" in a line, up to a NULL. */
bool config_parse_dev(struct config *config, char **words, struct cause *cause);

#endif
