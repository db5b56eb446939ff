// SPDX-License-Identifier: GPL-2.0
/* The real response stream, behind the model's responder. */
#include "model_state.h"

static struct host *const host = &world.responder;
static struct sb_responses *const stream = &world.responses;

void responder_end(struct sb_step *step)
{
	host_act(host, step);
	while (host->held.count &&
	       sb_responses_admit(stream, link_peek(&host->held)->response,
				  step)) {
		struct packet packet = link_pop(&host->held);

		host_act(host, step);
		host_send(host, stream->fence.steering.port, &packet);
	}
	host_act(host, step);
	if (host->held.count)
		host_check_deadline(sb_fence_deadline(&stream->fence));
}

static struct packet response(enum packet_kind kind, u32 offset)
{
	return (struct packet){
		.kind = kind,
		.connection = world.rxe.connection,
		.offset = offset,
		.request.psn = sb_psn_add(world.rxe.first_psn, (s32)offset),
		.answer = kind == PACKET_NAK ? SB_ANSWER_NAK :
			  kind == PACKET_RNR ? SB_ANSWER_RNR :
					       SB_ANSWER_ACK,
		.response.is_data = kind == PACKET_READ_DATA,
	};
}

static void offer(struct packet *packet)
{
	struct sb_step step = host_begin(host);

	if (!host->held.count && sb_responses_pass(stream, packet->response)) {
		host_send(host, stream->fence.steering.port, packet);
		return;
	}
	link_push(&host->held, packet, world.now, 0);
	/* Far below the real cap, so that schedules reach it. */
	if (host->held.count > SB_RXE_WINDOW)
		sb_responses_overflow(stream, &step);
	responder_end(&step);
}

static void respond(const struct packet *request)
{
	struct reply reply = rxe_respond(&world.rxe, request,
					 happens(world.hazards.not_ready));
	u32 i;

	world.troubled |= reply.kind == PACKET_RNR;
	for (i = 0; i < reply.count; i++) {
		struct packet packet = response(reply.kind, reply.offset + i);

		packet.response.at_boundary = !i;
		if (reply.kind == PACKET_READ_DATA && world.gaps_show)
			packet.answer =
				rxe_read_part(&world.rxe, packet.offset);
		offer(&packet);
	}
}

static void restart(const struct packet *packet, struct sb_step *step)
{
	struct packet nak = response(PACKET_NAK, world.rxe.expected);

	if (packet->token != stream->fence.moves)
		return;
	if (packet->probe.flags & SB_PROBE_MOVE)
		sb_responses_escape(stream, packet->probe.echo_port, step);
	if (packet->token != stream->fence.moves)
		world.abandoned_serial = host->sent_serial;
	world.troubled = true;
	nak.port = stream->fence.steering.port;
	host_transmit(host, nak.port, &nak);
}

static void echo_probe(struct packet packet, const struct sb_step *step)
{
	struct sb_probe_order *probe = &packet.probe;

	probe->echo_port =
		probe->flags & SB_PROBE_CHECK ?
			sb_responses_check_port(stream, probe->echo_port,
						probe->flags, step) :
			stream->fence.steering.port;
	packet.token = stream->fence.moves;
	packet.movable = sb_responses_movable(stream, step);
	host_echo(host, packet);
}

void responder_receive(struct packet packet)
{
	struct sb_step step = host_begin(host);
	struct sb_echo echo;

	if (packet.kind == PACKET_PROBE &&
	    packet.probe.flags & SB_PROBE_RESTART) {
		restart(&packet, &step);
	} else if (packet.kind == PACKET_PROBE) {
		echo_probe(packet, &step);
	} else if (packet.kind == PACKET_ECHO) {
		echo = host_take_echo(host, &packet);
		sb_responses_echo(stream, &echo, &step);
	} else if (packet.connection == world.rxe.connection) {
		host_check_arrival(&world.requester, &packet);
		/* Hardware may answer a packet that did not ask. */
		packet.request.asks |= happens(world.hazards.unasked_ack);
		respond(&packet);
		if (happens(world.hazards.duplicate))
			respond(&packet);
		if (happens(world.hazards.cnp))
			sb_responses_cnp(stream, stream->fence.steering.port,
					 &step);
	}
	responder_end(&step);
}
