// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "module.h"

#define NOT_LOADED "the homa kernel module is not loaded and cannot be loaded: "

long read_number(const char *path)
{
	FILE *file = fopen(path, "re");
	long value;

	if (!file)
		return 0;
	if (fscanf(file, "%ld", &value) != 1)
		value = 0;
	fclose(file);
	return value;
}

static bool file_has(const char *path, const char *text)
{
	FILE *file = fopen(path, "re");
	bool found = false;
	char *line = NULL;
	size_t size;

	if (!file)
		return false;
	while (!found && getline(&line, &size, file) > 0)
		found = strstr(line, text);
	free(line);
	fclose(file);
	return found;
}

static bool signature_required(void)
{
	return file_has("/sys/module/module/parameters/sig_enforce", "Y") ||
	       file_has("/sys/kernel/security/lockdown", "[integrity]") ||
	       file_has("/sys/kernel/security/lockdown", "[confidentiality]");
}

const char *why_no_module(void)
{
	static char text[512];
	struct utsname system;
	char path[128];

	if (!access("/sys/module/homa", F_OK))
		return "the loaded homa module is another implementation, which "
		       "homactl cannot query: 'sudo rmmod homa', then load this one";
	if (access("/proc/modules", F_OK))
		return NOT_LOADED
		       "this kernel takes no modules; boot one that does, or try Homa "
		       "in a virtual machine with 'make shell' in the source tree";
	if (read_number("/proc/sys/kernel/modules_disabled"))
		return NOT_LOADED
		       "kernel.modules_disabled is set; list homa in /etc/modules and "
		       "reboot";

	uname(&system);
	snprintf(path, sizeof(path), "/lib/modules/%s/modules.dep", system.release);
	if (!file_has(path, "/homa.ko")) {
		snprintf(text, sizeof(text),
			 NOT_LOADED
			 "it is not installed for Linux %1$s; install "
			 "linux-headers-%1$s and homa-dkms, or run 'make' and 'sudo "
			 "insmod homa.ko' in the source tree (for a container, on its "
			 "host)",
			 system.release);
		return text;
	}
	if (signature_required())
		return NOT_LOADED
		       "this kernel takes only signed modules (Secure Boot); for "
		       "homa-dkms, run 'sudo mokutil --import /var/lib/dkms/mok.pub' "
		       "and reboot";
	return NOT_LOADED
	       "it is installed, but blacklisted or refused; run 'sudo modprobe homa' "
	       "and read 'dmesg'";
}
