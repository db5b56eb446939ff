/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The netlink family as tables. decode.c turns messages into JSON objects by
 * them, and text.c prints those objects. Each table ends with an empty entry.
 */
#ifndef CLI_SCHEMA_H
#define CLI_SCHEMA_H

#include "cli.h"

enum kind {
	KIND_NUMBER,
	KIND_US,
	KIND_MS,
	KIND_BYTES,
	KIND_KBIT,
	KIND_TEXT,
	KIND_LINK,
	KIND_ADDRESS,
	KIND_ENUM,
	KIND_FLAG,
	KIND_SETTINGS,
	KIND_COUNTERS,
	KIND_NEST,
	KIND_NESTS,
};

/* When text shows a field. JSON always does. */
enum view {
	VIEW_BRIEF,
	VIEW_DETAILS,
	VIEW_STATS,
	/* The subcommand words it. */
	VIEW_CUSTOM,
};

struct field {
	const char *name;
	/* 0 for a field that the command adds itself. */
	int attr;
	enum kind kind;
	enum view view;
	/* Is null in JSON when it is missing, where others are left out. */
	bool nullable;
	const struct sb_name *names;
	const struct field *nested;
};

extern const struct sb_name source_names[], reason_names[], status_names[],
	feedback_names[], path_state_names[], event_type_names[], limit_names[];
extern const struct field config_fields[], override_fields[], stats_fields[],
	dev_fields[], path_fields[], peer_fields[], qp_fields[], event_fields[];

/* These have words for a name that only a newer module knows, too. */
const char *enum_meaning(const struct sb_name *names, const char *name);
const char *counter_meaning(const char *name);

/* The counters that begin so are moves by reason. */
#define MOVES_FOR "moves_for_"
/* Returns the reason that a counter stands for, or NULL. */
const char *counter_reason(const char *name);

/* decode.c */

struct json_object *decode(const struct field *fields,
			   const struct nlattr *attrs, int len);
struct json_object *new_enum(const struct sb_name *names, uint32_t value);

/* text.c */

/* Returned by value, so that one printf() can take several. */
struct quantity {
	char text[24];
};

struct quantity format_us(uint64_t us);
struct quantity format_bytes(uint64_t bytes);
struct quantity format_bit_rate(uint64_t bits_per_s);

/* Prints @indent and a line of "NAME VALUE" pairs, if there are any. */
void print_fields(const char *indent, const struct field *fields,
		  struct json_object *object, enum view view);
void print_heading(const struct field *fields);
void print_row(const struct field *fields, struct json_object *object);
/* Prints a line such as "    status pinned: it is pinned to its port". */
void print_meaning(struct json_object *object, const char *key,
		   const struct sb_name *names);
/* Pads with spaces up to @width. */
void print_name(const char *name, int width);

#endif
