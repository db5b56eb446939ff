// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "say.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void sb_say(const char *format, ...)
{
	int saved_errno = errno;
	char line[512];
	va_list values;

	va_start(values, format);
	vsnprintf(line, sizeof(line), format, values);
	va_end(values);
	/* Values and paths come from the user, and may hold anything. */
	for (char *byte = line; *byte; byte++)
		if (*byte < ' ' || *byte > '~')
			*byte = '?';
	/* Not through stderr's FILE, whose lock the application may hold. */
	dprintf(STDERR_FILENO, "seqbalance: %s\n", line);
	errno = saved_errno;
}
