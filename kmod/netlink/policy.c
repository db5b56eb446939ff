// SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause)
/* Do not edit directly, auto-generated from: */
/*	include/netlink/seqbalance.yaml */
/* YNL-GEN kernel source */

#include <net/netlink.h>
#include <net/genetlink.h>

#include "policy.h"

#include <uapi/linux/seqbalance.h>

/* Common nested types */
const struct nla_policy seqbalance_override_nl_policy[SEQBALANCE_A_OVERRIDE_SETTINGS + 1] = {
	[SEQBALANCE_A_OVERRIDE_DEV_NAME] = { .type = NLA_NUL_STRING, .len = 63, },
	[SEQBALANCE_A_OVERRIDE_DST] = { .type = NLA_BINARY, },
	[SEQBALANCE_A_OVERRIDE_DST_LEN] = { .type = NLA_U32, },
	[SEQBALANCE_A_OVERRIDE_DSCP] = { .type = NLA_U32, },
	[SEQBALANCE_A_OVERRIDE_SETTINGS] = NLA_POLICY_NESTED(seqbalance_settings_nl_policy),
};

const struct nla_policy seqbalance_settings_nl_policy[SEQBALANCE_A_SETTINGS_PROCESS_CAP_MBIT + 1] = {
	[SEQBALANCE_A_SETTINGS_MODE] = NLA_POLICY_MAX(NLA_U32, 2),
	[SEQBALANCE_A_SETTINGS_PORT_MIN] = { .type = NLA_U32, },
	[SEQBALANCE_A_SETTINGS_PORT_MAX] = { .type = NLA_U32, },
	[SEQBALANCE_A_SETTINGS_CNP_DSCP] = { .type = NLA_U32, },
	[SEQBALANCE_A_SETTINGS_CNP_INTERVAL_US] = { .type = NLA_U32, },
	[SEQBALANCE_A_SETTINGS_SEED] = { .type = NLA_U32, },
	[SEQBALANCE_A_SETTINGS_CONGESTION_CONTROL] = { .type = NLA_U32, },
	[SEQBALANCE_A_SETTINGS_RATE_CAP_MBIT] = { .type = NLA_U32, },
	[SEQBALANCE_A_SETTINGS_EAGERNESS] = NLA_POLICY_MAX(NLA_U32, 3),
	[SEQBALANCE_A_SETTINGS_CLASS] = NLA_POLICY_MAX(NLA_U32, 2),
	[SEQBALANCE_A_SETTINGS_APP_POLICY] = { .type = NLA_U32, },
	[SEQBALANCE_A_SETTINGS_PROCESS_CAP_MBIT] = { .type = NLA_U32, },
};

/* SEQBALANCE_CMD_CONFIG_SET - do */
const struct nla_policy seqbalance_config_set_nl_policy[SEQBALANCE_A_CONFIG_RULE + 1] = {
	[SEQBALANCE_A_CONFIG_REPLACE] = { .type = NLA_FLAG, },
	[SEQBALANCE_A_CONFIG_SETTINGS] = NLA_POLICY_NESTED(seqbalance_settings_nl_policy),
	[SEQBALANCE_A_CONFIG_DEVICE] = NLA_POLICY_NESTED(seqbalance_override_nl_policy),
	[SEQBALANCE_A_CONFIG_RULE] = NLA_POLICY_NESTED(seqbalance_override_nl_policy),
};

/* SEQBALANCE_CMD_QP_GET - do */
const struct nla_policy seqbalance_qp_get_nl_policy[SEQBALANCE_A_QP_LQPN + 1] = {
	[SEQBALANCE_A_QP_DEV_NAME] = { .type = NLA_NUL_STRING, .len = 63, },
	[SEQBALANCE_A_QP_LQPN] = { .type = NLA_U32, },
};

/* SEQBALANCE_CMD_QP_MOVE - do */
const struct nla_policy seqbalance_qp_move_nl_policy[SEQBALANCE_A_QP_SPORT + 1] = {
	[SEQBALANCE_A_QP_DEV_NAME] = { .type = NLA_NUL_STRING, .len = 63, },
	[SEQBALANCE_A_QP_LQPN] = { .type = NLA_U32, },
	[SEQBALANCE_A_QP_SPORT] = { .type = NLA_U32, },
};

/* SEQBALANCE_CMD_QP_PIN - do */
const struct nla_policy seqbalance_qp_pin_nl_policy[SEQBALANCE_A_QP_SPORT + 1] = {
	[SEQBALANCE_A_QP_DEV_NAME] = { .type = NLA_NUL_STRING, .len = 63, },
	[SEQBALANCE_A_QP_LQPN] = { .type = NLA_U32, },
	[SEQBALANCE_A_QP_SPORT] = { .type = NLA_U32, },
};

