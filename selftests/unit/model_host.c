// SPDX-License-Identifier: GPL-2.0
/* The part that the kernel glue plays at either end, and the promises. */
#include "model_state.h"

struct sb_step host_begin(struct host *host)
{
	u16 mtu = host == &world.requester ? world.requests.gate.order.mtu :
					     RXE_MTU;
	/* A RESET can shorten it unnoticed. Only a rate cap depends on knowing. */
	u32 timeout_ns = world.stale_timeout && !host->config.rate_cap_mbit ?
				 SB_LONGEST_NS :
				 world.rxe.timeout_ns;

	return (struct sb_step){ .now = world.now,
				 .timeout_ns = mtu ? timeout_ns : 0,
				 .mtu = mtu,
				 .config = &host->config,
				 .paths = &host->paths };
}

void host_transmit(struct host *host, u16 port, const struct packet *packet)
{
	struct link *link = &host->links[port % PATHS];

	if (world.now < link->dead_until || happens(world.hazards.loss))
		link->failed_at = world.now;
	else
		link_push(link, packet, world.now,
			  random_below(&world.seed, world.service_ns));
	world.troubled |= link->failed_at != 0;
}

/* For the packets of a stream, whose order counts. */
void host_send(struct host *host, u16 port, struct packet *packet)
{
	packet->serial = ++host->sent_serial;
	packet->port = port;
	host_transmit(host, port, packet);
}

void host_check_arrival(struct host *sender, const struct packet *packet)
{
	if (packet->serial <= sender->forfeited_serial)
		return;
	require(packet->serial > sender->arrived_serial,
		"a packet has overtaken another");
	sender->arrived_serial = packet->serial;
}

void host_check_deadline(u64 deadline)
{
	require(deadline > world.now && deadline <= world.now + SB_HOLD_MAX_NS,
		"a hold has no deadline");
}

static void check_choice(const struct host *host, const struct sb_event *event)
{
	const struct sb_steering *steering =
		event->responses ? &world.responses.fence.steering :
				   &world.requests.gate.steering;
	bool balancing = host->config.mode == SEQBALANCE_MODE_BALANCE;
	bool could_know =
		host->sends_icmp || sb_paths_peer_echoes(&host->paths);

	world.coverage->choices[event->responses][event->type]++;
	require(balancing && !steering->pinned_port,
		"a choice has outlived the freedom to make it");
	require(event->port % PATHS != host->narrow || !could_know,
		"a stream has chosen a path that is too narrow");
}

static void send_probe(struct host *host, const struct sb_probe_order *order)
{
	struct packet probe = { .kind = PACKET_PROBE,
				.sent_at = world.now,
				.token = world.requests.recovery.escape.token,
				.probe = *order };

	if (order->size != SB_SIZE_TRIAL || order->port % PATHS != host->narrow)
		host_transmit(host, order->port, &probe);
	else if (host->sends_icmp)
		sb_paths_note_mtu(&host->paths, order->port, SB_TRIAL_TOO_BIG);
}

void host_act(struct host *host, struct sb_step *step)
{
	u32 i;

	for (i = 0; i < step->event_count; i++) {
		const struct sb_event *event = &step->events[i];

		world.coverage->events[event->responses][event->type]++;
		if (sb_event_is_move(event) &&
		    (event->reason == SEQBALANCE_REASON_CNP ||
		     event->reason == SEQBALANCE_REASON_DELAY))
			check_choice(host, event);
	}
	for (i = 0; i < step->probe_count; i++)
		send_probe(host, &step->probes[i]);
	world.coverage->expired_holds += !!(step->outcomes & SB_HOLD_EXPIRED);
	*step = host_begin(host);
}

void host_echo(struct host *host, struct packet packet)
{
	if (happens(world.hazards.no_echo))
		return;
	packet.kind = PACKET_ECHO;
	host_transmit(host, packet.probe.echo_port, &packet);
	/* A second echo, by any path, is also what a replay looks like. */
	if (!(packet.probe.flags & SB_PROBE_CHECK) &&
	    happens(world.hazards.duplicate))
		host_transmit(host, random_below(&world.seed, PATHS), &packet);
}

struct sb_echo host_take_echo(struct host *host, const struct packet *packet)
{
	struct sb_echo echo = { .sent_at = packet->sent_at,
				.token = packet->token,
				.movable = packet->movable,
				.mtu = packet->probe.size == SB_SIZE_TRIAL ?
					       RXE_MTU :
					       0,
				.port = packet->probe.port,
				.echo_port = packet->probe.echo_port,
				.flags = packet->probe.flags };

	sb_paths_echo(&host->paths, &echo, world.now);
	return echo;
}
