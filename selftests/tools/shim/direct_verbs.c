// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Checks the calls of <infiniband/seqbalancedv.h>, as a program that links them. */
#include <errno.h>
#include <infiniband/seqbalancedv.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "pair.h"

#define EXIT_USAGE 2
#define PIN 50000
#define OTHER_PORT 50001
#define MAX_WRITES 200
#define NOBODY 65534

#define MASK(name) SEQBALANCEDV_POLICY_##name
#define POLICY(mask, ...) \
	((struct seqbalancedv_qp_policy){ .comp_mask = (mask), __VA_ARGS__ })

static const char usage[] =
	"Usage: direct_verbs loaded|absent\n"
	"The word tells of the module, which must have its default settings.";

static int set(struct ibv_qp *qp, struct seqbalancedv_qp_policy policy)
{
	return seqbalancedv_set_qp_policy(qp, &policy, sizeof(policy));
}

static struct seqbalancedv_qp_policy policy_of(struct ibv_qp *qp)
{
	struct seqbalancedv_qp_policy policy;

	require(!seqbalancedv_query_qp_policy(qp, &policy, sizeof(policy)));
	return policy;
}

static struct seqbalancedv_qp_stats stats_of(struct ibv_qp *qp)
{
	struct seqbalancedv_qp_stats stats;

	require(!seqbalancedv_query_qp_stats(qp, &stats, sizeof(stats)));
	return stats;
}

static void write_until_on(struct pair *pair, uint32_t port)
{
	for (int i = 0; !i || stats_of(pair->from.qp).sport != port; i++) {
		require(i < MAX_WRITES);
		pair_write(pair);
	}
}

/* The module learns a QP's number a moment after the first answer. */
static void write_until_known(struct pair *pair)
{
	for (int i = 0; !stats_of(pair->from.qp).comp_mask; i++) {
		require(i < MAX_WRITES);
		pair_write(pair);
	}
}

static void bad_policies_change_nothing(struct pair *pair)
{
	const struct seqbalancedv_qp_policy bad[] = {
		POLICY(MASK(DSCP) | MASK(PROCESS_CAP) << 1, .dscp = 1),
		POLICY(1ULL << 63),
		POLICY(MASK(MODE), .mode = SEQBALANCEDV_MODE_BALANCE + 1),
		POLICY(MASK(PIN), .pin = 1023),
		POLICY(MASK(PIN), .pin = 65536),
		POLICY(MASK(PORT_RANGE), .port_min = 50001, .port_max = 50000),
		POLICY(MASK(EAGERNESS),
		       .eagerness = SEQBALANCEDV_EAGERNESS_HIGH + 1),
		POLICY(MASK(RATE_CAP), .rate_cap_mbit = 1000001),
		POLICY(MASK(PIN) | MASK(DSCP), .pin = PIN, .dscp = 64),
		POLICY(MASK(CLASS), .qp_class = SEQBALANCEDV_CLASS_BULK + 1),
		POLICY(MASK(SPLIT), .split = 1),
		POLICY(MASK(SPLIT), .split = SEQBALANCEDV_MAX_LANES + 1),
		POLICY(MASK(SPLIT_MIN_BYTES), .split_min_bytes = 4095),
	};

	for (size_t i = 0; i < sizeof(bad) / sizeof(*bad); i++)
		require(set(pair->from.qp, bad[i]) == EINVAL);
	require(!policy_of(pair->from.qp).comp_mask);
}

static void sizes_may_differ(struct pair *pair)
{
	struct {
		struct seqbalancedv_qp_policy policy;
		uint64_t newer;
	} large = { POLICY(MASK(PIN), .pin = PIN), 1 };
	struct seqbalancedv_qp_stats stats = { .tx_packets = 1 };
	struct seqbalancedv_qp_policy small = { .pin = 1 };
	const uint32_t mask_size = sizeof(small.comp_mask);
	struct ibv_qp *qp = pair->from.qp;

	require(seqbalancedv_set_qp_policy(qp, &large.policy, mask_size) ==
		EINVAL);
	require(!seqbalancedv_set_qp_policy(qp, &large.policy, sizeof(large)));

	require(!seqbalancedv_query_qp_policy(qp, &large.policy,
					      sizeof(large)));
	require(large.policy.pin == PIN && !large.newer);
	require(!seqbalancedv_query_qp_policy(qp, &small, mask_size));
	require(small.comp_mask == MASK(PIN) && small.pin == 1);
	require(seqbalancedv_query_qp_policy(qp, &small, mask_size - 1) ==
		EINVAL);

	require(!seqbalancedv_query_qp_stats(qp, &stats, mask_size));
	require(!stats.comp_mask && stats.tx_packets == 1);
	require(seqbalancedv_query_qp_stats(qp, &stats, 0) == EINVAL);
}

