// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "key.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "knobs.h"

#define HEX_DIGITS (2 * sizeof(struct sb_key))
#define MAX_FILE_BYTES 1024
/* Blanks, and the bytes of the mark that some editors put first. */
#define IGNORED " \t\r\n\xef\xbb\xbf"

bool sb_key_path(char path[PATH_MAX], bool *is_default, struct cause *cause)
{
	const char *named = secure_getenv(KEY_FILE_VARIABLE);
	const char *config = secure_getenv("XDG_CONFIG_HOME");
	const char *home = secure_getenv("HOME");
	int len;

	*is_default = !named || !*named;
	if (!*is_default)
		len = snprintf(path, PATH_MAX, "%s", named);
	else if (config && *config == '/')
		len = snprintf(path, PATH_MAX, "%s/seqbalance/key", config);
	else if (home && *home)
		len = snprintf(path, PATH_MAX, "%s/.config/seqbalance/key",
			       home);
	else
		len = snprintf(path, PATH_MAX, SB_SYSTEM_KEY);
	if (*is_default && access(path, F_OK) && !access(SB_SYSTEM_KEY, F_OK))
		len = snprintf(path, PATH_MAX, SB_SYSTEM_KEY);
	return len < PATH_MAX || refuse(cause, "the key's path is too long");
}

static bool fail(const char *action, const char *path, struct cause *cause)
{
	return refuse(cause, "cannot %s the key %.120s: %m", action, path);
}

static bool read_open_file(int fd, const char *path, struct sb_key *key,
			   struct cause *cause)
{
	char text[MAX_FILE_BYTES + 1];
	struct stat status;
	size_t key_len = 0;
	ssize_t len;
	bool sound;

	if (fstat(fd, &status))
		return fail("read", path, cause);
	if (!S_ISREG(status.st_mode))
		return refuse(cause, "the key %.120s is not a file", path);
	/* Kubernetes gives a secret to the pod's group. */
	if (status.st_mode & 0007)
		return refuse(cause,
			      "the key %.120s is open to all; try chmod o=",
			      path);
	len = read(fd, text, sizeof(text));
	if (len < 0)
		return fail("read", path, cause);

	sound = len <= MAX_FILE_BYTES &&
		!sodium_hex2bin(key->bytes, sizeof(key->bytes), text, len,
				IGNORED, &key_len, NULL) &&
		key_len == sizeof(key->bytes);
	sodium_memzero(text, sizeof(text));
	return sound ||
	       refuse(cause, "the key %.120s must hold %zu hexadecimal digits",
		      path, HEX_DIGITS);
}

bool sb_key_read(const char *path, struct sb_key *key, struct cause *cause)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	bool done;

	if (fd < 0)
		return fail("read", path, cause);
	done = read_open_file(fd, path, key, cause);
	close(fd);
	return done;
}

struct sb_fingerprint sb_key_fingerprint(const struct sb_key *key)
{
	unsigned char hash[crypto_generichash_BYTES_MIN];
	struct sb_fingerprint print;

	crypto_generichash(hash, sizeof(hash), key->bytes, sizeof(key->bytes),
			   NULL, 0);
	sodium_bin2hex(print.text, sizeof(print.text), hash, sizeof(hash));
	return print;
}

/* Creating the file reports what has gone wrong here. */
static void make_parents(char *path)
{
	for (char *slash = strchr(path + 1, '/'); slash;
	     slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
}

/* The ranks of a job start together, and must all end up with one whole key. */
bool sb_key_create(const char *path, struct cause *cause)
{
	char draft[PATH_MAX + sizeof(".XXXXXX")], hex[HEX_DIGITS + 1];
	struct sb_key key;
	bool done;
	int fd;

	if (!access(path, F_OK))
		return true;
	if (sodium_init() < 0)
		return fail("create", path, cause);
	snprintf(draft, sizeof(draft), "%s.XXXXXX", path);
	make_parents(draft);
	fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0)
		return fail("create", path, cause);

	crypto_auth_keygen(key.bytes);
	sodium_bin2hex(hex, sizeof(hex), key.bytes, sizeof(key.bytes));
	done = (dprintf(fd, "%s\n", hex) == sizeof(hex) && !fsync(fd) &&
		(!link(draft, path) || errno == EEXIST)) ||
	       fail("create", path, cause);
	close(fd);
	unlink(draft);
	return done;
}
