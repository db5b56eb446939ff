/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The key that the two ends of a split QP share. */
#ifndef SB_LIB_KEY_H
#define SB_LIB_KEY_H

#include <limits.h>
#include <sodium.h>

#include "parse.h"

#define SB_SYSTEM_KEY "/etc/seqbalance.key"

struct sb_key {
	unsigned char bytes[crypto_auth_KEYBYTES];
};

struct sb_fingerprint {
	char text[2 * crypto_generichash_BYTES_MIN + 1];
};

/*
 * The file that the environment names, or else the user's own, or else the host's.
 * With neither of those two, it is where the user's would be, if there is a home.
 */
bool sb_key_path(char path[PATH_MAX], bool *is_default, struct cause *cause);
bool sb_key_read(const char *path, struct sb_key *key, struct cause *cause);
/* It may be shown to anybody. */
struct sb_fingerprint sb_key_fingerprint(const struct sb_key *key);
/* Leaves a file that exists alone. */
bool sb_key_create(const char *path, struct cause *cause);

#endif