static void only_rc_is_served(struct pair *pair)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_UD,
					 .send_cq = pair->from.cq,
					 .recv_cq = pair->from.cq };
	/* The one direct call, so that the linker keeps libibverbs. */
	struct ibv_qp *qp = ibv_create_qp(pair->from.host->pd, &init);

	require(qp);
	require(set(qp, POLICY(MASK(PIN), .pin = PIN)) == EOPNOTSUPP);
	require(seqbalancedv_move_qp(qp, 0) == EOPNOTSUPP);
	require(!verbs.destroy_qp(qp));
}

static void standard_verbs_apply(struct pair *pair)
{
	const uint64_t mask = MASK(PIN) | MASK(DSCP);
	struct ibv_qp *qp = pair->from.qp;
	struct ibv_global_route route;

	require(!set(qp, POLICY(MASK(PIN), .pin = PIN)));
	require(!set(qp, POLICY(MASK(DSCP), .dscp = 10)));
	pair_connect(pair);
	route = pair_route(pair);
	require(ibv_flow_label_to_udp_sport(route.flow_label) == PIN);
	require(route.traffic_class == 10 << 2);
	require(policy_of(qp).comp_mask == mask);
	require(!policy_of(pair->to.qp).comp_mask);
	require(set(qp, POLICY(MASK(DSCP), .dscp = 11)) == EBUSY);
	require(set(qp, POLICY(MASK(SPLIT), .split = 2)) == EBUSY);
}

static void the_rest_needs_the_module(struct pair *pair)
{
	struct ibv_qp *qp = pair->from.qp;

	pair_connect(pair);
	pair_write(pair);
	require(set(qp, POLICY(MASK(PIN), .pin = PIN)) == EOPNOTSUPP);
	require(!policy_of(qp).comp_mask);
	require(!stats_of(qp).comp_mask);
	require(seqbalancedv_move_qp(qp, 0) == EOPNOTSUPP);
}

static void a_running_qp_is_steered(struct pair *pair)
{
	struct ibv_qp *qp = pair->from.qp;
	struct seqbalancedv_qp_stats stats;

	require(!set(qp, POLICY(MASK(EAGERNESS),
				.eagerness = SEQBALANCEDV_EAGERNESS_NEVER)));
	pair_connect(pair);
	require(seqbalancedv_move_qp(qp, 0) == ENOENT);
	write_until_known(pair);

	require(!set(qp, POLICY(MASK(PIN), .pin = PIN)));
	write_until_on(pair, PIN);
	require(seqbalancedv_move_qp(qp, OTHER_PORT) == EBUSY);

	require(!set(qp, POLICY(MASK(PIN), .pin = 0)));
	require(policy_of(qp).comp_mask == MASK(EAGERNESS));
	require(seqbalancedv_move_qp(qp, 1023) == ERANGE);
	require(!seqbalancedv_move_qp(qp, OTHER_PORT));
	write_until_on(pair, OTHER_PORT);

	require(!set(qp, POLICY(MASK(PORT_RANGE), .port_min = 60000,
				.port_max = 60000)));
	write_until_on(pair, 60000);

	stats = stats_of(qp);
	require(stats.comp_mask == SEQBALANCEDV_STATS_MODULE);
	require(stats.moves >= 2 && stats.tx_packets >= 16);
	require(stats.tx_bytes > 4 * MESSAGE_BYTES && stats.min_rtt_us);
}

