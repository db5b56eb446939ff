// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "schema.h"

#include <string.h>

const struct sb_name source_names[] = {
	{ SEQBALANCE_SOURCE_GLOBAL, "global", "" },
	{ SEQBALANCE_SOURCE_DEVICE, "device", "" },
	{ SEQBALANCE_SOURCE_RULE, "rule", "" },
	{ SEQBALANCE_SOURCE_ADMIN, "admin", "" },
	{ SEQBALANCE_SOURCE_APPLICATION, "application", "" },
	{ SEQBALANCE_SOURCE_LIMIT, "limit", "" },
	{}
};

const struct sb_name reason_names[] = {
	{ SEQBALANCE_REASON_NONE, "none", "it has not moved" },
	{ SEQBALANCE_REASON_CNP, "cnp", "the peer reported ECN marks" },
	{ SEQBALANCE_REASON_DELAY, "delay",
	  "round trips showed a queue in the fabric" },
	{ SEQBALANCE_REASON_MANUAL, "manual", "it was asked to by hand" },
	{ SEQBALANCE_REASON_RESTORE, "restore", "balancing was switched off" },
	{ SEQBALANCE_REASON_DEAD_PATH, "dead-path",
	  "its path lost every packet" },
	{ SEQBALANCE_REASON_MTU, "mtu", "a path's MTU is too small" },
	{}
};

const struct sb_name status_names[] = {
	{ SEQBALANCE_STATUS_CLEAR, "clear",
	  "it has met no queue in the fabric, and little or no loss" },
	{ SEQBALANCE_STATUS_OFF, "off", "its mode is off" },
	{ SEQBALANCE_STATUS_OBSERVING, "observing",
	  "its mode is observe, so moves are only counted" },
	{ SEQBALANCE_STATUS_PINNED, "pinned",
	  "it stays on its port until 'seqbalance qp unpin'" },
	{ SEQBALANCE_STATUS_UNPAIRED, "unpaired",
	  "nothing has come back from the peer yet" },
	{ SEQBALANCE_STATUS_RESPONDER, "responder", "it has sent no requests" },
	{ SEQBALANCE_STATUS_SURVEYING, "surveying",
	  "it is congested, and looking for a better port" },
	{ SEQBALANCE_STATUS_DRAINING, "draining",
	  "it is waiting for the old path to empty" },
	{ SEQBALANCE_STATUS_SETTLING, "settling",
	  "it is congested, and waits before it looks for another port" },
	{ SEQBALANCE_STATUS_NO_BETTER_PATH, "no-better-path",
	  "no other port is clearly less congested" },
	{ SEQBALANCE_STATUS_OWN_QUEUE, "own-queue",
	  "the queue on its path is its own, and would move with it" },
	{ SEQBALANCE_STATUS_NO_FEEDBACK, "no-feedback",
	  "the peer echoes no probes, so it can only move blindly" },
	{ SEQBALANCE_STATUS_RECOVERING, "recovering",
	  "it loses packets or meets RNR NAKs, and cannot move meanwhile" },
	{ SEQBALANCE_STATUS_STAYING, "staying",
	  "its eagerness is never, so it leaves only a dead path" },
	{}
};

const struct sb_name feedback_names[] = {
	{ SEQBALANCE_FEEDBACK_NONE, "none",
	  "no feedback yet, so it is not known to run SeqBalance" },
	{ SEQBALANCE_FEEDBACK_SILENT, "silent",
	  "it answers no probes; is SeqBalance balancing there?" },
	{ SEQBALANCE_FEEDBACK_CNP, "cnp",
	  "it reports ECN marks, but has echoed no probe" },
	{ SEQBALANCE_FEEDBACK_ECHO, "echo",
	  "it has echoed probes, so it runs SeqBalance" },
	{}
};

