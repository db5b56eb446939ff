/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/* Do not edit directly, auto-generated from: */
/*	include/netlink/seqbalance.yaml */

#ifndef SB_NETLINK_POLICY_H
#define SB_NETLINK_POLICY_H

#include <net/netlink.h>
#include <uapi/linux/seqbalance.h>

extern const struct nla_policy seqbalance_override_nl_policy[SEQBALANCE_A_OVERRIDE_SETTINGS + 1];
extern const struct nla_policy seqbalance_settings_nl_policy[SEQBALANCE_A_SETTINGS_PROCESS_CAP_MBIT + 1];
extern const struct nla_policy seqbalance_config_set_nl_policy[SEQBALANCE_A_CONFIG_RULE + 1];
extern const struct nla_policy seqbalance_qp_get_nl_policy[SEQBALANCE_A_QP_LQPN + 1];
extern const struct nla_policy seqbalance_qp_move_nl_policy[SEQBALANCE_A_QP_SPORT + 1];
extern const struct nla_policy seqbalance_qp_pin_nl_policy[SEQBALANCE_A_QP_SPORT + 1];
extern const struct nla_policy seqbalance_qp_unpin_nl_policy[SEQBALANCE_A_QP_LQPN + 1];
extern const struct nla_policy seqbalance_event_get_nl_policy[SEQBALANCE_A_QP_EVENT_ID + 1];
extern const struct nla_policy seqbalance_qp_set_nl_policy[SEQBALANCE_A_QP_SETTINGS + 1];
extern const struct nla_policy seqbalance_app_set_nl_policy[SEQBALANCE_A_QP_LANE_OF + 1];
extern const struct nla_policy seqbalance_path_probe_nl_policy[SEQBALANCE_A_PROBE_PADDED + 1];
extern const struct nla_policy seqbalance_path_set_nl_policy[SEQBALANCE_A_PROBE_STATE + 1];
extern const struct nla_policy seqbalance_app_relay_nl_policy[SEQBALANCE_A_QP_DATAGRAM + 1];

#endif
