/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A client for the module's generic netlink family. It never prints or exits:
 * a call that fails returns a negative errno and leaves its cause in ->error.
 */
#ifndef SB_LIB_NETLINK_H
#define SB_LIB_NETLINK_H

#include <netlink/attr.h>
#include <netlink/msg.h>
#include <stdbool.h>
#include <stdint.h>
#include <uapi/linux/seqbalance.h>

struct sb_netlink {
	struct nl_sock *sock;
	int family;
	char error[256];
};

/* Takes the attributes of one message. */
typedef void sb_netlink_handler(const struct nlattr *attrs, int len, void *arg);

/* Returns -ENOENT if the module is not loaded. A failure needs no close. */
int sb_netlink_open(struct sb_netlink *nl);
void sb_netlink_close(struct sb_netlink *nl);

/* An empty request with room for @size bytes of attributes, or NULL. */
struct nl_msg *sb_netlink_message(const struct sb_netlink *nl, uint8_t cmd,
				  size_t size);

/* Sends and frees @msg, and gives any reply to @handler, which may be NULL. */
int sb_netlink_request(struct sb_netlink *nl, struct nl_msg *msg,
		       sb_netlink_handler *handler, void *arg);

/* The same for commands that take no attributes. */
int sb_netlink_get(struct sb_netlink *nl, uint8_t cmd,
		   sb_netlink_handler *handler, void *arg);
int sb_netlink_dump(struct sb_netlink *nl, uint8_t cmd,
		    sb_netlink_handler *handler, void *arg);

/* Connects to no family, but hears of each that appears. It never blocks. */
int sb_netlink_watch(struct sb_netlink *nl);
/* Reads all the news. Returns true if the module may have been loaded. */
bool sb_netlink_loaded(struct sb_netlink *nl);

/* A u32 or a u64. One that is missing reads as 0. */
uint64_t sb_netlink_number(const struct nlattr *attrs, int len, int type);

/* Joins the events group. Make requests on another connection from then on. */
int sb_netlink_subscribe(struct sb_netlink *nl);

/*
 * Waits for events and gives them to @handler. Returns -ENOBUFS, which is not
 * fatal, if some were lost, and -ENOENT when the module is unloaded.
 */
int sb_netlink_listen(struct sb_netlink *nl, sb_netlink_handler *handler,
		      void *arg);

#endif
