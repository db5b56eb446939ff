// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Netlink attributes into JSON objects. What is not in a table is skipped. */
#include <arpa/inet.h>
#include <string.h>

#include "schema.h"
#include "settings.h"

/* More than any attribute set will need. */
#define MAX_ATTR 127
/* Spares a look-up and a copy for each field of each QP. */
#define NEW_CONSTANT_KEY \
	(JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_ADD_CONSTANT_KEY)

struct json_object *new_enum(const struct sb_name *names, uint32_t value)
{
	char unknown[24];

	for (; names->name; names++)
		if (names->value == value)
			return new_text(names->name);
	snprintf(unknown, sizeof(unknown), "unknown-%u", value);
	return new_text(unknown);
}

static struct json_object *decode_number(const struct nlattr *attr)
{
	if (nla_len(attr) == sizeof(uint32_t))
		return json_object_new_uint64(nla_get_u32(attr));
	if (nla_len(attr) == sizeof(uint64_t))
		return json_object_new_uint64(nla_get_u64(attr));
	return NULL;
}

static bool is_string(const struct nlattr *attr)
{
	return memchr(nla_data(attr), '\0', nla_len(attr));
}

static struct json_object *decode_address(const struct nlattr *attr)
{
	char text[INET6_ADDRSTRLEN];
	int len = nla_len(attr);

	if (len != sizeof(struct in_addr) && len != sizeof(struct in6_addr))
		return NULL;
	inet_ntop(len == sizeof(struct in_addr) ? AF_INET : AF_INET6,
		  nla_data(attr), text, sizeof(text));
	return new_text(text);
}

static void add_counter(struct json_object *counters, const struct nlattr *nest)
{
	struct nlattr *name = nla_find(nla_data(nest), nla_len(nest),
				       SEQBALANCE_A_COUNTER_NAME);
	struct nlattr *value = nla_find(nla_data(nest), nla_len(nest),
					SEQBALANCE_A_COUNTER_VALUE);

	if (name && value && is_string(name))
		json_object_object_add(counters, nla_data(name),
				       decode_number(value));
}

/* Gathers each attribute of the field's type among the @len bytes at @attr. */
static struct json_object *decode_repeated(const struct field *field,
					   const struct nlattr *attr, int len)
{
	bool counters = field->kind == KIND_COUNTERS;
	struct json_object *all = must(counters ? json_object_new_object() :
						  json_object_new_array());

	for (; nla_ok(attr, len); attr = nla_next(attr, &len)) {
		if (nla_type(attr) != field->attr)
			continue;
		if (counters)
			add_counter(all, attr);
		else
			json_object_array_add(all, decode(field->nested,
							  nla_data(attr),
							  nla_len(attr)));
	}
	return all;
}

static struct json_object *decode_value(const struct field *field,
					const struct nlattr *attr)
{
	switch (field->kind) {
	case KIND_TEXT:
	case KIND_LINK:
		return is_string(attr) ? new_text(nla_data(attr)) : NULL;
	case KIND_ADDRESS:
		return decode_address(attr);
	case KIND_ENUM:
		return nla_len(attr) == sizeof(uint32_t) ?
			       new_enum(field->names, nla_get_u32(attr)) :
			       NULL;
	case KIND_SETTINGS:
		return settings_decode(attr, field->names);
	case KIND_NEST:
		return decode(field->nested, nla_data(attr), nla_len(attr));
	default:
		return decode_number(attr);
	}
}

struct json_object *decode(const struct field *fields,
			   const struct nlattr *attrs, int len)
{
	struct json_object *object = must(json_object_new_object());
	struct nlattr *found[MAX_ATTR + 1];

	nla_parse(found, MAX_ATTR, (struct nlattr *)attrs, len, NULL);
	for (const struct field *field = fields; field->name; field++) {
		struct nlattr *attr = found[field->attr];
		struct json_object *value = NULL;

		if (field->kind == KIND_COUNTERS || field->kind == KIND_NESTS)
			value = decode_repeated(field, attrs, len);
		else if (field->kind == KIND_FLAG)
			value = json_object_new_boolean(!!attr);
		else if (attr)
			value = decode_value(field, attr);

		if (value || field->nullable)
			json_object_object_add_ex(object, field->name, value,
						  NEW_CONSTANT_KEY);
	}
	return object;
}