const struct sb_name path_state_names[] = {
	{ SEQBALANCE_PATH_STATE_UNKNOWN, "unknown",
	  "no probe was answered in the last second" },
	{ SEQBALANCE_PATH_STATE_CLEAR, "clear", "the last probe met no queue" },
	{ SEQBALANCE_PATH_STATE_CONGESTED, "congested",
	  "the last probe met a queue or a mark" },
	{ SEQBALANCE_PATH_STATE_DEAD, "dead",
	  "it lost every packet while other ports worked" },
	{ SEQBALANCE_PATH_STATE_SLOW, "slow",
	  "it is far slower than other ports" },
	{ SEQBALANCE_PATH_STATE_LOSSY, "lossy",
	  "it loses packets that other ports do not" },
	{}
};

const struct sb_name limit_names[] = {
	{ SEQBALANCE_LIMIT_APPLICATION, "application",
	  "it has had little or nothing to send" },
	{ SEQBALANCE_LIMIT_CAP, "cap",
	  "rate_cap_mbit or process_cap_mbit holds it back" },
	{ SEQBALANCE_LIMIT_LOSS, "loss", "packets are lost, and sent again" },
	{ SEQBALANCE_LIMIT_PATH, "path", "a link in the fabric is full" },
	{ SEQBALANCE_LIMIT_WINDOW, "window",
	  "the path has room, but no more may be under way" },
	{ SEQBALANCE_LIMIT_HOST_LINK, "host-link",
	  "this host's own link is full" },
	{ SEQBALANCE_LIMIT_HOST_CPU, "host-cpu",
	  "this host's CPU has no time to spare" },
	{ SEQBALANCE_LIMIT_PEER, "peer",
	  "the peer's program has posted no receive" },
	{}
};

const struct sb_name event_type_names[] = {
	{ SEQBALANCE_EVENT_TYPE_MOVED_IDLE, "moved-idle",
	  "nothing was in flight" },
	{ SEQBALANCE_EVENT_TYPE_MOVED_DRAINED, "moved-drained",
	  "the old path was emptied first" },
	{ SEQBALANCE_EVENT_TYPE_MOVED_FORCED, "moved-forced",
	  "there was no proof that the old path was empty" },
	{ SEQBALANCE_EVENT_TYPE_MOVE_ABORTED, "move-aborted",
	  "the drain ended without proof, so it stayed" },
	{}
};

static const struct counter {
	const char *name;
	const char *meaning;
} counters[] = {
	{ "moves_idle", "Moves with nothing in flight" },
	{ "moves_drained", "Moves after a drain" },
	{ "moves_forced", "Moves with no proof of drain" },
	{ "moves_for_cnp", "Moves because of ECN marks" },
	{ "moves_for_delay", "Moves because of delay" },
	{ "moves_for_manual", "Moves by hand" },
	{ "moves_for_restore", "Moves back to rxe's port" },
	{ "moves_for_dead_path", "Moves off a path that lost every packet" },
	{ "moves_aborted", "Drains that ended without proof" },
	{ "moves_suppressed", "Times that a congested QP chose to stay" },
	{ "moves_observed", "Moves that mode observe did not make" },
	{ "holds_expired", "Holds that ended at a deadline" },
	{ "holds_overflowed", "Holds that ended with a full queue" },
	{ "probes_sent", "Path probes sent" },
	{ "echoes_sent", "Probes of peers answered" },
	{ "echoes_received", "Answers to our probes" },
	{ "np_ecn_marked_roce_packets", "Packets received with an ECN mark" },
	{ "np_cnp_sent", "CNPs sent" },
	{ "rp_cnp_handled", "CNPs received for a known QP" },
	{ "rp_cnp_ignored", "CNPs received and not used" },
	{ "control_rejected", "Invalid control packets received" },
	{ "control_send_errors", "Control packets that could not be sent" },
	{ "control_bytes", "Bytes of probes, echoes and CNPs sent" },
	{ "bypassed_packets", "Packets left alone for lack of room" },
	{ "stragglers_dropped", "Late responses kept from rxe" },
	{ "icmp_too_big", "ICMP reports of too small a path MTU" },
	{ "held_discarded", "Held requests dropped for rxe to send again" },
	{ "tx_bytes", "Bytes that QPs have sent" },
	{ "retransmissions",
	  "Times that a QP went back to send packets again" },
	{ "busy_us", "Time that QPs have had requests under way" },
	{ "congested_us", "Time that the fabric or loss has limited them" },
	{ "held_us", "Time that QPs have had packets held" },
	{ "rtt_sum_us", "Sum of the round trips sampled" },
	{ "rtt_samples", "Round trips sampled" },
	{ "out_of_seq_request",
	  "Requests that rxe received ahead of their turn" },
	{ "duplicate_request", "Requests that rxe received again" },
	{ "completer_retry_err", "Times that rxe retransmitted" },
};

