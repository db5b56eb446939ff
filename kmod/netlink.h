/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SB_NETLINK_H
#define SB_NETLINK_H

#include <net/genetlink.h>

#include "qp.h"

extern struct genl_family sb_family;

/* Fills the body of one message; non-zero if it does not fit. */
typedef int (*sb_netlink_fill)(struct sk_buff *skb, void *object);

/* An object, and the request that tells who will read of it; NULL for anyone. */
struct sb_netlink_view {
	const struct sk_buff *request;
	void *object;
};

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
void sb_netlink_notify(u8 command, sb_netlink_fill fill, void *object);
int sb_netlink_put_address(struct sk_buff *skb, int type,
			   const struct in6_addr *address);
int sb_netlink_parse_address(const struct nlattr *attr,
			     struct in6_addr *address,
			     struct netlink_ext_ack *extack);
int sb_netlink_parse_port(const struct nlattr *attr, u16 *port,
			  struct netlink_ext_ack *extack);
int sb_netlink_check_owner(const struct sb_owner *owner, struct sk_buff *skb,
			   struct genl_info *info);
int sb_netlink_put_owner(struct sk_buff *skb, const struct sb_owner *owner,
			 const struct sk_buff *request);
int sb_netlink_init(void);
void sb_netlink_exit(void);

/* A fill function returns this to leave an object out of a dump. */
#define SB_NETLINK_SKIP 1

/* netlink_config.c */
extern const struct nla_policy sb_config_policy[SEQBALANCE_A_CONFIG_RULE + 1];
extern const struct nla_policy
	sb_settings_policy[SEQBALANCE_A_SETTINGS_MAX + 1];
int sb_netlink_parse_settings(const struct nlattr *nest, struct sb_patch *patch,
			      struct netlink_ext_ack *extack);
int sb_netlink_put_settings(struct sk_buff *skb, int type,
			    const struct sb_config *config, unsigned long mask);
int sb_netlink_put_resolved(struct sk_buff *skb, const struct sb_config *config,
			    const struct sb_origin *origin);
int sb_netlink_config_get(struct sk_buff *skb, struct genl_info *info);
int sb_netlink_config_dump(struct sk_buff *skb, struct netlink_callback *cb);
int sb_netlink_config_set(struct sk_buff *skb, struct genl_info *info);

/* netlink_show.c */
int sb_netlink_put_qp(struct sk_buff *skb, void *view);
int sb_netlink_stats_get(struct sk_buff *skb, struct genl_info *info);
int sb_netlink_device_dump(struct sk_buff *skb, struct netlink_callback *cb);
int sb_netlink_peer_dump(struct sk_buff *skb, struct netlink_callback *cb);
int sb_netlink_qp_dump(struct sk_buff *skb, struct netlink_callback *cb);

/* netlink_app.c */
int sb_netlink_app_set(struct sk_buff *skb, struct genl_info *info);

/* netlink_qp.c */
struct sb_device *sb_netlink_find_device(struct genl_info *info);
int sb_netlink_qp_get(struct sk_buff *skb, struct genl_info *info);
int sb_netlink_qp_set(struct sk_buff *skb, struct genl_info *info);
int sb_netlink_qp_steer(struct sk_buff *skb, struct genl_info *info);

#endif
