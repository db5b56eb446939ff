// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* mix CASE[=ARGUMENT]...: checks that a split QP from r0 to r1 is ordinary RC. */
#include <stdio.h>

#include "cases.h"
#include "pair.h"

static const struct {
	const char *name;
	void (*run)(const char *argument);
} cases[] = {
	{ "random", case_random },
	{ "threads", case_threads },
	{ "version", case_version },
	{ "overtake", case_overtake },
	{ "waived", case_waived },
	{ "behind-unsignalled", case_behind_unsignalled },
	{ "unpolled-immediates", case_unpolled_immediates },
	{ "revoked", case_revoked },
	{ "behind-failure", case_behind_failure },
	{ "hidden-sq-sig-all", case_hidden_sq_sig_all },
	{ "false-sq-sig-all", case_false_sq_sig_all },
	{ "no-polling", case_no_polling },
	{ "queue-full", case_queue_full },
	{ "flush", case_flush },
	{ "reset", case_reset },
	{ "destroy", case_destroy },
	{ "peer-fails", case_peer_fails },
	{ "lane-timeout", case_lane_timeout },
	{ "stuck-lanes", case_stuck_lanes },
	{ "bind", case_bind },
	{ "memory-window", case_memory_window },
	{ "fence", case_fence },
	{ "cancel", case_cancel },
	{ "own-failure", case_own_failure },
	{ "silent-failure", case_silent_failure },
	{ "fork", case_fork },
	{ "real-time", case_real_time },
	{ "late-peer", case_late_peer },
	{ "no-second-init", case_no_second_init },
	{ "stranger", case_stranger },
};

static void run(char *word)
{
	const char *name = strsep(&word, "=");

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		if (!strcmp(name, cases[i].name))
			return cases[i].run(word ?: "");
	errx(EXIT_USAGE, "there is no case '%s'", name);
}

int main(int argc, char **argv)
{
	check(argc > 1, "usage: mix CASE[=ARGUMENT]...");
	for (int i = 1; i < argc; i++)
		run(argv[i]);
	return 0;
}
