/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef EXCHANGE_H
#define EXCHANGE_H

#include <netlink/attr.h>
#include <stdio.h>

#include "request.h"

struct verdict {
	int error;
	bool interrupted;
	char message[256];
};

/* Gets each top-level attribute of each reply. */
typedef void (*reply_reader)(const struct nlattr *attribute, FILE *out);

void exchange_open(void);
struct verdict exchange(const struct request *request, reply_reader reader,
			FILE *out);

#endif
