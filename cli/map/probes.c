// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Measuring ports with probes that the peer's module echoes. */
#include <netlink/socket.h>
#include <poll.h>
#include <sys/param.h>

#include "map.h"

#define REQUEST_BYTES 256
/* A fifth of what a peer echoes, and about 3 Mbit/s. */
#define PROBE_US 250
#define BATCH 6
/* A link that loses one packet in 100 loses five of these 999 times in 1000. */
#define LOSS_PROBES 1500
#define WAY_BACK_TRIES 3
/* The first half uses up a shaper's burst, and the second is timed. */
#define TRAIN 20
#define TRAINS 8
/* An echo is lost if nothing has come for two round trips, and this. */
#define FIRST_PATIENCE_US 1000000
#define PATIENCE_US 20000

/* What has come back from one port, or for one echo port. */
struct tally {
	uint32_t heard, marked, bytes;
	uint32_t midway_ns, last_ns;
	int64_t delay_sum_ns;
};

/* One experiment. Echoes of an earlier one are ignored. */
struct trial {
	const struct survey *survey;
	uint64_t began_us, next_us, news_us, longest_us;
	uint32_t awaited;
	struct tally ports[MAX_PORTS], echo_ports[ECHO_PORTS];
	/* Delays count from the first, since the two clocks differ. */
	bool has_offset;
	uint32_t offset_ns;
	int32_t least_ns;
};

static void put_address(struct nl_msg *msg, int type, const union endpoint *end)
{
	if (end->any.sa_family == AF_INET)
		nla_put(msg, type, sizeof(end->v4.sin_addr), &end->v4.sin_addr);
	else
		nla_put(msg, type, sizeof(end->v6.sin6_addr),
			&end->v6.sin6_addr);
}

/* @port may be NULL. */
struct nl_msg *probes_message(const struct survey *survey, uint8_t cmd,
			      const struct port *port)
{
	struct nl_msg *msg = module_message(cmd, REQUEST_BYTES);
	const struct tuple *tuple = &survey->ports->tuple;

	nla_put_string(msg, SEQBALANCE_A_PROBE_DEV_NAME,
		       get_text(survey->peer, "dev_name"));
	put_address(msg, SEQBALANCE_A_PROBE_SRC, &tuple->src);
	put_address(msg, SEQBALANCE_A_PROBE_DST, &tuple->dst);
	nla_put_u32(msg, SEQBALANCE_A_PROBE_DSCP, tuple->dscp);
	if (port)
		nla_put_u32(msg, SEQBALANCE_A_PROBE_SPORT, port->tuple.sport);
	return msg;
}

/* The first ports also serve as the peer's to echo from. */
static struct tally *tally_of(const struct survey *survey,
			      struct tally *tallies, size_t count,
			      uint32_t sport)
{
	for (size_t i = 0; i < MIN(count, survey->count); i++)
		if (survey->ports[i].tuple.sport == sport)
			return &tallies[i];
	return NULL;
}

static void hear(const struct nlattr *attrs, int len, void *arg)
{
#define FIELD(name) sb_netlink_number(attrs, len, SEQBALANCE_A_PROBE_##name)
	struct trial *trial = arg;
	struct tally *port =
		tally_of(trial->survey, trial->ports, MAX_PORTS, FIELD(SPORT));
	struct tally *way_back = tally_of(trial->survey, trial->echo_ports,
					  ECHO_PORTS, FIELD(ECHO_SPORT));
	uint32_t arrived_ns = FIELD(ARRIVED_NS);
	uint64_t sent_ns = FIELD(SENT_NS);
	int32_t delay_ns;

	if (!port || !way_back || sent_ns / 1000 < trial->began_us)
		return;
	if (!trial->has_offset)
		trial->offset_ns = arrived_ns - sent_ns;
	trial->has_offset = true;
	delay_ns = (int32_t)(arrived_ns - sent_ns - trial->offset_ns);
	trial->least_ns = MIN(trial->least_ns, delay_ns);
	trial->news_us = now_us();
	trial->longest_us =
		MAX(trial->longest_us,
		    trial->news_us - MIN(sent_ns / 1000, trial->news_us));
	trial->awaited -= !!trial->awaited;

	way_back->heard++;
	if (++port->heard == TRAIN / 2)
		port->midway_ns = arrived_ns;
	port->last_ns = arrived_ns;
	port->bytes = FIELD(BYTES);
	port->marked += !!nla_find(attrs, len, SEQBALANCE_A_PROBE_MARKED);
	port->delay_sum_ns += delay_ns;
}

static void listen_until(struct trial *trial, uint64_t deadline_us)
{
	struct pollfd echoes = { nl_socket_get_fd(module()->sock), POLLIN, 0 };
	uint64_t now = now_us();
	int wait_ms =
		now < deadline_us ? (int)((deadline_us - now + 999) / 1000) : 0;

	if (poll(&echoes, 1, wait_ms) > 0 &&
	    sb_netlink_listen(module(), hear, trial))
		die(EXIT_FAILURE, "%s", module()->error);
}

