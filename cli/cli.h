/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What every subcommand uses. */
#ifndef CLI_H
#define CLI_H

#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>

#include "netlink.h"
#include "parse.h"

#define EXIT_USAGE 2
/* Until the next boot, as QPs and processes are. */
#define SAVED_FILE "/run/seqbalance.saved"

struct options {
	bool json;
	bool pretty;
	bool details;
	bool stats;
};

/*
 * A subcommand gets the words after its name, less the options above, and
 * returns the exit status. main.c answers "help" and checks stdout.
 */
int cmd_apply(struct options *opts, int argc, char **argv);
int cmd_check(struct options *opts, int argc, char **argv);
int cmd_dev_set(struct options *opts, int argc, char **argv);
int cmd_dev_show(struct options *opts, int argc, char **argv);
int cmd_key_new(struct options *opts, int argc, char **argv);
int cmd_key_show(struct options *opts, int argc, char **argv);
int cmd_metrics(struct options *opts, int argc, char **argv);
int cmd_monitor(struct options *opts, int argc, char **argv);
int cmd_path_map(struct options *opts, int argc, char **argv);
int cmd_path_show(struct options *opts, int argc, char **argv);
int cmd_path_trace(struct options *opts, int argc, char **argv);
int cmd_qp_history(struct options *opts, int argc, char **argv);
int cmd_qp_move(struct options *opts, int argc, char **argv);
int cmd_qp_pin(struct options *opts, int argc, char **argv);
int cmd_qp_restore(struct options *opts, int argc, char **argv);
int cmd_qp_save(struct options *opts, int argc, char **argv);
int cmd_qp_set(struct options *opts, int argc, char **argv);
int cmd_qp_show(struct options *opts, int argc, char **argv);
int cmd_qp_unpin(struct options *opts, int argc, char **argv);
int cmd_rule_show(struct options *opts, int argc, char **argv);
int cmd_split_test(struct options *opts, int argc, char **argv);
int cmd_run(struct options *opts, int argc, char **argv);
int cmd_set(struct options *opts, int argc, char **argv);
int cmd_stats(struct options *opts, int argc, char **argv);
int cmd_status(struct options *opts, int argc, char **argv);
int cmd_top(struct options *opts, int argc, char **argv);

/* run.c */

void run_print_help(void);
/* Returns the shim's path, to free, or NULL with the cause. */
char *find_shim(struct cause *cause);

/* args.c: "KEYWORD VALUE" pairs, in any order. */

enum {
	ARG_LINK = 1 << 0,
	ARG_LQPN = 1 << 1,
	ARG_PID = 1 << 2,
	ARG_DST = 1 << 3,
	ARG_SPORT = 1 << 4,
	ARG_COUNT = 1 << 5,
	ARG_INTERVAL = 1 << 6,
	ARG_QP_FILTER = ARG_LINK | ARG_LQPN | ARG_PID | ARG_DST,
};

struct args {
	unsigned int given;
	char link[DEVICE_NAME_SIZE];
	uint32_t lqpn;
	uint32_t pid;
	struct prefix dst;
	uint32_t sport;
	uint32_t count;
	uint32_t interval_ms;
};

/* Exits with EXIT_USAGE and the cause, unless the words are right. */
struct args args_parse(int argc, char **argv, unsigned int allowed,
		       unsigned int required);
/* Whether an object has the link, lqpn, pid and dst that were given. */
bool args_match(const struct args *args, struct json_object *object);

/* link.c: a device goes by its own name, or by its interface's. */

/* Puts the device's own name in @name, if the device exists. */
void link_resolve(char name[DEVICE_NAME_SIZE]);
/* A device may appear later, but its name may also be a slip. Takes "" too. */
void link_note_if_absent(const char *name);

/* process.c */

/* Gives an object that has only a pid its comm, if /proc shows us that. */
void process_add_name(struct json_object *object);
/* When it began, in clock ticks since boot; or 0 if there is no such process. */
uint64_t process_start_time(uint64_t pid);

/* output.c: messages and JSON. */

/* These write a line to stderr, with control bytes escaped. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
void die(int status, const char *format, ...)
	__attribute__((format(printf, 2, 3), noreturn));

/* Returns @pointer, or exits for lack of memory. */
void *must(void *pointer);

/* Replaces a regular file atomically, with what @print writes. */
void replace_file(const char *path, void (*print)(FILE *out, void *arg),
		  void *arg);

/* Prints @value as a line, or indented with -p, and frees it. */
void print_json(const struct options *opts, struct json_object *value);

/* A JSON array that is printed as it grows. Without -j, it prints nothing. */
struct list {
	const struct options *opts;
	size_t count;
};

void list_add(struct list *list, struct json_object *item);
void list_end(const struct list *list);

/* escape.c: names that someone else chose. */

/* Prints @name as one word of ASCII, and returns its width. */
int print_escaped(FILE *out, const char *name);
/* The same, as a string to free. */
char *escaped(const char *name);
/* A string that keeps its bytes, and prints as valid JSON in plain ASCII. */
struct json_object *new_text(const char *text);

/* object.c: JSON objects. A missing member reads as NULL, "" or 0. */

struct json_object *get(struct json_object *object, const char *key);
const char *get_text(struct json_object *object, const char *key);
uint64_t get_number(struct json_object *object, const char *key);
bool text_is(struct json_object *object, const char *key, const char *text);
/* These two create the member if it is missing. */
struct json_object *child_object(struct json_object *object, const char *key);
struct json_object *child_array(struct json_object *object, const char *key);
void put_text(struct json_object *object, const char *key, const char *text);
void put_number(struct json_object *object, const char *key, uint64_t number);
void add_number(struct json_object *object, const char *key, uint64_t amount);
/* Returns NULL past the end, and for a missing array. */
struct json_object *item_at(struct json_object *array, size_t index);
/* Walks an object with lh_entry_next(). Returns NULL if it is missing. */
struct lh_entry *first_member(struct json_object *object);

#endif