/* SEQBALANCE_CMD_QP_UNPIN - do */
const struct nla_policy seqbalance_qp_unpin_nl_policy[SEQBALANCE_A_QP_LQPN + 1] = {
	[SEQBALANCE_A_QP_DEV_NAME] = { .type = NLA_NUL_STRING, .len = 63, },
	[SEQBALANCE_A_QP_LQPN] = { .type = NLA_U32, },
};

/* SEQBALANCE_CMD_EVENT_GET - do */
const struct nla_policy seqbalance_event_get_nl_policy[SEQBALANCE_A_QP_EVENT_ID + 1] = {
	[SEQBALANCE_A_QP_EVENT_ID] = { .type = NLA_U64, },
};

/* SEQBALANCE_CMD_QP_SET - do */
const struct nla_policy seqbalance_qp_set_nl_policy[SEQBALANCE_A_QP_SETTINGS + 1] = {
	[SEQBALANCE_A_QP_DEV_NAME] = { .type = NLA_NUL_STRING, .len = 63, },
	[SEQBALANCE_A_QP_LQPN] = { .type = NLA_U32, },
	[SEQBALANCE_A_QP_PID] = { .type = NLA_U32, },
	[SEQBALANCE_A_QP_SETTINGS] = NLA_POLICY_NESTED(seqbalance_settings_nl_policy),
};

/* SEQBALANCE_CMD_APP_SET - do */
const struct nla_policy seqbalance_app_set_nl_policy[SEQBALANCE_A_QP_LANE_OF + 1] = {
	[SEQBALANCE_A_QP_DEV_NAME] = { .type = NLA_NUL_STRING, .len = 63, },
	[SEQBALANCE_A_QP_LQPN] = { .type = NLA_U32, },
	[SEQBALANCE_A_QP_DST] = { .type = NLA_BINARY, },
	[SEQBALANCE_A_QP_RQPN] = { .type = NLA_U32, },
	[SEQBALANCE_A_QP_DSCP] = { .type = NLA_U32, },
	[SEQBALANCE_A_QP_SPORT] = { .type = NLA_U32, },
	[SEQBALANCE_A_QP_SETTINGS] = NLA_POLICY_NESTED(seqbalance_settings_nl_policy),
	[SEQBALANCE_A_QP_LANE_OF] = { .type = NLA_U32, },
};

/* SEQBALANCE_CMD_PATH_PROBE - do */
const struct nla_policy seqbalance_path_probe_nl_policy[SEQBALANCE_A_PROBE_PADDED + 1] = {
	[SEQBALANCE_A_PROBE_DEV_NAME] = { .type = NLA_NUL_STRING, .len = 63, },
	[SEQBALANCE_A_PROBE_SRC] = { .type = NLA_BINARY, },
	[SEQBALANCE_A_PROBE_DST] = { .type = NLA_BINARY, },
	[SEQBALANCE_A_PROBE_SPORT] = { .type = NLA_U32, },
	[SEQBALANCE_A_PROBE_ECHO_SPORT] = { .type = NLA_U32, },
	[SEQBALANCE_A_PROBE_DSCP] = { .type = NLA_U32, },
	[SEQBALANCE_A_PROBE_COUNT] = NLA_POLICY_MAX(NLA_U32, 64),
	[SEQBALANCE_A_PROBE_PADDED] = { .type = NLA_FLAG, },
};

/* SEQBALANCE_CMD_PATH_SET - do */
const struct nla_policy seqbalance_path_set_nl_policy[SEQBALANCE_A_PROBE_STATE + 1] = {
	[SEQBALANCE_A_PROBE_DEV_NAME] = { .type = NLA_NUL_STRING, .len = 63, },
	[SEQBALANCE_A_PROBE_SRC] = { .type = NLA_BINARY, },
	[SEQBALANCE_A_PROBE_DST] = { .type = NLA_BINARY, },
	[SEQBALANCE_A_PROBE_SPORT] = { .type = NLA_U32, },
	[SEQBALANCE_A_PROBE_DSCP] = { .type = NLA_U32, },
	[SEQBALANCE_A_PROBE_STATE] = NLA_POLICY_MAX(NLA_U32, 5),
};

/* SEQBALANCE_CMD_APP_RELAY - do */
const struct nla_policy seqbalance_app_relay_nl_policy[SEQBALANCE_A_QP_DATAGRAM + 1] = {
	[SEQBALANCE_A_QP_DEV_NAME] = { .type = NLA_NUL_STRING, .len = 63, },
	[SEQBALANCE_A_QP_LQPN] = { .type = NLA_U32, },
	[SEQBALANCE_A_QP_PORT] = { .type = NLA_U32, },
	[SEQBALANCE_A_QP_PEER_PORT] = { .type = NLA_U32, },
	[SEQBALANCE_A_QP_DATAGRAM] = { .type = NLA_BINARY, },
};
