// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The key file. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "key.h"
#include "knobs.h"
#include "unit.h"

#define LOWER_HALF "000102030405060708090a0b0c0d0e0f"
#define UPPER_HALF "101112131415161718191A1B1C1D1E1F"
#define DIGITS LOWER_HALF UPPER_HALF

static char directory[PATH_MAX];
static struct cause cause;
static struct sb_key key;

static int enter_directory(void **state __attribute__((unused)))
{
	snprintf(directory, sizeof(directory), "/tmp/seqbalance-key.XXXXXX");
	return !mkdtemp(directory) || chdir(directory);
}

static int remove_one(const char *path,
		      const struct stat *status __attribute__((unused)),
		      int type __attribute__((unused)),
		      struct FTW *walk __attribute__((unused)))
{
	return remove(path);
}

static int remove_directory(void **state __attribute__((unused)))
{
	return nftw(directory, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static bool reads(const char *text, mode_t mode)
{
	FILE *file = fopen("key", "w");

	assert_non_null(file);
	fputs(text, file);
	assert_int_equal(fclose(file), 0);
	assert_int_equal(chmod("key", mode), 0);
	return sb_key_read("key", &key, &cause);
}

static void assert_refused(bool done, const char *wanted)
{
	assert_false(done);
	if (!strstr(cause.text, wanted))
		fail_msg("expected '%s', got '%s'", wanted, cause.text);
}

static mode_t mode_of(const char *path)
{
	struct stat status;

	assert_int_equal(stat(path, &status), 0);
	return status.st_mode & ALLPERMS;
}

TEST(a_new_key_is_private_and_stays)
{
	struct sb_key again, other;

	umask(0);
	assert_true(sb_key_create("a/b/key", &cause));
	assert_int_equal(mode_of("a/b/key"), 0600);
	assert_int_equal(mode_of("a/b"), 0700);
	assert_true(sb_key_read("a/b/key", &key, &cause));

	assert_true(sb_key_create("a/b/key", &cause));
	assert_true(sb_key_read("a/b/key", &again, &cause));
	assert_memory_equal(&key, &again, sizeof(key));

	assert_true(sb_key_create("other", &cause));
	assert_true(sb_key_read("other", &other, &cause));
	assert_memory_not_equal(&key, &other, sizeof(key));
	assert_refused(sb_key_create("other/key", &cause), "cannot create");
}

TEST(editors_do_no_harm)
{
	static const char *const texts[] = {
		(DIGITS),
		(DIGITS "\r\n"),
		("\n\n \t" DIGITS "\n\n "),
		("\xef\xbb\xbf" DIGITS "\r\n"),
		(LOWER_HALF "\r\n" UPPER_HALF "\r\n"),
	};

	for (size_t i = 0; i < sizeof(texts) / sizeof(*texts); i++) {
		assert_true(reads(texts[i], 0600));
		for (size_t at = 0; at < sizeof(key.bytes); at++)
			assert_int_equal(key.bytes[at], at);
	}
}

TEST(other_text_is_refused)
{
	static const char *const texts[] = {
		"",
		(LOWER_HALF),
		(DIGITS "0"),
		(DIGITS "00"),
		("0x" DIGITS),
		(DIGITS "\n# mine\n"),
	};
	char long_text[2000];

	for (size_t i = 0; i < sizeof(texts) / sizeof(*texts); i++)
		assert_refused(reads(texts[i], 0600), "64 hexadecimal digits");
	snprintf(long_text, sizeof(long_text), "%s%1500s", DIGITS, "00");
	assert_refused(reads(long_text, 0600), "64 hexadecimal digits");
}

TEST(other_files_are_refused)
{
	assert_true(reads(DIGITS, 0640));
	assert_refused(reads(DIGITS, 0644), "chmod o=");
	assert_refused(reads(DIGITS, 0602), "chmod o=");
	assert_refused(sb_key_read("missing", &key, &cause), "No such file");
	assert_refused(sb_key_read(".", &key, &cause), "not a file");
	assert_int_equal(mkfifo("pipe", 0600), 0);
	assert_refused(sb_key_read("pipe", &key, &cause), "not a file");
}

static void assert_path(const char *variable, const char *value,
			const char *wanted)
{
	char path[PATH_MAX];
	bool is_default;

	setenv(variable, value, 1);
	assert_true(sb_key_path(path, &is_default, &cause));
	assert_string_equal(path, wanted);
	assert_int_equal(is_default, strcmp(variable, KEY_FILE_VARIABLE) != 0);
}

/* The guest's tests have a host's key. */
TEST(the_environment_names_the_file)
{
	assert_true(sb_key_create("h/.config/seqbalance/key", &cause));
	assert_true(sb_key_create("c/seqbalance/key", &cause));
	unsetenv("XDG_CONFIG_HOME");
	unsetenv(KEY_FILE_VARIABLE);
	assert_path("HOME", "", SB_SYSTEM_KEY);
	assert_path("HOME", "h", "h/.config/seqbalance/key");
	assert_path("XDG_CONFIG_HOME", "c", "h/.config/seqbalance/key");
	assert_path("XDG_CONFIG_HOME", "/proc/self/cwd/c",
		    "/proc/self/cwd/c/seqbalance/key");
	assert_path(KEY_FILE_VARIABLE, "k", "k");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_new_key_is_private_and_stays),
		cmocka_unit_test(editors_do_no_harm),
		cmocka_unit_test(other_text_is_refused),
		cmocka_unit_test(other_files_are_refused),
		cmocka_unit_test(the_environment_names_the_file),
	};

	return cmocka_run_group_tests(tests, enter_directory, remove_directory);
}
