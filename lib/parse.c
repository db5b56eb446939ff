// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "parse.h"

#include <arpa/inet.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool refuse(struct cause *cause, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(cause->text, sizeof(cause->text), format, args);
	va_end(args);
	return false;
}

bool parse_value(const struct sb_values *values, const char *name,
		 const char *word, uint32_t *value, struct cause *cause)
{
	return sb_values_parse(values, word, value) ||
	       refuse(cause, "%s", sb_values_refuse(values, name, word).text);
}

bool parse_number(const char *name, const char *word, uint32_t min,
		  uint32_t max, uint32_t *number, struct cause *cause)
{
	return parse_value(&(struct sb_values){ .min = min, .max = max }, name,
			   word, number, cause);
}

unsigned int prefix_size(const struct prefix *prefix)
{
	return prefix->family == AF_INET ? 4 : 16;
}

static void clear_host_bits(uint8_t bytes[16], unsigned int len)
{
	for (unsigned int bit = len; bit < 128; bit++)
		bytes[bit / 8] &= ~(0x80 >> bit % 8);
}

bool prefix_contains(const struct prefix *prefix, const char *address)
{
	uint8_t bytes[16] = {};

	if (inet_pton(prefix->family, address, bytes) != 1)
		return false;
	clear_host_bits(bytes, prefix->len);
	return !memcmp(bytes, prefix->bytes, sizeof(bytes));
}

bool parse_prefix(const char *word, struct prefix *prefix, struct cause *cause)
{
	char address[INET6_ADDRSTRLEN] = "";
	size_t len = strcspn(word, "/");

	*prefix = (struct prefix){ .family = strchr(word, ':') ? AF_INET6 :
								 AF_INET };
	if (len < sizeof(address))
		memcpy(address, word, len);
	if (inet_pton(prefix->family, address, prefix->bytes) != 1)
		return refuse(cause, "'%.64s' is not an IPv4 or IPv6 address",
			      word);

	prefix->len = prefix_size(prefix) * 8;
	if (word[len] && !parse_number("the prefix length", word + len + 1, 0,
				       prefix->len, &prefix->len, cause))
		return false;
	if (prefix_contains(prefix, address))
		return true;

	/* Either the address or the length is a slip, and we cannot tell. */
	clear_host_bits(prefix->bytes, prefix->len);
	inet_ntop(prefix->family, prefix->bytes, address, sizeof(address));
	return refuse(cause, "'%.64s' has host bits set; did you mean %s/%u?",
		      word, address, prefix->len);
}

/* rdma(8) puts a slash before the port, and UCX and Open MPI a colon. */
static size_t len_without_port(const char *word, size_t len)
{
	const char *mark = memchr(word, '/', len);

	if (mark)
		return mark - word;
	mark = memrchr(word, ':', len);
	if (mark && mark + 1 + strspn(mark + 1, "0123456789") == word + len)
		return mark - word;
	return len;
}

bool parse_next_device(const char **list, char name[DEVICE_NAME_SIZE],
		       struct cause *cause)
{
	const char *word = *list;
	size_t whole = strcspn(word, ","), len = len_without_port(word, whole);

	if (!whole)
		return refuse(cause, "name devices with commas and no spaces");
	if (!len || len >= DEVICE_NAME_SIZE)
		return refuse(cause, "a device name has 1 to %d bytes, not %zu",
			      DEVICE_NAME_SIZE - 1, len);
	if (len < whole && (whole != len + 2 || word[len + 1] != '1'))
		return refuse(cause, "'%.80s': an rxe device has only port 1",
			      word);
	memcpy(name, word, len);
	name[len] = '\0';
	*list = word[whole] ? word + whole + 1 : NULL;
	return true;
}

bool parse_device(const char *word, char name[DEVICE_NAME_SIZE],
		  struct cause *cause)
{
	if (strchr(word, ','))
		return refuse(cause,
			      "'%.80s': name one device here, not a list",
			      word);
	return parse_next_device(&word, name, cause);
}
