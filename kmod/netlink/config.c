// SPDX-License-Identifier: GPL-2.0
/* Reading and changing settings over netlink. */
#include <seqbalance/version.h>

#include "netlink/config.h"
#include "netlink/policy.h"

#define IPV4_MAPPED_BITS 96
#define TOO_MANY_DEVICES "too many devices with settings: the limit is 256"
#define TOO_MANY_RULES "too many rules: the limit is 1024"

static_assert(SEQBALANCE_MAX_DEVICES == 256 && SEQBALANCE_MAX_RULES == 1024);

int sb_netlink_put_settings(struct sk_buff *skb, int type,
			    const struct sb_config *config, unsigned long mask)
{
	struct nlattr *nest = nla_nest_start(skb, type);
	int attribute = 1;

	if (!nest)
		return -EMSGSIZE;
	for_each_set_bit_from(attribute, &mask, ARRAY_SIZE(sb_settings))
		if (nla_put_u32(skb, attribute,
				sb_setting_get(config, attribute)))
			return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

/* A QP's settings, and where each has come from. */
int sb_netlink_put_resolved(struct sk_buff *skb, const struct sb_config *config,
			    const struct sb_origin *origin)
{
	struct nlattr *nest = nla_nest_start(skb, SEQBALANCE_A_QP_SOURCES);
	int attribute;

	if (!nest)
		return -EMSGSIZE;
	for (attribute = 1; attribute < SB_SETTING_COUNT; attribute++)
		if (nla_put_u32(skb, attribute, origin->sources[attribute]))
			return -EMSGSIZE;
	nla_nest_end(skb, nest);
	if (origin->rule &&
	    nla_put_u32(skb, SEQBALANCE_A_QP_RULE, origin->rule))
		return -EMSGSIZE;
	return sb_netlink_put_settings(skb, SEQBALANCE_A_QP_SETTINGS, config,
				       ~0UL);
}

static int put_global(struct sk_buff *skb, void *config)
{
	return nla_put_string(skb, SEQBALANCE_A_CONFIG_VERSION, SEQBALANCE_VERSION) ?:
		       sb_netlink_put_settings(skb,
					       SEQBALANCE_A_CONFIG_SETTINGS,
					       config, ~0UL);
}

int sb_netlink_config_get(struct sk_buff *skb, struct genl_info *info)
{
	struct sb_config config;

	sb_config_get(&config, NULL, NULL, 0, NULL);
	return sb_netlink_reply(info, put_global, &config);
}

static int put_override(struct sk_buff *skb, int type,
			const struct sb_override *override)
{
	int mapped = ipv6_addr_v4mapped(&override->dst) ? IPV4_MAPPED_BITS : 0;
	struct nlattr *nest = nla_nest_start(skb, type);

	if (!nest)
		return -EMSGSIZE;
	if (override->device[0] &&
	    nla_put_string(skb, SEQBALANCE_A_OVERRIDE_DEV_NAME,
			   override->device))
		return -EMSGSIZE;
	if (override->dst_len >= 0 &&
	    (sb_netlink_put_address(skb, SEQBALANCE_A_OVERRIDE_DST,
				    &override->dst) ||
	     nla_put_u32(skb, SEQBALANCE_A_OVERRIDE_DST_LEN,
			 override->dst_len - mapped)))
		return -EMSGSIZE;
	if (override->dscp >= 0 &&
	    nla_put_u32(skb, SEQBALANCE_A_OVERRIDE_DSCP, override->dscp))
		return -EMSGSIZE;
	if (sb_netlink_put_settings(skb, SEQBALANCE_A_OVERRIDE_SETTINGS,
				    &override->patch.values,
				    override->patch.mask))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int put_device_override(struct sk_buff *skb, void *override)
{
	return put_override(skb, SEQBALANCE_A_CONFIG_DEVICE, override);
}

static int put_rule(struct sk_buff *skb, void *override)
{
	return put_override(skb, SEQBALANCE_A_CONFIG_RULE, override);
}

int sb_netlink_config_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	long *device = &cb->args[0], *rule = &cb->args[1],
	     *begun = &cb->args[2];
	struct sb_overrides *all;
	struct sb_config config;
	int err = 0;

	/* Requests are serialised, so the overrides are of this generation. */
	sb_netlink_dump_of(cb, sb_config_get(&config, NULL, NULL, 0, NULL));
	if (!*begun)
		err = sb_netlink_dump_one(skb, cb, put_global, &config);
	*begun = !err;

	rcu_read_lock();
	/* These name the host's devices and networks. */
	all = net_eq(sock_net(cb->skb->sk), &init_net) ?
		      rcu_dereference(sb_overrides) :
		      NULL;
	while (all && !err && *device < all->device_count) {
		err = sb_netlink_dump_one(skb, cb, put_device_override,
					  &all->devices[*device]);
		*device += !err;
	}
	while (all && !err && *rule < all->rule_count) {
		err = sb_netlink_dump_one(skb, cb, put_rule,
					  &all->rules[*rule]);
		*rule += !err;
	}
	rcu_read_unlock();
	return skb->len ?: err;
}

static int refuse(struct netlink_ext_ack *extack, const struct nlattr *attr,
		  const char *why, int err)
{
	NL_SET_BAD_ATTR(extack, attr);
	extack->_msg = why;
	return err;
}

int sb_netlink_parse_settings(const struct nlattr *nest, struct sb_patch *patch,
			      struct netlink_ext_ack *extack)
{
	struct sb_patch given = {};
	const struct nlattr *attr;
	int left;

	nla_for_each_nested(attr, nest, left)
		if (sb_netlink_check_range(attr, nla_type(attr), extack) ||
		    sb_patch_set(&given, nla_type(attr), nla_get_u32(attr)))
			return -ERANGE;
	if (hweight_long(given.mask & SB_PORT_SETTINGS) == 1)
		return refuse(extack, nest,
			      "port_min and port_max must be given together",
			      -EINVAL);
	if (given.values.port_min > given.values.port_max)
		return refuse(extack, nest, "port_min is above port_max",
			      -EINVAL);

	sb_patch_merge(&given, patch);
	return 0;
}

static int parse_prefix(const struct nlattr *dst, const struct nlattr *dst_len,
			struct sb_override *rule,
			struct netlink_ext_ack *extack)
{
	if (!dst || !dst_len)
		return refuse(extack, dst ?: dst_len,
			      "dst and dst_len must be given together",
			      -EINVAL);
	if (sb_netlink_parse_address(dst, &rule->dst, extack))
		return -EINVAL;
	if (nla_get_u32(dst_len) > nla_len(dst) * BITS_PER_BYTE)
		return refuse(extack, dst_len,
			      "the prefix is longer than its address", -ERANGE);

	rule->dst_len = nla_get_u32(dst_len);
	if (nla_len(dst) == sizeof(__be32))
		rule->dst_len += IPV4_MAPPED_BITS;
	else
		ipv6_addr_prefix(&rule->dst, nla_data(dst), rule->dst_len);
	return 0;
}

/* A list, or a name with a port, would wait for its device for ever. */
static int parse_name(const struct nlattr *attr, struct sb_override *override,
		      struct netlink_ext_ack *extack)
{
	const char *name = override->device, *colon;

	nla_strscpy(override->device, attr, sizeof(override->device));
	if (!name[0])
		return refuse(extack, attr, "the device name is empty",
			      -EINVAL);
	colon = strrchr(name, ':');
	if (strpbrk(name, ",/") ||
	    (colon && !colon[1 + strspn(colon + 1, "0123456789")]))
		return refuse(extack, attr,
			      "dev_name takes one name, without a port",
			      -EINVAL);
	return 0;
}

/* Sets what `override` matches, and adds to its settings. */
static int parse_override(const struct nlattr *nest,
			  struct sb_override *override,
			  struct netlink_ext_ack *extack)
{
	struct nlattr *attrs[ARRAY_SIZE(seqbalance_override_nl_policy)];
	struct nlattr *name, *dst, *dst_len, *dscp, *settings;
	int err;

	err = nla_parse_nested(attrs, ARRAY_SIZE(attrs) - 1, nest,
			       seqbalance_override_nl_policy, extack);
	if (err)
		return err;
	name = attrs[SEQBALANCE_A_OVERRIDE_DEV_NAME];
	dst = attrs[SEQBALANCE_A_OVERRIDE_DST];
	dst_len = attrs[SEQBALANCE_A_OVERRIDE_DST_LEN];
	dscp = attrs[SEQBALANCE_A_OVERRIDE_DSCP];
	settings = attrs[SEQBALANCE_A_OVERRIDE_SETTINGS];

	if (!settings)
		return refuse(extack, nest, "a device or rule needs settings",
			      -EINVAL);
	if (name && parse_name(name, override, extack))
		return -EINVAL;
	if (nla_type(nest) == SEQBALANCE_A_CONFIG_DEVICE &&
	    (!name || dst || dst_len || dscp))
		return refuse(extack, nest,
			      "a device needs a name, and takes no dst or dscp",
			      -EINVAL);
	err = sb_netlink_check_dscp(dscp, extack);
	if (err)
		return err;

	override->dscp = dscp ? nla_get_u32(dscp) : -1;
	override->dst_len = -1;
	if (dst || dst_len)
		err = parse_prefix(dst, dst_len, override, extack);
	return err   ?:
		       sb_netlink_parse_settings(settings, &override->patch,
						 extack);
}

static int add_device(const struct nlattr *nest, struct sb_overrides *all,
		      struct netlink_ext_ack *extack)
{
	struct sb_override given = {}, *device;
	int err = parse_override(nest, &given, extack);

	if (err)
		return err;
	for (device = all->devices; device < all->devices + all->device_count;
	     device++) {
		if (!strcmp(device->device, given.device)) {
			sb_patch_merge(&given.patch, &device->patch);
			return 0;
		}
	}
	if (all->device_count == SEQBALANCE_MAX_DEVICES)
		return refuse(extack, nest, TOO_MANY_DEVICES, -E2BIG);
	all->devices[all->device_count++] = given;
	return 0;
}

static int add_rule(const struct nlattr *nest, struct sb_overrides *all,
		    struct netlink_ext_ack *extack)
{
	if (all->rule_count == SEQBALANCE_MAX_RULES)
		return refuse(extack, nest, TOO_MANY_RULES, -E2BIG);
	return parse_override(nest, &all->rules[all->rule_count++], extack);
}

/* Builds the new state aside, so that a refusal leaves nothing half done. */
int sb_netlink_config_set(struct sk_buff *skb, struct genl_info *info)
{
	bool replace = nla_get_flag(info->attrs[SEQBALANCE_A_CONFIG_REPLACE]);
	/* Requests are serialised, and nothing else replaces it. */
	struct sb_overrides *old =
		rcu_dereference_protected(sb_overrides, true);
	struct sb_overrides *all = kvzalloc(sizeof(*all), GFP_KERNEL);
	struct sb_patch global = {};
	const struct nlattr *attr;
	int left, err = 0;

	if (!all)
		return refuse(info->extack, NULL, "out of memory", -ENOMEM);
	if (old && !replace)
		*all = *old;

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left) {
		if (nla_type(attr) == SEQBALANCE_A_CONFIG_SETTINGS)
			err = sb_netlink_parse_settings(attr, &global,
							info->extack);
		else if (nla_type(attr) == SEQBALANCE_A_CONFIG_DEVICE)
			err = add_device(attr, all, info->extack);
		else if (nla_type(attr) == SEQBALANCE_A_CONFIG_RULE)
			err = add_rule(attr, all, info->extack);
		if (err) {
			kvfree(all);
			return err;
		}
	}
	sb_config_commit(&global, replace, all);
	return 0;
}
