/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Talking to the module in JSON objects. Every failure here is fatal. */
#ifndef CLI_MODULE_H
#define CLI_MODULE_H

#include "schema.h"

/* Borrows @object; json_object_get() keeps it. */
typedef void object_handler(struct json_object *object, void *arg);

/* Both return the one connection. The first gives NULL without the module. */
struct sb_netlink *module_try(void);
struct sb_netlink *module(void);

struct nl_msg *module_message(uint8_t cmd, size_t size);
/* Sends and frees @msg. Returns the reply, or NULL if @fields is. */
struct json_object *module_request(struct nl_msg *msg,
				   const struct field *fields);
struct json_object *module_get(uint8_t cmd, const struct field *fields);
void module_dump(uint8_t cmd, const struct field *fields,
		 object_handler *handler, void *arg);
/* Returns an array, read again if it changed meanwhile. QPs are too many. */
struct json_object *module_list(uint8_t cmd, const struct field *fields);
/* Not fatal: returns NULL if the event or the module is gone. */
struct json_object *module_event(uint64_t id);

/* The version and the global settings, with the devices' and the rules. */
struct json_object *module_config(void);
/* The rxe devices, or only the one that @args names. */
struct json_object *module_devices(const struct args *args);
/* A slip in a link's name must not look like a link with nothing on it. */
void module_check_link(const struct args *args);

#endif
