// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "witness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/say.h"
#include "knobs.h"

#define LINK "/memfd:" WITNESS_NAME " (deleted)"
#define NO_EFFECT                                                         \
	"the policy had no effect: the program connected no RC QP here. " \
	"The kernel's QPs, as NVMe-oF's, take 'seqbalance qp set' or a rule"

static atomic_flag noted = ATOMIC_FLAG_INIT;

/* The program may have closed the file, and opened one of its own in its place. */
static bool find(char *path, size_t size)
{
	char link[sizeof(LINK) + 1] = "";

	snprintf(path, size, "/proc/%s", secure_getenv(WITNESS_VARIABLE) ?: "");
	return readlink(path, link, sizeof(link) - 1) > 0 &&
	       !strcmp(link, LINK);
}

void sb_witness_note(void)
{
	char path[64];

	if (!atomic_flag_test_and_set(&noted) && find(path, sizeof(path)) &&
	    truncate(path, 1))
		sb_say("cannot write %s: %m", path);
}

__attribute__((destructor)) static void testify(void)
{
	const char *owner = secure_getenv(WITNESS_VARIABLE);
	struct stat file;
	char path[64];

	if (owner && strtol(owner, NULL, 10) == getpid() &&
	    find(path, sizeof(path)) && !stat(path, &file) && !file.st_size)
		sb_say(NO_EFFECT);
}
