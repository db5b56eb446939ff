// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Posting one flow's messages, and checking what they deliver. */
#include "flow.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "arena.h"
#include "util.h"

static void flow_fail(struct flow *flow, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

static void flow_fail(struct flow *flow, const char *format, ...)
{
	va_list args;

	if (flow->error)
		return;
	va_start(args, format);
	if (vasprintf(&flow->error, format, args) < 0)
		err(EXIT_FAILURE, "cannot allocate memory");
	va_end(args);
	warnx("%s QP %u to %s: %s", flow->local->device->name,
	      flow->local->qp->qp_num, flow->remote->address->text,
	      flow->error);
}

static enum op message_op(uint64_t message)
{
	return options.op == OP_MIXED ? message % OP_MIXED : options.op;
}

static bool is_received(uint64_t message)
{
	return message_op(message) == OP_SEND || options.op == OP_IMMEDIATE;
}

static void post_message(const struct flow *flow, uint64_t message,
			 bool signalled)
{
	uintptr_t pattern = (uintptr_t)arena_pattern(flow->id, message);
	uint32_t rkey = flow->remote->device->mr->rkey;
	uint32_t slot = message % options.depth;
	struct ibv_sge sge = { pattern, options.size,
			       flow->local->device->mr->lkey };
	struct ibv_send_wr *refused;
	struct ibv_send_wr wr = {
		.wr_id = wr_id_make(flow->id, message),
		.sg_list = &sge,
		.send_flags = signalled ? IBV_SEND_SIGNALED : 0,
	};

	switch (message_op(message)) {
	case OP_WRITE:
	case OP_IMMEDIATE:
		wr.opcode = is_received(message) ? IBV_WR_RDMA_WRITE_WITH_IMM :
						   IBV_WR_RDMA_WRITE;
		wr.wr.rdma.remote_addr =
			(uintptr_t)arena_rdma_buffer(flow->id, slot);
		wr.wr.rdma.rkey = rkey;
		break;
	case OP_READ:
		wr.opcode = IBV_WR_RDMA_READ;
		wr.wr.rdma.remote_addr = pattern;
		wr.wr.rdma.rkey = rkey;
		sge.addr = (uintptr_t)arena_rdma_buffer(flow->id, slot);
		break;
	case OP_ATOMIC:
		wr.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD;
		wr.wr.atomic.remote_addr =
			(uintptr_t)arena_atomic_counter(flow->id);
		wr.wr.atomic.rkey = rkey;
		wr.wr.atomic.compare_add = 1;
		sge.addr = (uintptr_t)arena_atomic_result(flow->id, slot);
		sge.length = sizeof(uint64_t);
		break;
	default:
		wr.opcode = IBV_WR_SEND;
	}
	wr.num_sge = sge.length ? 1 : 0;
	must_succeed(ibv_post_send(flow->local->qp, &wr, &refused),
		     "post a message");
}

static bool flow_can_post(const struct flow *flow)
{
	if (flow->error || flow->posted == flow->limit ||
	    flow->posted - flow->completed == options.depth)
		return false;

	/* Staying behind the receiver avoids RNR NAKs that nobody asked for. */
	return !is_received(flow->posted) ||
	       flow->sends_posted - flow->sends_received < options.depth;
}

void flow_post(struct flow *flow, uint64_t now_ns)
{
	if (!flow->posted)
		flow->first_post_ns = now_ns;
	if (flow->posted == flow->completed)
		flow->waiting_since_ns = now_ns;

	while (flow_can_post(flow)) {
		uint64_t message = flow->posted++;

		flow->newest_unsignalled =
			flow->posted % options.signal_every &&
			flow->posted != flow->limit;
		flow->sends_posted += is_received(message);
		post_message(flow, message, !flow->newest_unsignalled);
	}
}

void flow_post_receive(const struct flow *flow, uint32_t slot)
{
	const struct device *device = flow->remote->device;
	struct ibv_sge sge = {
		.addr = (uintptr_t)arena_recv_buffer(flow->id, slot),
		.length = options.size,
		.lkey = device->mr->lkey,
	};
	struct ibv_recv_wr wr = {
		.wr_id = WR_ID_RECEIVE | wr_id_make(flow->id, slot),
		.sg_list = &sge,
		.num_sge = sge.length ? 1 : 0,
	};
	struct ibv_recv_wr *refused;

	if (options.srq)
		must_succeed(ibv_post_srq_recv(device->srq, &wr, &refused),
			     "post a receive");
	else if (!flow->error)
		must_succeed(ibv_post_recv(flow->remote->qp, &wr, &refused),
			     "post a receive");
}

static void check_data(struct flow *flow, uint64_t message, const uint8_t *got)
{
	const uint8_t *expected = arena_pattern(flow->id, message);
	size_t at = 0;

	if (!options.verify || !memcmp(got, expected, options.size))
		return;
	while (at + 1 < options.size && got[at] == expected[at])
		at++;
	flow_fail(flow, "message %ju: byte %zu is 0x%02x, expected 0x%02x",
		  message, at, got[at], expected[at]);
}

static void check_atomic(struct flow *flow, uint64_t message, uint64_t got)
{
	uint64_t expected = flow->atomics_completed++;

	if (options.verify && got != expected)
		flow_fail(flow, "message %ju: fetched %ju, expected %ju",
			  message, got, expected);
}

static void retire_oldest_message(struct flow *flow)
{
	uint64_t message = flow->completed++;
	uint32_t slot = message % options.depth;
	enum op op = message_op(message);

	if (op == OP_ATOMIC)
		check_atomic(flow, message,
			     *arena_atomic_result(flow->id, slot));
	else if (op != OP_SEND)
		check_data(flow, message, arena_rdma_buffer(flow->id, slot));
	flow->bytes += op == OP_ATOMIC ? sizeof(uint64_t) : options.size;
}

static void end_wait(struct flow *flow, uint64_t now_ns)
{
	if (now_ns - flow->waiting_since_ns > flow->max_stall_ns)
		flow->max_stall_ns = now_ns - flow->waiting_since_ns;
	flow->waiting_since_ns = now_ns;
	flow->last_completion_ns = now_ns;
}

void flow_complete(struct flow *flow, const struct ibv_wc *wc, uint64_t now_ns)
{
	/* A completion also stands for the unsignalled messages before it. */
	uint32_t unsignalled =
		wr_id_index(wc->wr_id) - (uint32_t)flow->completed;
	uint64_t message = flow->completed + unsignalled;

	end_wait(flow, now_ns);
	if (wc->status != IBV_WC_SUCCESS)
		flow_fail(flow, "message %ju: %s", message,
			  ibv_wc_status_str(wc->status));
	else if (message >= flow->posted || unsignalled >= options.signal_every)
		flow_fail(flow, "message %ju completed out of order", message);

	while (!flow->error && flow->completed <= message)
		retire_oldest_message(flow);
}

void flow_receive(struct flow *flow, const struct ibv_wc *wc)
{
	const uint8_t *buffer = arena_recv_buffer(wr_id_flow(wc->wr_id),
						  wr_id_index(wc->wr_id));
	uint64_t message = flow->sends_received++;

	if (options.op == OP_MIXED)
		message = message * OP_MIXED + OP_SEND;
	if (options.op == OP_IMMEDIATE)
		buffer = arena_rdma_buffer(flow->id, message % options.depth);

	if (wc->status != IBV_WC_SUCCESS)
		flow_fail(flow, "receive: %s", ibv_wc_status_str(wc->status));
	else if (wc->byte_len != options.size)
		flow_fail(flow, "message %ju: received %u bytes, expected %u",
			  message, wc->byte_len, options.size);
	else
		check_data(flow, message, buffer);
}

void flow_stop(struct flow *flow)
{
	/* An unsignalled tail needs one more message to report its completion. */
	flow->limit = flow->posted + flow->newest_unsignalled;
}

void flow_abandon(struct flow *flow, uint64_t now_ns)
{
	end_wait(flow, now_ns);
	flow_fail(flow, "abandoned with %ju messages outstanding",
		  flow->posted - flow->completed);
}

bool flow_is_done(const struct flow *flow)
{
	return flow->error || (flow->completed == flow->limit &&
			       flow->sends_received == flow->sends_posted);
}
