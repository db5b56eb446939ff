// SPDX-License-Identifier: GPL-2.0
/* Sending probes: the core's, and those that belong to no QP; see docs/protocol.md. */
#include "base/packet.h"
#include "tx/cookie.h"
#include "tx/output.h"
#include "tx/probe.h"

/* The headers of the longest RC packet: a WRITE with immediate. */
#define MOST_OVERHEAD (SB_MIN_UDP_LEN + sizeof(struct sb_reth) + sizeof(u32))

/* Fills in the rest of `probe` and of `output`. */
static void send(struct sb_output *output, struct sb_probe *probe,
		 struct sb_cookie cookie)
{
	probe->magic = htons(SB_PROBE_MAGIC);
	probe->version = SB_PROBE_VERSION;
	probe->port = htons(output->port);
	cookie.sent_at = ktime_get_ns() + sb_cookie_clock_offset;
	cookie.tag = sb_cookie_tag(output->peer, probe, &cookie);
	memcpy(probe->cookie, &cookie, sizeof(cookie));

	output->bth = sb_bth(SB_OP_PROBE, 0, 0);
	output->payload = probe;
	output->payload_len = sizeof(*probe);
	if (sb_output_send(output))
		sb_count(output->peer->device, probes_sent);
}

static void send_one(struct sb_qp *qp, const struct sb_probe_order *order)
{
	struct sb_probe probe = {
		.flags = order->flags,
		.echo_port =
			htons(order->echo_port ?: READ_ONCE(qp->peer_port)),
		.qpn = htonl(qp->remote_qpn),
	};
	/* The QP's own DSCP, so that probes stand in the queues that it does. */
	struct sb_output output = {
		.peer = sb_qp_peer(qp),
		.port = order->port,
		.tos = READ_ONCE(qp->tos),
	};
	struct sb_cookie cookie = {
		.qp_id = qp->id,
		.trial = order->size == SB_SIZE_TRIAL,
	};

	if (order->size == SB_SIZE_DATA)
		output.udp_len = READ_ONCE(qp->longest_udp_len);
	else if (order->size == SB_SIZE_TRIAL)
		output.udp_len =
			READ_ONCE(qp->requests.gate.order.mtu) + MOST_OVERHEAD;
	/* Fences, checks and restarts keep their place among the QP's packets. */
	if (order->flags)
		output.sk = qp->sk;
	if (order->flags & SB_PROBE_RESTART)
		probe.arrived_ns =
			htonl(READ_ONCE(qp->requests.recovery.escape.token));
	send(&output, &probe, cookie);
}

void sb_probe_send(struct sb_qp *qp, const struct sb_step *step)
{
	u32 i;

	for (i = 0; i < step->probe_count; i++)
		send_one(qp, &step->probes[i]);
}

/*
 * A probe of no QP's. In place of a QP number it carries `asker`: the netlink
 * port that is to hear of the echo, or 0. Needs RCU.
 */
void sb_probe_send_loose(struct sb_peer *peer, struct sb_path_key key,
			 u16 echo_port, u32 asker)
{
	struct sb_probe probe = { .echo_port = htons(echo_port),
				  .qpn = htonl(asker) };
	struct sb_output output = {
		.peer = peer,
		.udp_len = key.padded ? READ_ONCE(peer->longest_udp_len) : 0,
		.port = key.port,
		.tos = key.tos,
	};

	send(&output, &probe, (struct sb_cookie){ .trial = key.padded });
}

static void recheck(struct sb_peer *peer)
{
	struct sb_config config;
	struct sb_path_key key;
	u32 echo_port;
	size_t slot;

	for (slot = 0; slot < SB_PATH_SLOTS; slot++) {
		key = sb_path_to_recheck(peer, slot);
		/* A peer forgets us soon after the last QP, and answers no stranger. */
		if (!key.port || refcount_read(&peer->users) < 2)
			continue;
		sb_config_get(&config, peer->device, &peer->key.remote, key.tos,
			      NULL);
		/* At random, since the way back may be dead too. */
		echo_port =
			sb_paths_random(&peer->paths,
					config.port_max - config.port_min + 1);
		if (config.mode == SEQBALANCE_MODE_BALANCE)
			sb_probe_send_loose(peer, key,
					    config.port_min + echo_port, 0);
	}
}

/* No QP goes near a dead port, so nothing else would see its repair. */
void sb_probe_recheck(void)
{
	unsigned long id = 0;
	struct sb_peer *peer;

	do {
		rcu_read_lock();
		peer = xa_find_after(&sb_peers, &id, SB_MAX_PEERS, XA_PRESENT);
		if (peer && READ_ONCE(peer->faults))
			recheck(peer);
		rcu_read_unlock();
		cond_resched();
	} while (peer);
}
