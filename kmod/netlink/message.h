/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_NETLINK_MESSAGE_H
#define SB_NETLINK_MESSAGE_H

#include <net/genetlink.h>

#include "tables/qp.h"

#define SB_HOST_ONLY "only the host's network namespace may change this"

extern struct genl_family sb_family;

/* Fills the body of one message; non-zero if it does not fit. */
typedef int (*sb_netlink_fill)(struct sk_buff *skb, void *object);

/* An object, and the request that tells who will read of it; NULL for anyone. */
struct sb_netlink_view {
	const struct sk_buff *request;
	void *object;
};

static inline struct net *sb_netlink_reader(const struct sb_netlink_view *view)
{
	return sock_net(view->request->sk);
}

/* A missing attribute reads as 0. */
static inline u32 sb_netlink_number(const struct nlattr *attr)
{
	return attr ? nla_get_u32(attr) : 0;
}

/* Have a dump marked as interrupted if the settings' generation changes. */
static inline void sb_netlink_dump_of(struct netlink_callback *cb,
				      u32 generation)
{
	/* 0 would mean that there is nothing to compare. */
	cb->seq = generation + 1 ?: 1;
}

int sb_netlink_reply(struct genl_info *info, sb_netlink_fill fill,
		     void *object);
int sb_netlink_dump_one(struct sk_buff *skb, struct netlink_callback *cb,
			sb_netlink_fill fill, void *object);
/* `fill` gets a struct sb_netlink_view. */
int sb_netlink_dump_xarray(struct sk_buff *skb, struct netlink_callback *cb,
			   struct xarray *objects, sb_netlink_fill fill);
struct sk_buff *sb_netlink_build(u8 command, size_t size, sb_netlink_fill fill,
				 void *object);
int sb_netlink_put_address(struct sk_buff *skb, int type,
			   const struct in6_addr *address);
int sb_netlink_parse_address(const struct nlattr *attr,
			     struct in6_addr *address,
			     struct netlink_ext_ack *extack);
void sb_netlink_describe_ranges(void);
int sb_netlink_check_range(const struct nlattr *attr, int setting,
			   struct netlink_ext_ack *extack);
int sb_netlink_check_dscp(const struct nlattr *attr,
			  struct netlink_ext_ack *extack);
int sb_netlink_parse_port(const struct nlattr *attr, u16 *port,
			  struct netlink_ext_ack *extack);
int sb_netlink_check_owner(const struct sb_owner *owner, struct sk_buff *skb,
			   struct genl_info *info);
int sb_netlink_put_owner(struct sk_buff *skb, const struct sb_owner *owner,
			 const struct sk_buff *request);

/* A fill function returns this to leave an object out of a dump. */
#define SB_NETLINK_SKIP 1

#endif