const struct field override_fields[] = {
	{ "dev_name", SEQBALANCE_A_OVERRIDE_DEV_NAME, .kind = KIND_LINK },
	{ "dst", SEQBALANCE_A_OVERRIDE_DST, .kind = KIND_ADDRESS },
	{ "dst_len", SEQBALANCE_A_OVERRIDE_DST_LEN, .kind = KIND_NUMBER },
	{ "dscp", SEQBALANCE_A_OVERRIDE_DSCP, .kind = KIND_NUMBER },
	{ "settings", SEQBALANCE_A_OVERRIDE_SETTINGS, .kind = KIND_SETTINGS },
	{}
};

const struct field config_fields[] = {
	{ "version", SEQBALANCE_A_CONFIG_VERSION, .kind = KIND_TEXT },
	{ "settings", SEQBALANCE_A_CONFIG_SETTINGS, .kind = KIND_SETTINGS },
	{ "device", SEQBALANCE_A_CONFIG_DEVICE, KIND_NESTS, VIEW_CUSTOM,
	  .nested = override_fields },
	{ "rule", SEQBALANCE_A_CONFIG_RULE, KIND_NESTS, VIEW_CUSTOM,
	  .nested = override_fields },
	{}
};

const struct field stats_fields[] = { { "counter", SEQBALANCE_A_STATS_COUNTER,
					KIND_COUNTERS, .view = VIEW_CUSTOM },
				      {} };

const struct field dev_fields[] = {
	{ "index", SEQBALANCE_A_DEV_INDEX, KIND_NUMBER, .view = VIEW_DETAILS },
	{ "name", SEQBALANCE_A_DEV_NAME, .kind = KIND_LINK },
	{ "qps", SEQBALANCE_A_DEV_QPS, .kind = KIND_NUMBER },
	{ "peers", SEQBALANCE_A_DEV_PEERS, .kind = KIND_NUMBER },
	{ "policies", SEQBALANCE_A_DEV_POLICIES, KIND_NUMBER,
	  .view = VIEW_DETAILS },
	{ "settings", SEQBALANCE_A_DEV_SETTINGS, .kind = KIND_SETTINGS },
	{ "counter", SEQBALANCE_A_DEV_COUNTER, KIND_COUNTERS,
	  .view = VIEW_CUSTOM },
	{}
};

const struct field path_fields[] = {
	{ "sport", SEQBALANCE_A_PATH_SPORT, .kind = KIND_NUMBER },
	{ "state", SEQBALANCE_A_PATH_STATE, KIND_ENUM,
	  .names = path_state_names },
	{ "queue_us", SEQBALANCE_A_PATH_QUEUE_US, .kind = KIND_US },
	{ "distance_us", SEQBALANCE_A_PATH_DISTANCE_US, .kind = KIND_US },
	{ "age_ms", SEQBALANCE_A_PATH_AGE_MS, .kind = KIND_MS },
	{ "marks", SEQBALANCE_A_PATH_MARKS, .kind = KIND_NUMBER },
	{ "qps", 0, .kind = KIND_NUMBER },
	{}
};

