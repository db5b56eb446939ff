// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "module.h"

#include <errno.h>

/* Of a list that changes while it is read. */
#define MAX_READINGS 10

static struct sb_netlink connection;

static void check(int error)
{
	if (error)
		die(EXIT_FAILURE, "%s", connection.error);
}

struct sb_netlink *module_try(void)
{
	int error = connection.sock ? 0 : sb_netlink_open(&connection);

	if (error == -ENOENT)
		return NULL;
	check(error);
	return &connection;
}

struct sb_netlink *module(void)
{
	check(!module_try());
	return &connection;
}

struct nl_msg *module_message(uint8_t cmd, size_t size)
{
	return must(sb_netlink_message(module(), cmd, size));
}

struct reader {
	const struct field *fields;
	object_handler *handler;
	void *arg;
};

static void read_object(const struct nlattr *attrs, int len, void *arg)
{
	struct reader *reader = arg;
	struct json_object *object = decode(reader->fields, attrs, len);

	process_add_name(object);
	reader->handler(object, reader->arg);
	json_object_put(object);
}

static void keep(struct json_object *object, void *kept)
{
	*(struct json_object **)kept = json_object_get(object);
}

static void append(struct json_object *object, void *array)
{
	json_object_array_add(array, json_object_get(object));
}

struct json_object *module_request(struct nl_msg *msg,
				   const struct field *fields)
{
	struct json_object *reply = NULL;
	struct reader reader = { fields, keep, &reply };

	check(sb_netlink_request(module(), msg, fields ? read_object : NULL,
				 &reader));
	return reply;
}

struct json_object *module_get(uint8_t cmd, const struct field *fields)
{
	return module_request(module_message(cmd, 0), fields);
}

void module_dump(uint8_t cmd, const struct field *fields,
		 object_handler *handler, void *arg)
{
	struct reader reader = { fields, handler, arg };

	check(sb_netlink_dump(module(), cmd, read_object, &reader));
}

struct json_object *module_list(uint8_t cmd, const struct field *fields)
{
	struct reader reader = { .fields = fields, .handler = append };
	int error, readings = 0;

	do {
		json_object_put(reader.arg);
		reader.arg = must(json_object_new_array());
		error = sb_netlink_dump(module(), cmd, read_object, &reader);
	} while (error == -EAGAIN && ++readings < MAX_READINGS);
	check(error);
	return reader.arg;
}

struct json_object *module_event(uint64_t id)
{
	struct json_object *event = NULL;
	struct reader reader = { event_fields, keep, &event };
	struct nl_msg *msg;

	msg = module_message(SEQBALANCE_CMD_EVENT_GET,
			     nla_total_size(sizeof(id)));
	nla_put_u64(msg, SEQBALANCE_A_QP_EVENT_ID, id);
	sb_netlink_request(module(), msg, read_object, &reader);
	return event;
}

struct json_object *module_config(void)
{
	struct json_object *parts =
		module_list(SEQBALANCE_CMD_CONFIG_GET, config_fields);
	struct json_object *config = item_at(parts, 0), *part;

	/* The dump of an older module lacks the global settings. */
	config = get(config, "settings") ?
			 json_object_get(config) :
			 module_get(SEQBALANCE_CMD_CONFIG_GET, config_fields);
	for (size_t i = 0; (part = item_at(parts, i)); i++) {
		struct json_object *device = item_at(get(part, "device"), 0);
		struct json_object *rule = item_at(get(part, "rule"), 0);

		if (device)
			append(device, get(config, "device"));
		if (rule)
			append(rule, get(config, "rule"));
	}
	json_object_put(parts);
	return config;
}

struct json_object *module_devices(const struct args *args)
{
	struct json_object *devices =
		module_list(SEQBALANCE_CMD_DEV_GET, dev_fields);

	if (!(args->given & ARG_LINK))
		return devices;
	for (size_t i = json_object_array_length(devices); i--;)
		if (!text_is(item_at(devices, i), "name", args->link))
			json_object_array_del_idx(devices, i, 1);
	if (!item_at(devices, 0))
		die(EXIT_FAILURE, "no rxe device is named '%s'", args->link);
	return devices;
}

void module_check_link(const struct args *args)
{
	if (args->given & ARG_LINK)
		json_object_put(module_devices(args));
}
