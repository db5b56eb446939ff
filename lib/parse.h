/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Words into values. Nothing here prints, exits or allocates. */
#ifndef SB_LIB_PARSE_H
#define SB_LIB_PARSE_H

#include <seqbalance/settings.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* IB_DEVICE_NAME_MAX, which counts the final NUL. */
#define DEVICE_NAME_SIZE 64

/* Why a parser returned false. */
struct cause {
	char text[200];
};

/* An address is a prefix of full length. */
struct prefix {
	int family;
	unsigned int len;
	uint8_t bytes[16];
};

/* Fills in @cause and returns false. */
bool refuse(struct cause *cause, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* @name is for the message. Only a range has a second value. */
bool parse_value(const struct sb_values *values, const char *name,
		 const char *word, uint32_t *value, struct cause *cause);
bool parse_number(const char *name, const char *word, uint32_t min,
		  uint32_t max, uint32_t *number, struct cause *cause);

/* ADDRESS or ADDRESS/LENGTH. */
bool parse_prefix(const char *word, struct prefix *prefix, struct cause *cause);

/* NAME, NAME/1 or NAME:1. */
bool parse_device(const char *word, char name[DEVICE_NAME_SIZE],
		  struct cause *cause);
/* The first of a @list with commas. Leaves the rest there, or NULL. */
bool parse_next_device(const char **list, char name[DEVICE_NAME_SIZE],
		       struct cause *cause);

/* Of the address, in bytes. */
unsigned int prefix_size(const struct prefix *prefix);
bool prefix_contains(const struct prefix *prefix, const char *address);

#endif
