/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Requests written as data, so that they can be as wrong as a test likes. */
#ifndef REQUEST_H
#define REQUEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A list of these ends with a type of 0. */
struct attribute {
	int type;
	const char *text;
	const void *data;
	size_t length;
	const struct attribute *children;
	/* How many to send, if more than one. */
	unsigned int copies;
	/* Send "dev0", "dev1" and so on, and not the data. */
	bool numbered;
	/* Claim this many bytes more than there are. */
	unsigned int overrun;
};

/* A list of these ends with a NULL name. */
struct request {
	const char *name;
	const struct attribute *attributes;
	/* Made on another socket, before the replies to this one are read. */
	const struct request *meanwhile;
	int command;
	int flags;
	/* The errno, where only one is right. */
	int error;
	/* Generic netlink refuses it before the family can say why. */
	bool unexplained;
};

/* A live QP, for the requests that need one. */
struct target {
	char device[64];
	uint32_t lqpn;
	uint32_t rqpn;
	uint32_t ipv4_dst;
};

extern struct target target;
extern const struct request get_target;
extern const struct request baseline;
extern const struct request any_move;
extern const struct request crossed_dumps[];
extern const struct request bad_requests[];
extern const struct request good_requests[];

#endif
