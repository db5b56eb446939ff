// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Whether the kernel demands a signature that the module lacks. */
#include <string.h>

#include "check.h"

#define SECURE_BOOT_VARIABLE \
	"/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define FIX_SIGN \
	"sign it with an enrolled key; DKMS does so after mokutil --import /var/lib/dkms/mok.pub and a reboot"
#define FIX_ENROL \
	"if modprobe says that the key was rejected, run mokutil --import /var/lib/dkms/mok.pub and reboot"

static bool secure_boot_is_on(void)
{
	FILE *file = fopen(SECURE_BOOT_VARIABLE, "re");
	struct {
		uint8_t attributes[4];
		uint8_t value;
	} variable;
	bool on;

	if (!file)
		return false;
	on = fread(&variable, sizeof(variable), 1, file) && variable.value;
	fclose(file);
	return on;
}

/* Returns NULL if nothing does. */
static const char *what_demands_signatures(void)
{
	char lockdown[LINE_SIZE], forced[LINE_SIZE];

	read_first_line(lockdown, "/sys/kernel/security/lockdown");
	read_first_line(forced, "/sys/module/module/parameters/sig_enforce");
	/* Secure Boot acts through lockdown, which some kernels leave off. */
	if (!strstr(lockdown, "[none]") && secure_boot_is_on())
		return "Secure Boot";
	if (*lockdown && !strstr(lockdown, "[none]"))
		return "kernel lockdown";
	return *forced == 'Y' ? "module.sig_enforce" : NULL;
}

/* Only loading shows whether the kernel trusts a key. E means that it did not. */
static bool signature_was_accepted(void)
{
	char taint[LINE_SIZE];

	return read_first_line(taint, "/sys/module/seqbalance/taint") &&
	       !strchr(taint, 'E');
}

void check_signature(struct findings *findings, const struct module_file *file)
{
	const char *demand = what_demands_signatures();

	findings->topic = "signature";
	if (!demand)
		report(findings, CHECK_OK, NULL,
		       "neither Secure Boot nor the kernel demands signed modules");
	else if (file->installed && !file->is_signed)
		report(findings, CHECK_FAIL, FIX_SIGN,
		       "%s demands signed modules, and %s is unsigned", demand,
		       file->path);
	else if (signature_was_accepted())
		report(findings, CHECK_OK, NULL,
		       "%s demands signed modules, and accepted this one",
		       demand);
	else if (file->installed)
		report(findings, CHECK_WARN, FIX_ENROL,
		       "%s demands signed modules; this one is signed, but its key may not be enrolled",
		       demand);
	else
		report(findings, CHECK_WARN, FIX_SIGN,
		       "%s demands signed modules, so this one will need a signature",
		       demand);
}
