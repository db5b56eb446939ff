// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A connection lasts for one request, so threads and children share none. */
#include "module.h"

#include <unistd.h>

#include "netlink.h"

/* Asking netlink for a family that is absent would start modprobe. */
#define MODULE_DIR "/sys/module/seqbalance"
#define REQUEST_BYTES 512

#define QP_ATTR(name) SEQBALANCE_A_QP_##name

struct request {
	struct sb_netlink netlink;
	struct nl_msg *msg;
};

static int begin(struct request *request, struct ibv_qp *qp, uint8_t command,
		 struct cause *cause)
{
	int error;

	if (access(MODULE_DIR, F_OK)) {
		refuse(cause, "the module is not loaded");
		return EOPNOTSUPP;
	}
	error = -sb_netlink_open(&request->netlink);
	if (error == ENOENT) {
		refuse(cause, "the module is being loaded or unloaded");
		return EOPNOTSUPP;
	}
	if (error) {
		refuse(cause, "%.160s", request->netlink.error);
		return error;
	}

	request->msg =
		sb_netlink_message(&request->netlink, command, REQUEST_BYTES);
	if (!request->msg) {
		sb_netlink_close(&request->netlink);
		refuse(cause, "out of memory");
		return ENOMEM;
	}
	nla_put_string(request->msg, QP_ATTR(DEV_NAME),
		       qp->context->device->name);
	nla_put_u32(request->msg, QP_ATTR(LQPN), qp->qp_num);
	return 0;
}

static int finish(struct request *request, sb_netlink_handler *handler,
		  void *arg, struct cause *cause)
{
	int error = -sb_netlink_request(&request->netlink, request->msg,
					handler, arg);

	sb_netlink_close(&request->netlink);
	if (error == ENODEV) {
		refuse(cause, "the module serves only rxe devices");
		return EOPNOTSUPP;
	}
	if (error)
		refuse(cause, "%.160s", request->netlink.error);
	return error;
}

static void put_settings(struct nl_msg *msg,
			 const struct seqbalancedv_qp_policy *policy)
{
	struct nlattr *nest =
		nla_nest_start(msg, QP_ATTR(SETTINGS) | NLA_F_NESTED);

	for (const struct knob *knob = knobs; knob->flag; knob++) {
		if (!knob->attr || !(policy->comp_mask & knob->bit))
			continue;
		for (unsigned int i = 0; i < knob_width(knob); i++)
			nla_put_u32(msg, knob->attr + i,
				    knob_in(knob, policy)[i]);
	}
	nla_nest_end(msg, nest);
}

static void read_grant(const struct nlattr *attrs, int len, void *granted)
{
	struct nlattr *nest = nla_find(attrs, len, QP_ATTR(SETTINGS));
	struct seqbalancedv_qp_policy *policy = granted;

	policy->pin = sb_netlink_number(attrs, len, QP_ATTR(SPORT));
	for (const struct knob *knob = knobs; nest && knob->flag; knob++)
		for (unsigned int i = 0; knob->attr && i < knob_width(knob);
		     i++)
			knob_in(knob, policy)[i] =
				sb_netlink_number(nla_data(nest), nla_len(nest),
						  knob->attr + i);
}

int sb_module_set(struct ibv_qp *qp, const struct ibv_qp_attr *path,
		  uint32_t lane_of, const struct seqbalancedv_qp_policy *wanted,
		  struct seqbalancedv_qp_policy *granted, struct cause *cause)
{
	const struct ibv_global_route *route = &path->ah_attr.grh;
	struct request request;
	int error = begin(&request, qp, SEQBALANCE_CMD_APP_SET, cause);

	if (error)
		return error;
	nla_put(request.msg, QP_ATTR(DST), sizeof(route->dgid), &route->dgid);
	nla_put_u32(request.msg, QP_ATTR(RQPN), path->dest_qp_num);
	nla_put_u32(request.msg, QP_ATTR(DSCP), route->traffic_class >> 2);
	if (wanted->pin)
		nla_put_u32(request.msg, QP_ATTR(SPORT), wanted->pin);
	if (lane_of)
		nla_put_u32(request.msg, QP_ATTR(LANE_OF), lane_of);
	put_settings(request.msg, wanted);

	*granted = *wanted;
	error = finish(&request, read_grant, granted, cause);
	for (const struct knob *knob = knobs; knob->flag; knob++)
		if (memcmp(knob_in(knob, granted), knob_in(knob, wanted),
			   knob_width(knob) * sizeof(uint32_t)) != 0)
			granted->comp_mask &= ~knob->bit;
	return error;
}

static void read_stats(const struct nlattr *attrs, int len, void *arg)
{
	struct seqbalancedv_qp_stats *stats = arg;

	stats->comp_mask |= SEQBALANCEDV_STATS_MODULE;
	stats->tx_packets = sb_netlink_number(attrs, len, QP_ATTR(TX_PACKETS));
	stats->tx_bytes = sb_netlink_number(attrs, len, QP_ATTR(TX_BYTES));
	stats->sport = sb_netlink_number(attrs, len, QP_ATTR(SPORT));
	stats->moves = sb_netlink_number(attrs, len, QP_ATTR(MOVES));
	stats->cnps = sb_netlink_number(attrs, len, QP_ATTR(CNPS));
	stats->rtt_us = sb_netlink_number(attrs, len, QP_ATTR(RTT_US));
	stats->min_rtt_us = sb_netlink_number(attrs, len, QP_ATTR(MIN_RTT_US));
	stats->window = sb_netlink_number(attrs, len, QP_ATTR(WINDOW));
	stats->rate_kbit = sb_netlink_number(attrs, len, QP_ATTR(RATE_KBIT));
}

int sb_module_stats(struct ibv_qp *qp, struct seqbalancedv_qp_stats *stats)
{
	struct request request;
	struct cause cause;
	int error = begin(&request, qp, SEQBALANCE_CMD_QP_GET, &cause);

	return error ?: finish(&request, read_stats, stats, &cause);
}

int sb_module_move(struct ibv_qp *qp, uint16_t sport)
{
	struct request request;
	struct cause cause;
	int error = begin(&request, qp, SEQBALANCE_CMD_QP_MOVE, &cause);

	if (error)
		return error;
	if (sport)
		nla_put_u32(request.msg, QP_ATTR(SPORT), sport);
	return finish(&request, NULL, NULL, &cause);
}

static void read_datagram(const struct nlattr *attrs, int len, void *arg)
{
	struct nlattr *datagram = nla_find(attrs, len, QP_ATTR(DATAGRAM));
	struct sb_relayed *relayed = arg;

	relayed->len = nla_memcpy(relayed->bytes, datagram, relayed->len);
}

int sb_module_relay(struct ibv_qp *qp, struct sb_relayed *relayed, bool send,
		    struct cause *cause)
{
	struct request request;
	int error = begin(&request, qp, SEQBALANCE_CMD_APP_RELAY, cause);

	if (error)
		return error;
	nla_put_u32(request.msg, QP_ATTR(PORT), relayed->port);
	nla_put_u32(request.msg, QP_ATTR(PEER_PORT), relayed->peer_port);
	if (send)
		nla_put(request.msg, QP_ATTR(DATAGRAM), relayed->len,
			relayed->bytes);
	return finish(&request, send ? NULL : read_datagram, relayed, cause);
}