const struct field peer_fields[] = {
	{ "dev_name", SEQBALANCE_A_PEER_DEV_NAME, .kind = KIND_LINK },
	{ "src", SEQBALANCE_A_PEER_SRC, .kind = KIND_ADDRESS },
	{ "dst", SEQBALANCE_A_PEER_DST, .kind = KIND_ADDRESS },
	{ "ifindex", SEQBALANCE_A_PEER_IFINDEX, KIND_NUMBER,
	  .view = VIEW_DETAILS },
	{ "qps", SEQBALANCE_A_PEER_QPS, .kind = KIND_NUMBER },
	{ "feedback", SEQBALANCE_A_PEER_FEEDBACK, KIND_ENUM, VIEW_CUSTOM,
	  .names = feedback_names },
	{ "feedback_age_ms", SEQBALANCE_A_PEER_FEEDBACK_AGE_MS,
	  .kind = KIND_MS },
	{ "path", SEQBALANCE_A_PEER_PATH, KIND_NESTS, VIEW_CUSTOM,
	  .nested = path_fields },
	{}
};

const struct field qp_fields[] = {
	{ "dev_name", SEQBALANCE_A_QP_DEV_NAME, .kind = KIND_LINK },
	{ "lqpn", SEQBALANCE_A_QP_LQPN, KIND_NUMBER, .nullable = true },
	{ "rqpn", SEQBALANCE_A_QP_RQPN, .kind = KIND_NUMBER },
	{ "src", SEQBALANCE_A_QP_SRC, KIND_ADDRESS, .view = VIEW_DETAILS },
	{ "dst", SEQBALANCE_A_QP_DST, .kind = KIND_ADDRESS },
	{ "sport", SEQBALANCE_A_QP_SPORT, .kind = KIND_NUMBER },
	{ "pending_sport", SEQBALANCE_A_QP_PENDING_SPORT, .kind = KIND_NUMBER },
	{ "pinned", SEQBALANCE_A_QP_PINNED, .kind = KIND_FLAG },
	{ "pinned_by", SEQBALANCE_A_QP_PINNED_BY, KIND_ENUM, VIEW_DETAILS,
	  .names = source_names },
	{ "lane_of", SEQBALANCE_A_QP_LANE_OF, .kind = KIND_NUMBER },
	{ "pid", SEQBALANCE_A_QP_PID, KIND_NUMBER, .nullable = true },
	{ "comm", SEQBALANCE_A_QP_COMM, KIND_TEXT, .nullable = true },
	{ "rate_kbit", SEQBALANCE_A_QP_RATE_KBIT, .kind = KIND_KBIT },
	{ "window", SEQBALANCE_A_QP_WINDOW, .kind = KIND_NUMBER },
	{ "home_sport", SEQBALANCE_A_QP_HOME_SPORT, KIND_NUMBER,
	  .view = VIEW_DETAILS },
	{ "response_sport", SEQBALANCE_A_QP_RESPONSE_SPORT, KIND_NUMBER,
	  .view = VIEW_DETAILS },
	{ "dscp", SEQBALANCE_A_QP_DSCP, KIND_NUMBER, .view = VIEW_DETAILS },
	{ "status", SEQBALANCE_A_QP_STATUS, KIND_ENUM, VIEW_CUSTOM,
	  .names = status_names },
	{ "limited_by", SEQBALANCE_A_QP_LIMITED_BY, KIND_ENUM, VIEW_CUSTOM,
	  .names = limit_names },
	{ "reason", SEQBALANCE_A_QP_REASON, KIND_ENUM, VIEW_CUSTOM,
	  .names = reason_names },
	{ "moved_ms_ago", SEQBALANCE_A_QP_MOVED_MS_AGO, KIND_MS,
	  .view = VIEW_CUSTOM },
	{ "moves", SEQBALANCE_A_QP_MOVES, KIND_NUMBER, .view = VIEW_STATS },
	{ "cnps", SEQBALANCE_A_QP_CNPS, KIND_NUMBER, .view = VIEW_STATS },
	{ "retransmissions", SEQBALANCE_A_QP_RETRANSMISSIONS, KIND_NUMBER,
	  .view = VIEW_STATS },
	{ "tx_packets", SEQBALANCE_A_QP_TX_PACKETS, KIND_NUMBER,
	  .view = VIEW_STATS },
	{ "tx_bytes", SEQBALANCE_A_QP_TX_BYTES, KIND_BYTES,
	  .view = VIEW_STATS },
	{ "rtt_us", SEQBALANCE_A_QP_RTT_US, KIND_US, .view = VIEW_DETAILS },
	{ "min_rtt_us", SEQBALANCE_A_QP_MIN_RTT_US, KIND_US,
	  .view = VIEW_DETAILS },
	{ "held", SEQBALANCE_A_QP_HELD, KIND_NUMBER, .view = VIEW_DETAILS },
	{ "rule", SEQBALANCE_A_QP_RULE, .kind = KIND_NUMBER },
	{ "settings", SEQBALANCE_A_QP_SETTINGS, KIND_SETTINGS,
	  .view = VIEW_CUSTOM },
	{ "sources", SEQBALANCE_A_QP_SOURCES, KIND_SETTINGS, VIEW_CUSTOM,
	  .names = source_names },
	{ "path", SEQBALANCE_A_QP_PATH, KIND_NEST, VIEW_CUSTOM,
	  .nested = path_fields },
	{}
};