static void begin(struct trial *trial, const struct survey *survey)
{
	*trial = (struct trial){ .survey = survey,
				 .began_us = now_us(),
				 .longest_us = trial->longest_us };
}

static void probe(struct trial *trial, const struct port *port,
		  uint32_t echo_port, uint32_t count, bool padded)
{
	struct nl_msg *msg =
		probes_message(trial->survey, SEQBALANCE_CMD_PATH_PROBE, port);

	while (now_us() < trial->next_us)
		listen_until(trial, trial->next_us);
	nla_put_u32(msg, SEQBALANCE_A_PROBE_ECHO_SPORT, echo_port);
	nla_put_u32(msg, SEQBALANCE_A_PROBE_COUNT, count);
	if (padded)
		nla_put_flag(msg, SEQBALANCE_A_PROBE_PADDED);
	trial->awaited += count;
	trial->news_us = now_us();
	trial->next_us = trial->news_us +
			 (uint64_t)count * PROBE_US * (padded ? BATCH : 1);
	if (sb_netlink_request(module(), msg, hear, trial))
		die(EXIT_FAILURE, "%s", module()->error);
}

static void await_echoes(struct trial *trial, uint64_t patience_us)
{
	uint64_t deadline_us;

	do {
		deadline_us =
			trial->news_us + 2 * trial->longest_us + patience_us;
		if (trial->awaited)
			listen_until(trial, deadline_us);
	} while (trial->awaited && now_us() < deadline_us);
}

/* Takes the best that has not been tried. Returns false if none is left. */
static bool next_way_back(struct survey *survey)
{
	size_t best = 0;

	for (size_t i = 0; i < ECHO_PORTS; i++)
		if (survey->ways_back[i] > survey->ways_back[best])
			best = i;
	if (!survey->ways_back[best])
		return false;
	survey->ways_back[best] = 0;
	survey->echo_port = survey->ports[best].tuple.sport;
	return true;
}

/* Loss on the way back would be blamed on every link. */
static bool choose_way_back(struct survey *survey, struct trial *trial)
{
	begin(trial, survey);
	for_each_port(port, survey)
		for (size_t i = 0; i < MIN(ECHO_PORTS, survey->count); i++)
			probe(trial, port, survey->ports[i].tuple.sport, BATCH,
			      false);
	await_echoes(trial, FIRST_PATIENCE_US);
	for (size_t i = 0; i < ECHO_PORTS; i++)
		survey->ways_back[i] = trial->echo_ports[i].heard;
	return next_way_back(survey);
}

bool probes_find_dead(struct survey *survey)
{
	struct trial trial = {};

	if (!choose_way_back(survey, &trial))
		return false;
	begin(&trial, survey);
	for (int round = 0; round < 3; round++)
		for_each_port(port, survey)
			if (!trial.ports[port - survey->ports].heard)
				probe(&trial, port, survey->echo_port, 1, true);
	await_echoes(&trial, FIRST_PATIENCE_US);
	for_each_port(port, survey)
		port->dead = !trial.ports[port - survey->ports].heard;
	return true;
}

/* Returns false if every route has lost some. */
static bool count_losses(struct survey *survey, struct trial *trial)
{
	bool any_whole = false;

	begin(trial, survey);
	for (int sent = 0; sent < LOSS_PROBES; sent += BATCH)
		for_each_port(port, survey)
			if (is_route(port))
				probe(trial, port, survey->echo_port, BATCH,
				      false);
	await_echoes(trial, FIRST_PATIENCE_US);
	for_each_port(port, survey) {
		const struct tally *tally = &trial->ports[port - survey->ports];

		port->measures = (struct measures){ .sent = LOSS_PROBES,
						    .heard = MIN(tally->heard,
								 LOSS_PROBES),
						    .marked = tally->marked };
		if (tally->heard)
			port->measures.delay_us =
				(tally->delay_sum_ns / tally->heard -
				 trial->least_ns) /
				1000;
		any_whole |= tally->heard >= LOSS_PROBES;
	}
	return any_whole;
}

/* A link spaces a train out by its own rate. Other traffic only adds to that. */
static void time_train(struct survey *survey, struct trial *trial,
		       struct port *port)
{
	const struct tally *tally = &trial->ports[port - survey->ports];
	uint64_t bits, span_ns;

	begin(trial, survey);
	probe(trial, port, survey->echo_port, TRAIN, true);
	await_echoes(trial, PATIENCE_US);
	port->dead &= !tally->heard;
	if (tally->heard < TRAIN * 3 / 4)
		return;
	bits = 8ULL * tally->bytes * (tally->heard - TRAIN / 2);
	span_ns = MAX(tally->last_ns - tally->midway_ns, 1);
	port->measures.kbit =
		MAX(port->measures.kbit, bits * 1000000 / span_ns);
}

void probes_measure(struct survey *survey)
{
	struct trial trial = {};

	for (int tries = 1; !count_losses(survey, &trial); tries++)
		if (tries == WAY_BACK_TRIES || !next_way_back(survey))
			break;
	for (int i = 0; i < TRAINS; i++)
		for_each_port(port, survey)
			if (is_route(port))
				time_train(survey, &trial, port);
}
