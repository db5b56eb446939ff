// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Whether the module is there and switched on, and whether the versions agree. */
#include <libkmod.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "check.h"

#define MODULE_DIR "/sys/module/seqbalance"
#define FIX_INSTALL \
	"install seqbalance-dkms and this kernel's headers, or run make modules_install"
#define FIX_RELOAD "modprobe -r seqbalance && modprobe seqbalance"

bool module_is_loaded(void)
{
	return !access(MODULE_DIR, F_OK);
}

static void read_module_info(const struct kmod_module *module,
			     struct module_file *file)
{
	struct kmod_list *list = NULL, *entry;

	/* A stale index names a file that is gone. */
	file->installed = kmod_module_get_info(module, &list) >= 0;
	kmod_list_foreach(entry, list)
	{
		const char *key = kmod_module_info_get_key(entry);
		const char *value = kmod_module_info_get_value(entry);

		if (!strcmp(key, "version"))
			snprintf(file->version, LINE_SIZE, "%s", value);
		else if (!strcmp(key, "srcversion"))
			snprintf(file->srcversion, LINE_SIZE, "%s", value);
		else if (!strcmp(key, "sig_id"))
			file->is_signed = true;
	}
	kmod_module_info_free_list(list);
}

static void find_module_file(struct module_file *file)
{
	struct kmod_ctx *kmod = must(kmod_new(NULL, NULL));
	struct kmod_module *module;
	const char *path;

	kmod_set_log_priority(kmod, 0);
	if (kmod_module_new_from_name(kmod, "seqbalance", &module))
		die(EXIT_FAILURE, "out of memory");
	path = kmod_module_get_path(module);
	if (path) {
		snprintf(file->path, LINE_SIZE, "%s", path);
		read_module_info(module, file);
	}
	kmod_module_unref(module);
	kmod_unref(kmod);
}

static void check_presence(struct findings *findings,
			   const struct module_file *file)
{
	bool loaded = module_is_loaded();
	struct utsname kernel;

	uname(&kernel);
	findings->topic = "module";
	if (loaded && file->installed)
		report(findings, CHECK_OK, NULL, "loaded, and installed as %s",
		       file->path);
	else if (loaded)
		report(findings, CHECK_WARN, FIX_INSTALL,
		       "loaded, but not installed for Linux %s, so a reboot loses it",
		       kernel.release);
	else if (file->installed)
		report(findings, CHECK_WARN, "modprobe seqbalance",
		       "installed, but not loaded");
	else
		report(findings, CHECK_FAIL, FIX_INSTALL,
		       "not loaded, and not installed for Linux %s",
		       kernel.release);
}

static void check_mode(struct findings *findings)
{
	char mode[LINE_SIZE];

	findings->topic = "mode";
	if (!read_first_line(mode, MODULE_DIR "/parameters/mode"))
		return;
	if (!strcmp(mode, "balance"))
		report(findings, CHECK_OK, NULL, "the global mode is balance");
	else
		report(findings, CHECK_WARN, "seqbalance set mode balance",
		       "the global mode is %s, so QPs move only where a device or a rule says so",
		       mode);
}

static const char *or_unknown(const char *version)
{
	return *version ? version : "of no known version";
}

static void check_loaded_version(struct findings *findings,
				 const struct module_file *file)
{
	char version[LINE_SIZE], srcversion[LINE_SIZE];

	read_first_line(version, MODULE_DIR "/version");
	read_first_line(srcversion, MODULE_DIR "/srcversion");
	if (file->installed && strcmp(version, file->version) != 0)
		report(findings, CHECK_WARN, FIX_RELOAD,
		       "the loaded module is %s, but the installed one is %s",
		       or_unknown(version), or_unknown(file->version));
	else if (file->installed && strcmp(srcversion, file->srcversion) != 0)
		report(findings, CHECK_WARN, FIX_RELOAD,
		       "the loaded module is another build of %s than the installed one",
		       version);
	else if (strcmp(version, SEQBALANCE_VERSION) != 0)
		report(findings, CHECK_WARN,
		       "install the same release of both, then reload the module",
		       "the loaded module is %s, but this command is %s",
		       or_unknown(version), SEQBALANCE_VERSION);
	else
		report(findings, CHECK_OK, NULL,
		       "the loaded module and this command are both %s",
		       version);
}

static void check_versions(struct findings *findings,
			   const struct module_file *file)
{
	findings->topic = "version";
	if (module_is_loaded())
		check_loaded_version(findings, file);
	if (!file->installed)
		return;
	if (strcmp(file->version, SEQBALANCE_VERSION) != 0)
		report(findings, CHECK_WARN, "install the same release of both",
		       "the installed module is %s, but this command is %s",
		       or_unknown(file->version), SEQBALANCE_VERSION);
	else
		report(findings, CHECK_OK, NULL,
		       "the installed module and this command are both %s",
		       file->version);
}

void check_module(struct findings *findings, struct module_file *file)
{
	find_module_file(file);
	check_presence(findings, file);
	check_mode(findings);
	check_versions(findings, file);
}