static void the_mask_tells_what_holds(struct pair *pair)
{
	struct ibv_qp *qp = pair->from.qp;
	struct seqbalancedv_qp_policy policy;
	uint32_t port;

	pair_connect(pair);
	/* The pin is outside the administrator's range. */
	require(!set(qp, POLICY(MASK(PIN) | MASK(RATE_CAP), .pin = 2000,
				.rate_cap_mbit = 5)));
	policy = policy_of(qp);
	require(policy.comp_mask == MASK(RATE_CAP));
	require(policy.rate_cap_mbit == 5 && !policy.pin);
	require(policy.mode == SEQBALANCEDV_MODE_BALANCE);

	/* In this mode there is no cap, and the QP stays on its label's port. */
	port = ibv_flow_label_to_udp_sport(pair_route(pair).flow_label);
	require(!set(qp, POLICY(MASK(MODE) | MASK(PIN),
				.mode = SEQBALANCEDV_MODE_OBSERVE,
				.pin = port ^ 1)));
	require(policy_of(qp).comp_mask == MASK(MODE));
}

static void as_administrator(struct ibv_qp *qp, const char *verb,
			     const char *words)
{
	char command[128];

	snprintf(command, sizeof(command),
		 "seqbalance qp %s link r0 lqpn %u %s", verb, qp->qp_num,
		 words);
	require(!system(command));
}

static void the_administrator_has_the_last_word(struct pair *pair)
{
	struct ibv_qp *qp = pair->from.qp;
	struct seqbalancedv_qp_policy policy;

	pair_connect(pair);
	write_until_known(pair);
	as_administrator(qp, "set", "rate_cap_mbit 5");
	as_administrator(qp, "pin", "sport 60000");
	require(!set(qp, POLICY(MASK(PIN) | MASK(RATE_CAP), .pin = PIN,
				.rate_cap_mbit = 50)));
	policy = policy_of(qp);
	require(!policy.comp_mask && policy.rate_cap_mbit == 5);
	write_until_on(pair, 60000);
}

static void the_administrators_pin_stays(struct pair *pair)
{
	struct ibv_qp *qp = pair->from.qp;

	require(!set(qp, POLICY(MASK(PIN), .pin = PIN)));
	pair_connect(pair);
	write_until_known(pair);
	as_administrator(qp, "pin", "");
	require(!set(qp, POLICY(MASK(PIN) | MASK(MODE), .pin = OTHER_PORT,
				.mode = SEQBALANCEDV_MODE_OFF)));
	require(!policy_of(qp).comp_mask);
	pair_write(pair);
	pair_write(pair);
	require(stats_of(qp).sport == PIN);
}

static void a_new_user_id_loses_no_policy(struct pair *pair)
{
	struct ibv_qp *qp = pair->from.qp;

	require(!set(qp, POLICY(MASK(PIN), .pin = PIN)));
	pair_connect(pair);
	write_until_known(pair);
	require(!seteuid(NOBODY));
	require(set(qp, POLICY(MASK(PIN), .pin = OTHER_PORT)) == EPERM);
	require(!seteuid(0));
	require(policy_of(qp).pin == PIN);
	require(seqbalancedv_move_qp(qp, OTHER_PORT) == EBUSY);
}

static void check(const struct host hosts[2], void (*claim)(struct pair *pair))
{
	struct pair pair;

	pair_create(&pair, hosts);
	claim(&pair);
	pair_destroy(&pair);
}

int main(int argc, char **argv)
{
	bool loaded = argc == 2 && !strcmp(argv[1], "loaded");
	struct host hosts[2];

	if (!loaded && (argc != 2 || strcmp(argv[1], "absent") != 0))
		errx(EXIT_USAGE, "%s", usage);
	verbs_load();
	hosts_open(hosts);
	require(seqbalancedv_is_supported(hosts[0].context));

	check(hosts, bad_policies_change_nothing);
	check(hosts, sizes_may_differ);
	check(hosts, only_rc_is_served);
	check(hosts, standard_verbs_apply);
	if (loaded) {
		check(hosts, a_running_qp_is_steered);
		check(hosts, the_mask_tells_what_holds);
		check(hosts, the_administrator_has_the_last_word);
		check(hosts, the_administrators_pin_stays);
		check(hosts, a_new_user_id_loses_no_policy);
	} else {
		check(hosts, the_rest_needs_the_module);
	}
	hosts_close(hosts);
	return EXIT_SUCCESS;
}
