// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Short forms of json-c's calls. */
#include <string.h>

#include "cli.h"

struct json_object *get(struct json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

const char *get_text(struct json_object *object, const char *key)
{
	return json_object_get_string(get(object, key)) ?: "";
}

uint64_t get_number(struct json_object *object, const char *key)
{
	return json_object_get_uint64(get(object, key));
}

bool text_is(struct json_object *object, const char *key, const char *text)
{
	return !strcmp(get_text(object, key), text);
}

struct json_object *child_object(struct json_object *object, const char *key)
{
	if (!get(object, key))
		json_object_object_add(object, key,
				       must(json_object_new_object()));
	return get(object, key);
}

struct json_object *child_array(struct json_object *object, const char *key)
{
	if (!get(object, key))
		json_object_object_add(object, key,
				       must(json_object_new_array()));
	return get(object, key);
}

void put_text(struct json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, new_text(text));
}

void put_number(struct json_object *object, const char *key, uint64_t number)
{
	json_object_object_add(object, key,
			       must(json_object_new_uint64(number)));
}

void add_number(struct json_object *object, const char *key, uint64_t amount)
{
	put_number(object, key, get_number(object, key) + amount);
}

struct json_object *item_at(struct json_object *array, size_t index)
{
	return array ? json_object_array_get_idx(array, index) : NULL;
}

struct lh_entry *first_member(struct json_object *object)
{
	return object ? lh_table_head(json_object_get_object(object)) : NULL;
}
