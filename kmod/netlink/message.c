// SPDX-License-Identifier: GPL-2.0
/* Framing messages, and the attributes and checks that several requests share. */
#include <linux/pid_namespace.h>

#include "netlink/message.h"

/* As with netlink_capable(), the socket's creator must qualify too. */
static bool comes_from(const struct sk_buff *request, kuid_t uid)
{
	return uid_eq(uid, current_euid()) &&
	       uid_eq(uid, NETLINK_CB(request).sk->sk_uid);
}

int sb_netlink_check_owner(const struct sb_owner *owner, struct sk_buff *skb,
			   struct genl_info *info)
{
	if ((owner->pid && comes_from(skb, owner->uid)) ||
	    netlink_capable(skb, CAP_NET_ADMIN))
		return 0;
	GENL_SET_ERR_MSG(info,
			 "changing another user's QP needs CAP_NET_ADMIN");
	return -EPERM;
}

/* Whom /proc shows a process to, however it is mounted. */
static bool may_inspect(const struct sk_buff *request, kuid_t uid)
{
	/* Reading without the capability is no offence to audit. */
	return comes_from(request, uid) ||
	       (ns_capable_noaudit(&init_user_ns, CAP_SYS_PTRACE) &&
		netlink_capable(request, CAP_SYS_PTRACE));
}

/*
 * Like "rdma resource", tell others no more than the number of a live process
 * in their namespace. Its name is for /proc to give or to withhold. Without a
 * `request` the reader is unknown, and learns nothing of any process.
 */
int sb_netlink_put_owner(struct sk_buff *skb, const struct sb_owner *owner,
			 const struct sk_buff *request)
{
	bool named = owner->kernel;
	pid_t pid = 0;

	if (request && !owner->kernel) {
		pid = pid_vnr(owner->pid);
		named = (pid || task_active_pid_ns(current) == &init_pid_ns) &&
			may_inspect(request, owner->uid);
	}
	if (pid && (named || pid_has_task(owner->pid, PIDTYPE_TGID)) &&
	    nla_put_u32(skb, SEQBALANCE_A_QP_PID, pid))
		return -EMSGSIZE;
	if (!named || !owner->comm[0])
		return 0;
	return nla_put_string(skb, SEQBALANCE_A_QP_COMM, owner->comm);
}

/* family.c adds the operations. They run one at a time. */
struct genl_family sb_family __ro_after_init = {
	.name = SEQBALANCE_FAMILY_NAME,
	.version = SEQBALANCE_FAMILY_VERSION,
	.netnsok = true,
	.module = THIS_MODULE,
};

static int put_message(struct sk_buff *skb, u32 portid, u32 sequence, int flags,
		       u8 command, sb_netlink_fill fill, void *object)
{
	void *header;
	int result;

	header = genlmsg_put(skb, portid, sequence, &sb_family, flags, command);
	if (!header)
		return -EMSGSIZE;
	result = fill(skb, object);
	if (result)
		genlmsg_cancel(skb, header);
	else
		genlmsg_end(skb, header);
	return result;
}

int sb_netlink_reply(struct genl_info *info, sb_netlink_fill fill, void *object)
{
	struct sk_buff *skb = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_KERNEL);
	int err = -ENOMEM;

	if (skb)
		err = put_message(skb, info->snd_portid, info->snd_seq, 0,
				  info->genlhdr->cmd, fill, object);
	if (!err)
		return genlmsg_reply(skb, info);
	nlmsg_free(skb);
	return err;
}

int sb_netlink_dump_one(struct sk_buff *skb, struct netlink_callback *cb,
			sb_netlink_fill fill, void *object)
{
	const struct genlmsghdr *request = nlmsg_data(cb->nlh);
	struct nlmsghdr *header = (void *)skb_tail_pointer(skb);
	int result;

	result =
		put_message(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
			    NLM_F_MULTI, request->cmd, fill, object);
	/* The mark is made only once, so not on a message that was cancelled. */
	if (!result)
		nl_dump_check_consistent(cb, header);
	return min(result, 0);
}

/* Objects keep their indices, so one that lives throughout comes once. */
int sb_netlink_dump_xarray(struct sk_buff *skb, struct netlink_callback *cb,
			   struct xarray *objects, sb_netlink_fill fill)
{
	struct sb_netlink_view view = { .request = cb->skb };
	unsigned long index;
	int err = 0;

	rcu_read_lock();
	xa_for_each_start(objects, index, view.object, cb->args[0]) {
		err = sb_netlink_dump_one(skb, cb, fill, &view);
		if (err)
			break;
		cb->args[0] = index + 1;
	}
	rcu_read_unlock();
	return skb->len ?: err;
}

/* A message that answers no request, or NULL. */
struct sk_buff *sb_netlink_build(u8 command, size_t size, sb_netlink_fill fill,
				 void *object)
{
	struct sk_buff *skb = genlmsg_new(size, SB_GFP_PACKET);

	if (skb && !put_message(skb, 0, 0, 0, command, fill, object))
		return skb;
	nlmsg_free(skb);
	return NULL;
}

int sb_netlink_put_address(struct sk_buff *skb, int type,
			   const struct in6_addr *address)
{
	if (ipv6_addr_v4mapped(address))
		return nla_put_in_addr(skb, type, address->s6_addr32[3]);
	return nla_put_in6_addr(skb, type, address);
}

int sb_netlink_parse_address(const struct nlattr *attr,
			     struct in6_addr *address,
			     struct netlink_ext_ack *extack)
{
	if (nla_len(attr) == sizeof(__be32)) {
		ipv6_addr_set_v4mapped(nla_get_in_addr(attr), address);
	} else if (nla_len(attr) == sizeof(*address)) {
		*address = nla_get_in6_addr(attr);
	} else {
		NL_SET_ERR_MSG_ATTR(extack, attr, "dst must be 4 or 16 bytes");
		return -EINVAL;
	}
	return 0;
}

/* Linux 6.1 cannot format an extended ACK, so these are made in advance. */
static char ranges[SB_SETTING_COUNT][48] __ro_after_init;

void sb_netlink_describe_ranges(void)
{
	int i;

	for (i = 1; i < SB_SETTING_COUNT; i++) {
		const struct sb_values *values = &sb_settings[i].values;

		snprintf(ranges[i], sizeof(ranges[i]),
			 "the value must be from %u to %u", values->min,
			 values->max ?: 1);
	}
}

/* Against the values of this setting. A missing attribute passes. */
int sb_netlink_check_range(const struct nlattr *attr, int setting,
			   struct netlink_ext_ack *extack)
{
	const u32 range[] = { sb_netlink_number(attr),
			      sb_netlink_number(attr) };

	if (!attr || sb_values_allow(&sb_settings[setting].values, range))
		return 0;
	NL_SET_BAD_ATTR(extack, attr);
	extack->_msg = ranges[setting];
	return -ERANGE;
}

int sb_netlink_check_dscp(const struct nlattr *attr,
			  struct netlink_ext_ack *extack)
{
	return sb_netlink_check_range(attr, SEQBALANCE_A_SETTINGS_CNP_DSCP,
				      extack);
}

/* A missing attribute gives 0. */
int sb_netlink_parse_port(const struct nlattr *attr, u16 *port,
			  struct netlink_ext_ack *extack)
{
	*port = attr ? nla_get_u32(attr) : 0;
	return sb_netlink_check_range(attr, SEQBALANCE_A_SETTINGS_PORT_MIN,
				      extack);
}
