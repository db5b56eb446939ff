// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What to send. */
#include <errno.h>
#include <linux/netlink.h>
#include <uapi/linux/seqbalance.h>

#include "request.h"

#define LIST(...) ((const struct attribute[]){ __VA_ARGS__, {} })
#define BYTES(id, bytes, size)                                  \
	{                                                       \
		.type = (id), .data = (bytes), .length = (size) \
	}
#define U32(id, value) BYTES(id, &(const uint32_t){ value }, 4)
#define STRING(id, string)                     \
	{                                      \
		.type = (id), .text = (string) \
	}
#define NEST(id, ...)                                                      \
	{                                                                  \
		.type = (id) | NLA_F_NESTED, .children = LIST(__VA_ARGS__) \
	}

#define SETTING(name, value) U32(SEQBALANCE_A_SETTINGS_##name, value)
#define PORTS(min, max) SETTING(PORT_MIN, min), SETTING(PORT_MAX, max)
#define GLOBAL(...) NEST(SEQBALANCE_A_CONFIG_SETTINGS, __VA_ARGS__)
#define DEVICE(...) NEST(SEQBALANCE_A_CONFIG_DEVICE, __VA_ARGS__)
#define RULE(...) NEST(SEQBALANCE_A_CONFIG_RULE, __VA_ARGS__)
#define OVERRIDE(...) NEST(SEQBALANCE_A_OVERRIDE_SETTINGS, __VA_ARGS__)
#define NAME(text) STRING(SEQBALANCE_A_OVERRIDE_DEV_NAME, text)
#define DST(size) BYTES(SEQBALANCE_A_OVERRIDE_DST, zeros, size)
#define DST_LEN(bits) U32(SEQBALANCE_A_OVERRIDE_DST_LEN, bits)
#define DSCP(value) U32(SEQBALANCE_A_OVERRIDE_DSCP, value)
#define REPLACE BYTES(SEQBALANCE_A_CONFIG_REPLACE, zeros, 0)
#define OFF SETTING(MODE, SEQBALANCE_MODE_OFF)

#define MANY_RULES(count)                                                   \
	{                                                                   \
		.type = SEQBALANCE_A_CONFIG_RULE | NLA_F_NESTED,            \
		.children = LIST(DSCP(1), OVERRIDE(OFF)), .copies = (count) \
	}
#define NUMBERED_NAME                                                    \
	{                                                                \
		.type = SEQBALANCE_A_OVERRIDE_DEV_NAME, .numbered = true \
	}
#define MANY_DEVICES(count)                                        \
	{                                                          \
		.type = SEQBALANCE_A_CONFIG_DEVICE | NLA_F_NESTED, \
		.children = LIST(NUMBERED_NAME, OVERRIDE(OFF)),    \
		.copies = (count)                                  \
	}
#define TRUNCATED(id)                                                  \
	{                                                              \
		.type = (id), .data = zeros, .length = 4, .overrun = 8 \
	}

#define QP_DEVICE                                                       \
	{                                                               \
		.type = SEQBALANCE_A_QP_DEV_NAME, .text = target.device \
	}
#define QP_NUMBER BYTES(SEQBALANCE_A_QP_LQPN, &target.lqpn, 4)
#define LQPN(value) U32(SEQBALANCE_A_QP_LQPN, value)
#define SPORT(value) U32(SEQBALANCE_A_QP_SPORT, value)
#define QP_PEER BYTES(SEQBALANCE_A_QP_DST, &target.ipv4_dst, 4)
#define QP_REMOTE BYTES(SEQBALANCE_A_QP_RQPN, &target.rqpn, 4)
#define QP_SETTINGS(...) NEST(SEQBALANCE_A_QP_SETTINGS, __VA_ARGS__)
#define RELAY_PORTS(own, peer) \
	U32(SEQBALANCE_A_QP_PORT, own), U32(SEQBALANCE_A_QP_PEER_PORT, peer)
#define PROBE(name, value) U32(SEQBALANCE_A_PROBE_##name, value)

