// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finding devices by address, and the resources that their QPs share. */
#include "device.h"

#include <string.h>

#include "arena.h"
#include "util.h"

#define MAX_GIDS 256

struct device *devices;

static bool find_gid(struct ibv_context *context, const union ibv_gid *gid,
		     uint8_t *gid_index)
{
	struct ibv_gid_entry entries[MAX_GIDS];
	ssize_t count = ibv_query_gid_table(context, entries, MAX_GIDS, 0);

	if (count < 0)
		must_succeed((int)count, "read a GID table");
	for (ssize_t i = 0; i < count; i++) {
		const struct ibv_gid_entry *entry = &entries[i];

		if (entry->gid_type == IBV_GID_TYPE_ROCE_V2 &&
		    entry->port_num == DEVICE_PORT &&
		    !memcmp(entry->gid.raw, gid->raw, sizeof(gid->raw))) {
			*gid_index = entry->gid_index;
			return true;
		}
	}
	return false;
}

static struct device *device_add(struct ibv_context *context)
{
	const int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
			   IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC |
			   (options.relaxed ? IBV_ACCESS_RELAXED_ORDERING : 0);
	struct device *device = xcalloc(1, sizeof(*device));

	device->name = ibv_get_device_name(context->device);
	device->context = context;
	must_succeed(ibv_query_device(context, &device->limits),
		     "query a device");
	device->pd = must_exist(ibv_alloc_pd(context),
				"allocate a protection domain");
	device->mr = ibv_reg_mr(device->pd, arena.base, arena.bytes, access);
	if (!device->mr)
		err(EXIT_FAILURE, "cannot register %zu bytes on %s",
		    arena.bytes, device->name);
	device->channel = must_exist(ibv_create_comp_channel(context),
				     "create a channel");
	device->next = devices;
	devices = device;
	return device;
}

struct device *device_find(const struct address *address, uint8_t *gid_index)
{
	struct ibv_device **list;
	struct device *device;

	for (device = devices; device; device = device->next)
		if (find_gid(device->context, &address->gid, gid_index))
			return device;

	list = must_exist(ibv_get_device_list(NULL), "list RDMA devices");
	for (size_t i = 0; list[i] && !device; i++) {
		struct ibv_context *context =
			must_exist(ibv_open_device(list[i]), "open a device");

		if (find_gid(context, &address->gid, gid_index))
			device = device_add(context);
		else
			ibv_close_device(context);
	}
	ibv_free_device_list(list);
	if (!device)
		errx(EXIT_FAILURE, "no RoCEv2 device has the address %s",
		     address->text);
	return device;
}

/* QPs fill one CQ after another, since a CQ's size is limited and overflow is fatal. */
static struct ibv_cq *device_reserve_cq(struct device *device)
{
	uint32_t per_qp = 2 * options.depth;

	if (device->newest_cq_room < per_qp) {
		uint64_t wanted = (uint64_t)per_qp * device->qp_count;
		int limit = device->limits.max_cqe;
		int entries = wanted < (uint64_t)limit ? (int)wanted : limit;

		device->newest_cq = ibv_create_cq(device->context, entries,
						  NULL, device->channel, 0);
		must_exist(device->newest_cq, "create a CQ");
		must_succeed(ibv_req_notify_cq(device->newest_cq, 0),
			     "arm a CQ");
		device->newest_cq_room = entries;
	}
	device->newest_cq_room -= per_qp;
	return device->newest_cq;
}

static struct ibv_srq *device_srq(struct device *device)
{
	struct ibv_srq_init_attr init = {
		.attr = { .max_wr = device->qp_count * options.depth,
			  .max_sge = 1 },
	};

	if (!device->srq)
		device->srq = must_exist(ibv_create_srq(device->pd, &init),
					 "create an SRQ");
	return device->srq;
}

struct ibv_qp *device_create_qp(struct device *device)
{
	struct ibv_cq *cq = device_reserve_cq(device);
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.send_cq = cq,
		.recv_cq = cq,
		.srq = options.srq ? device_srq(device) : NULL,
		.cap.max_send_wr = options.depth,
		.cap.max_recv_wr = options.depth,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
	};

	return must_exist(ibv_create_qp(device->pd, &init), "create a QP");
}

struct ibv_cq *device_next_cq(struct ibv_comp_channel *channel)
{
	struct ibv_cq *cq;
	void *unused;

	if (ibv_get_cq_event(channel, &cq, &unused))
		err(EXIT_FAILURE, "cannot read a completion event");
	ibv_ack_cq_events(cq, 1);
	must_succeed(ibv_req_notify_cq(cq, 0), "arm a CQ");
	return cq;
}
