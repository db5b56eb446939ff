// SPDX-License-Identifier: GPL-2.0
/* Probing a peer's ports for user space, and recording what it makes of them. */
#include "netlink/path.h"
#include "tx/probe.h"

#define GIVEN(info, name) ((info)->attrs[SEQBALANCE_A_PROBE_##name])
#define ECHO_MESSAGE_SIZE 64

/* Call under RCU. */
static struct sb_peer *find_peer(struct genl_info *info)
{
	struct in6_addr src, dst;
	struct sb_peer *peer;
	unsigned long id;

	if (!GIVEN(info, DEV_NAME) || !GIVEN(info, SRC) || !GIVEN(info, DST)) {
		GENL_SET_ERR_MSG(info,
				 "a peer is named by dev_name, src and dst");
		return ERR_PTR(-EINVAL);
	}
	if (sb_netlink_parse_address(GIVEN(info, SRC), &src, info->extack) ||
	    sb_netlink_parse_address(GIVEN(info, DST), &dst, info->extack))
		return ERR_PTR(-EINVAL);
	xa_for_each(&sb_peers, id, peer)
		if (net_eq(peer->key.net, genl_info_net(info)) &&
		    ipv6_addr_equal(&peer->key.remote, &dst) &&
		    ipv6_addr_equal(&peer->key.local, &src) &&
		    !nla_strcmp(GIVEN(info, DEV_NAME), peer->device->name))
			return peer;
	GENL_SET_ERR_MSG(info, "no QP has led to this peer lately");
	return ERR_PTR(-ENOENT);
}

static int parse_key(struct genl_info *info, struct sb_path_key *key)
{
	key->padded = GIVEN(info, PADDED);
	key->tos = sb_netlink_number(GIVEN(info, DSCP)) << 2;
	return sb_netlink_check_dscp(GIVEN(info, DSCP), info->extack) ?:
		       sb_netlink_parse_port(GIVEN(info, SPORT), &key->port,
					     info->extack);
}

int sb_netlink_path_probe(struct sk_buff *skb, struct genl_info *info)
{
	u32 count = sb_netlink_number(GIVEN(info, COUNT));
	struct sb_path_key key;
	struct sb_peer *peer;
	u16 echo_port;
	int err;

	err = parse_key(info, &key) ?:
		      sb_netlink_parse_port(GIVEN(info, ECHO_SPORT), &echo_port,
					    info->extack);
	if (err)
		return err;
	if (!key.port || !echo_port) {
		GENL_SET_ERR_MSG(info, "a probe needs sport and echo_sport");
		return -EINVAL;
	}
	rcu_read_lock();
	peer = find_peer(info);
	while (!IS_ERR(peer) && count--)
		sb_probe_send_loose(peer, key, echo_port, info->snd_portid);
	rcu_read_unlock();
	return PTR_ERR_OR_ZERO(peer);
}

int sb_netlink_path_set(struct sk_buff *skb, struct genl_info *info)
{
	u32 state = sb_netlink_number(GIVEN(info, STATE));
	struct sb_path_key key;
	struct sb_peer *peer;
	int err = parse_key(info, &key);

	if (err)
		return err;
	if (key.port && state < SEQBALANCE_PATH_STATE_DEAD) {
		GENL_SET_ERR_MSG(info, "the state must be dead, slow or lossy");
		return -EINVAL;
	}
	rcu_read_lock();
	peer = find_peer(info);
	if (!IS_ERR(peer) && key.port)
		sb_path_note_fault(peer, state, key);
	else if (!IS_ERR(peer))
		sb_path_forget_verdicts(peer);
	rcu_read_unlock();
	return PTR_ERR_OR_ZERO(peer);
}

struct heard {
	const struct sb_echo *echo;
	u32 bytes;
};

static int put_echo(struct sk_buff *skb, void *object)
{
	const struct heard *heard = object;
	const struct sb_echo *echo = heard->echo;

	if (nla_put_u32(skb, SEQBALANCE_A_PROBE_SPORT, echo->port) ||
	    nla_put_u32(skb, SEQBALANCE_A_PROBE_ECHO_SPORT, echo->echo_port) ||
	    nla_put_u64_64bit(skb, SEQBALANCE_A_PROBE_SENT_NS, echo->sent_at,
			      SEQBALANCE_A_PROBE_PAD) ||
	    nla_put_u32(skb, SEQBALANCE_A_PROBE_ARRIVED_NS, echo->token) ||
	    (heard->bytes &&
	     nla_put_u32(skb, SEQBALANCE_A_PROBE_BYTES, heard->bytes)) ||
	    (echo->flags & SB_PROBE_MARKED &&
	     nla_put_flag(skb, SEQBALANCE_A_PROBE_MARKED)))
		return -EMSGSIZE;
	return 0;
}

void sb_netlink_path_echo(const struct sb_peer *peer, u32 asker,
			  const struct sb_echo *echo, bool padded)
{
	struct heard heard = { echo,
			       padded ? READ_ONCE(peer->longest_udp_len) : 0 };
	struct sk_buff *skb =
		sb_netlink_build(SEQBALANCE_CMD_PATH_PROBE, ECHO_MESSAGE_SIZE,
				 put_echo, &heard);

	if (skb)
		genlmsg_unicast(peer->key.net, skb, asker);
}
