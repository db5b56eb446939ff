/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Peers, with every source port that is known towards each. */
#ifndef CLI_PEERS_H
#define CLI_PEERS_H

#include "module.h"

/*
 * Returns the peers that match @args' link and dst. Their "path" has the
 * probed ports and those in use, in order, each with its number of "qps".
 * That takes a dump of the QPs, which @each_qp sees too unless it is NULL.
 */
struct json_object *peers_load(const struct args *args, object_handler *each_qp,
			       void *arg);

struct key {
	char text[192];
};

/* @object is a peer or a QP. Port 0 stands for the peer itself. */
struct key peers_key(struct json_object *object, uint64_t sport);

bool peer_gives_feedback(struct json_object *peer);
bool path_is_faulty(struct json_object *path);

#endif