#define REQUEST(what, cmd, ...)                                  \
	{                                                        \
		.name = (what), .command = SEQBALANCE_CMD_##cmd, \
		.attributes = LIST(__VA_ARGS__)                  \
	}
#define SET(what, ...) REQUEST(what, CONFIG_SET, __VA_ARGS__)
#define POLICY(what, ...) \
	REQUEST("policy " what, APP_SET, QP_DEVICE, QP_NUMBER, __VA_ARGS__)
/* It has a good setting too, so that taking it would show. */
#define POLICY_WITH(what, ...) \
	POLICY("with " what, QP_PEER, QP_REMOTE, QP_SETTINGS(OFF), __VA_ARGS__)
#define POLICY_OF(what, ...) \
	POLICY("of " what, QP_PEER, QP_REMOTE, QP_SETTINGS(OFF, __VA_ARGS__))
#define UNSUPPORTED(what, cmd, how)                               \
	{                                                         \
		.name = (what), .command = (cmd), .flags = (how), \
		.error = EOPNOTSUPP, .unexplained = true          \
	}

#define BAD_QP_NAMES(what, cmd)                                           \
	REQUEST(what " without a device", cmd, QP_NUMBER),                \
		REQUEST(what " without a QPN", cmd, QP_DEVICE),           \
		REQUEST(what " on an unknown device", cmd,                \
			STRING(SEQBALANCE_A_QP_DEV_NAME, "absent"),       \
			QP_NUMBER),                                       \
		REQUEST(what " of an unknown QP", cmd, QP_DEVICE,         \
			LQPN(0xfffffe)),                                  \
		REQUEST(what " of a 25-bit QPN", cmd, QP_DEVICE,          \
			LQPN(1 << 24)),                                   \
		REQUEST(what " with a reply's attribute", cmd, QP_DEVICE, \
			QP_NUMBER, U32(SEQBALANCE_A_QP_MOVES, 1))

#define NAME_16 "0123456789abcdef"

static const uint8_t zeros[32];

struct target target;

const struct request get_target =
	REQUEST("target", QP_GET, QP_DEVICE, QP_NUMBER);

/* A device and a rule, so that a half-done "replace" would show. */
const struct request baseline =
	SET("baseline", REPLACE, GLOBAL(SETTING(CNP_DSCP, 40)),
	    DEVICE(NAME("later"), OVERRIDE(OFF)), RULE(DSCP(2), OVERRIDE(OFF)));

const struct request any_move = REQUEST("move", QP_MOVE, QP_DEVICE, QP_NUMBER);

static const struct request most_rules =
	SET("most rules", REPLACE, MANY_RULES(SEQBALANCE_MAX_RULES));

#define CROSSED(what, cmd, change)                               \
	{                                                        \
		.name = (what), .command = SEQBALANCE_CMD_##cmd, \
		.flags = NLM_F_DUMP, .meanwhile = (change)       \
	}

const struct request crossed_dumps[] = {
	CROSSED("rules that grow", CONFIG_GET, &most_rules),
	CROSSED("rules that stay", CONFIG_GET, NULL),
	CROSSED("rules that are replaced", CONFIG_GET, &most_rules),
	CROSSED("rules that shrink", CONFIG_GET, &baseline),
	CROSSED("devices whose settings stay", DEV_GET, NULL),
	CROSSED("devices whose settings change", DEV_GET, &most_rules),
	{}
};

