/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The shim's only output: a line on stderr for each kind of trouble. */
#ifndef SB_PROVIDER_SAY_H
#define SB_PROVIDER_SAY_H

#include <stdatomic.h>

void sb_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A job may have thousands of QPs with the same trouble. */
#define sb_say_once(...)                                    \
	do {                                                \
		static atomic_flag said = ATOMIC_FLAG_INIT; \
		if (!atomic_flag_test_and_set(&said))       \
			sb_say(__VA_ARGS__);                \
	} while (0)

#define sb_say_unsplit(format, ...) \
	sb_say_once("requests go unsplit: " format, ##__VA_ARGS__)

#endif