const struct field event_fields[] = {
	{ "event_type", SEQBALANCE_A_QP_EVENT_TYPE, KIND_ENUM, VIEW_CUSTOM,
	  .names = event_type_names },
	{ "event_id", SEQBALANCE_A_QP_EVENT_ID, KIND_NUMBER,
	  .view = VIEW_DETAILS },
	{ "event_time_ns", SEQBALANCE_A_QP_EVENT_TIME_NS, KIND_NUMBER,
	  .view = VIEW_CUSTOM },
	{ "dev_name", SEQBALANCE_A_QP_DEV_NAME, .kind = KIND_LINK },
	{ "lqpn", SEQBALANCE_A_QP_LQPN, KIND_NUMBER, .nullable = true },
	{ "rqpn", SEQBALANCE_A_QP_RQPN, KIND_NUMBER, .view = VIEW_DETAILS },
	{ "src", SEQBALANCE_A_QP_SRC, KIND_ADDRESS, .view = VIEW_DETAILS },
	{ "dst", SEQBALANCE_A_QP_DST, .kind = KIND_ADDRESS },
	{ "responses", SEQBALANCE_A_QP_RESPONSES, .kind = KIND_FLAG },
	{ "old_sport", SEQBALANCE_A_QP_OLD_SPORT, .kind = KIND_NUMBER },
	{ "sport", SEQBALANCE_A_QP_SPORT, .kind = KIND_NUMBER },
	{ "reason", SEQBALANCE_A_QP_REASON, KIND_ENUM, .names = reason_names },
	{ "pid", SEQBALANCE_A_QP_PID, KIND_NUMBER, .nullable = true },
	{ "comm", SEQBALANCE_A_QP_COMM, KIND_TEXT, .nullable = true },
	{}
};

const char *enum_meaning(const struct sb_name *names, const char *name)
{
	for (; names->name; names++)
		if (!strcmp(names->name, name))
			return names->meaning;
	return "the module is newer than this command";
}

const char *counter_meaning(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		if (!strcmp(counters[i].name, name))
			return counters[i].meaning;
	return "A counter of a module that is newer than this command";
}

const char *counter_reason(const char *name)
{
	size_t len = strlen(MOVES_FOR);

	return strncmp(name, MOVES_FOR, len) ? NULL : name + len;
}