const struct request bad_requests[] = {
	UNSUPPORTED("command 0", 0, 0),
	UNSUPPORTED("unknown command", SEQBALANCE_CMD_MAX + 1, 0),
	UNSUPPORTED("notification as a command", SEQBALANCE_CMD_EVENT_NTF, 0),
	UNSUPPORTED("dump of a change", SEQBALANCE_CMD_CONFIG_SET, NLM_F_DUMP),

	SET("unknown attribute", U32(SEQBALANCE_A_CONFIG_MAX + 1, 0)),
	SET("unknown setting", GLOBAL(U32(SEQBALANCE_A_SETTINGS_MAX + 1, 0))),
	SET("unknown match", RULE(DSCP(1), OVERRIDE(OFF),
				  U32(SEQBALANCE_A_OVERRIDE_MAX + 1, 0))),
	SET("read-only attribute", STRING(SEQBALANCE_A_CONFIG_VERSION, "9")),
	REQUEST("attribute where none is taken", STATS_GET, U32(1, 0)),

	SET("short number",
	    GLOBAL(BYTES(SEQBALANCE_A_SETTINGS_MODE, zeros, 2))),
	SET("long number", GLOBAL(BYTES(SEQBALANCE_A_SETTINGS_MODE, zeros, 8))),
	SET("flag with a value", U32(SEQBALANCE_A_CONFIG_REPLACE, 1)),
	SET("nest without its flag",
	    { .type = SEQBALANCE_A_CONFIG_SETTINGS, .children = LIST(OFF) }),
	SET("nest of two bytes",
	    BYTES(SEQBALANCE_A_CONFIG_SETTINGS | NLA_F_NESTED, zeros, 2)),
	SET("truncated message", GLOBAL(OFF),
	    TRUNCATED(SEQBALANCE_A_CONFIG_RULE | NLA_F_NESTED)),
	SET("truncated nest",
	    GLOBAL(OFF, TRUNCATED(SEQBALANCE_A_SETTINGS_SEED))),
	SET("truncated inner nest",
	    RULE(DSCP(1),
		 OVERRIDE(OFF, TRUNCATED(SEQBALANCE_A_SETTINGS_SEED)))),

	SET("unknown mode", GLOBAL(SETTING(MODE, SEQBALANCE_MODE_BALANCE + 1))),
	SET("CNP DSCP 64", GLOBAL(SETTING(CNP_DSCP, 64))),
	SET("CNP interval too long", GLOBAL(SETTING(CNP_INTERVAL_US, 1000001))),
	SET("port-min 1023", GLOBAL(PORTS(1023, 60000))),
	SET("port-max 65536", GLOBAL(PORTS(50000, 65536))),
	SET("ports reversed", GLOBAL(PORTS(50001, 50000))),
	SET("port-min alone", GLOBAL(SETTING(PORT_MIN, 50000))),
	SET("port-max alone", GLOBAL(SETTING(PORT_MAX, 60000))),

	SET("device without a name", DEVICE(OVERRIDE(OFF))),
	SET("device with an empty name", DEVICE(NAME(""), OVERRIDE(OFF))),
	SET("device with a long name",
	    DEVICE(NAME(NAME_16 NAME_16 NAME_16 NAME_16), OVERRIDE(OFF))),
	SET("device with a port", DEVICE(NAME("r0/1"), OVERRIDE(OFF))),
	SET("rule with UCX's port", RULE(NAME("r0:1"), OVERRIDE(OFF))),
	SET("rule with a list", RULE(NAME("r0,r1"), OVERRIDE(OFF))),
	SET("device with a rule's match",
	    DEVICE(NAME("r0"), DSCP(1), OVERRIDE(OFF))),
	SET("device with ports reversed",
	    DEVICE(NAME("r0"), OVERRIDE(PORTS(50001, 50000)))),
	SET("too many devices", REPLACE,
	    MANY_DEVICES(SEQBALANCE_MAX_DEVICES + 1)),
	SET("too many devices in all", MANY_DEVICES(SEQBALANCE_MAX_DEVICES)),

	SET("address of 5 bytes", RULE(DST(5), DST_LEN(8), OVERRIDE(OFF))),
	SET("address of 17 bytes", RULE(DST(17), DST_LEN(8), OVERRIDE(OFF))),
	SET("IPv4 prefix of 33", RULE(DST(4), DST_LEN(33), OVERRIDE(OFF))),
	SET("IPv6 prefix of 129", RULE(DST(16), DST_LEN(129), OVERRIDE(OFF))),
	SET("address without a length", RULE(DST(4), OVERRIDE(OFF))),
	SET("length without an address", RULE(DST_LEN(8), OVERRIDE(OFF))),
	SET("rule for DSCP 64", RULE(DSCP(64), OVERRIDE(OFF))),
	SET("too many rules", REPLACE, MANY_RULES(SEQBALANCE_MAX_RULES + 1)),
	SET("too many rules in all", MANY_RULES(SEQBALANCE_MAX_RULES)),

	/* The policy cannot catch these, so the family is halfway through. */
	SET("good setting, bad ports", GLOBAL(OFF, PORTS(50001, 50000))),
	SET("good settings, bad device", GLOBAL(OFF), DEVICE(OVERRIDE(OFF))),
	SET("good merge, bad rule",
	    DEVICE(NAME("later"), OVERRIDE(SETTING(SEED, 9))),
	    RULE(DST(4), DST_LEN(33), OVERRIDE(OFF))),
	SET("good rule, bad rule", RULE(DSCP(1), OVERRIDE(OFF)),
	    RULE(DST(4), DST_LEN(33), OVERRIDE(OFF))),
	SET("replace, bad device", REPLACE, DEVICE(OVERRIDE(OFF))),

	BAD_QP_NAMES("set", QP_SET),
	BAD_QP_NAMES("get", QP_GET),
	BAD_QP_NAMES("move", QP_MOVE),
	BAD_QP_NAMES("pin", QP_PIN),
	BAD_QP_NAMES("unpin", QP_UNPIN),
	{ .name = "event without an ID", .command = SEQBALANCE_CMD_EVENT_GET },
	REQUEST("event 0", EVENT_GET,
		BYTES(SEQBALANCE_A_QP_EVENT_ID, zeros, 8)),
	REQUEST("event to come", EVENT_GET,
		BYTES(SEQBALANCE_A_QP_EVENT_ID, &(const uint64_t){ 4097 }, 8)),
	REQUEST("move to port 0", QP_MOVE, QP_DEVICE, QP_NUMBER, SPORT(0)),
	REQUEST("move to port 65536", QP_MOVE, QP_DEVICE, QP_NUMBER,
		SPORT(65536)),
	REQUEST("pin to port 0", QP_PIN, QP_DEVICE, QP_NUMBER, SPORT(0)),
	REQUEST("a cap of 1000001", QP_SET, QP_DEVICE, QP_NUMBER,
		NEST(SEQBALANCE_A_QP_SETTINGS, SETTING(CNP_DSCP, 1),
		     SETTING(RATE_CAP_MBIT, 1000001))),
	SET("congestion control 2", GLOBAL(SETTING(CONGESTION_CONTROL, 2))),
	REQUEST("pin to port 65536", QP_PIN, QP_DEVICE, QP_NUMBER,
		SPORT(65536)),
	SET("unknown eagerness",
	    GLOBAL(SETTING(EAGERNESS, SEQBALANCE_EAGERNESS_HIGH + 1))),
	SET("unknown class", GLOBAL(SETTING(CLASS, SEQBALANCE_CLASS_BULK + 1))),
	SET("app-policy 2", GLOBAL(SETTING(APP_POLICY, 2))),

	BAD_QP_NAMES("policy", APP_SET),
	REQUEST("whole policy of an unknown QP", APP_SET, QP_DEVICE,
		LQPN(0xfffffe), QP_PEER, QP_REMOTE),
	REQUEST("policy of QP1", APP_SET, QP_DEVICE, LQPN(1), QP_PEER,
		QP_REMOTE),
	POLICY("without dst", QP_REMOTE, QP_SETTINGS(OFF)),
	POLICY("without rqpn", QP_PEER, QP_SETTINGS(OFF)),
	POLICY("with a dst of 5 bytes", BYTES(SEQBALANCE_A_QP_DST, zeros, 5),
	       QP_REMOTE, QP_SETTINGS(OFF)),
	POLICY("for another dst", BYTES(SEQBALANCE_A_QP_DST, zeros, 4),
	       QP_REMOTE, QP_SETTINGS(OFF)),
	POLICY("for another rqpn", QP_PEER, U32(SEQBALANCE_A_QP_RQPN, 0xfffffe),
	       QP_SETTINGS(OFF)),
	POLICY_WITH("port 1023", SPORT(1023)),
	POLICY_WITH("port 65536", SPORT(65536)),
	POLICY_WITH("DSCP 64", U32(SEQBALANCE_A_QP_DSCP, 64)),
	POLICY_OF("ports reversed", PORTS(50001, 50000)),
	POLICY_OF("port-min alone", SETTING(PORT_MIN, 50000)),
	POLICY_OF("a cap of 1000001", SETTING(RATE_CAP_MBIT, 1000001)),
	POLICY_OF("an unknown eagerness",
		  SETTING(EAGERNESS, SEQBALANCE_EAGERNESS_HIGH + 1)),
	POLICY_OF("an unknown class",
		  SETTING(CLASS, SEQBALANCE_CLASS_BULK + 1)),
	POLICY_OF("congestion control", SETTING(CONGESTION_CONTROL, 0)),
	POLICY_OF("the CNP's DSCP", SETTING(CNP_DSCP, 1)),
	POLICY_OF("app-policy", SETTING(APP_POLICY, 1)),

	REQUEST("settings for no process", QP_SET, U32(SEQBALANCE_A_QP_PID, 0),
		QP_SETTINGS(OFF)),
	REQUEST("settings for a process and a QP", QP_SET,
		U32(SEQBALANCE_A_QP_PID, 1), QP_DEVICE, QP_NUMBER,
		QP_SETTINGS(OFF)),
	BAD_QP_NAMES("relay", APP_RELAY),
	REQUEST("relay without ports", APP_RELAY, QP_DEVICE, QP_NUMBER),
	REQUEST("relay from port 27909", APP_RELAY, QP_DEVICE, QP_NUMBER,
		RELAY_PORTS(27909, 27910)),
	REQUEST("relay to port 28166", APP_RELAY, QP_DEVICE, QP_NUMBER,
		RELAY_PORTS(27910, 28166)),
	REQUEST("probe of no peer", PATH_PROBE, PROBE(SPORT, 50000),
		PROBE(ECHO_SPORT, 50000)),
	REQUEST("probe without an echo port", PATH_PROBE, PROBE(SPORT, 50000)),
	REQUEST("65 probes", PATH_PROBE, PROBE(COUNT, 65)),
	REQUEST("a fault that is none", PATH_SET, PROBE(SPORT, 50000),
		PROBE(STATE, SEQBALANCE_PATH_STATE_CLEAR)),
	{}
};

/* The bad requests' nearest neighbours. Each changes something, in this order. */
const struct request good_requests[] = {
	REQUEST("move", QP_MOVE, QP_DEVICE, QP_NUMBER, SPORT(65535)),
	REQUEST("pin", QP_PIN, QP_DEVICE, QP_NUMBER),
	REQUEST("unpin", QP_UNPIN, QP_DEVICE, QP_NUMBER),
	POLICY("with the largest values", QP_PEER, QP_REMOTE, SPORT(65535),
	       U32(SEQBALANCE_A_QP_DSCP, 63),
	       QP_SETTINGS(SETTING(RATE_CAP_MBIT, 1000000),
			   SETTING(EAGERNESS, SEQBALANCE_EAGERNESS_HIGH),
			   SETTING(CLASS, SEQBALANCE_CLASS_BULK))),
	POLICY("of nothing", QP_PEER, QP_REMOTE),
	SET("widest ports", GLOBAL(PORTS(1024, 65535))),
	SET("largest values",
	    GLOBAL(SETTING(CNP_DSCP, 63), SETTING(CNP_INTERVAL_US, 1000000),
		   SETTING(SEED, UINT32_MAX))),
	SET("IPv4 prefix of 32", RULE(DST(4), DST_LEN(32), OVERRIDE(OFF))),
	SET("IPv6 prefix of 128", RULE(DST(16), DST_LEN(128), OVERRIDE(OFF))),
	SET("most devices", REPLACE, MANY_DEVICES(SEQBALANCE_MAX_DEVICES)),
	SET("most rules", REPLACE, MANY_RULES(SEQBALANCE_MAX_RULES)),
	SET("replace", REPLACE),
	{}
};
