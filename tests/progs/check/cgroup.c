// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <sys/stat.h>

#include "cgroup.h"
#include "check.h"

static char cgroup[64];

const char *cgroup_file(const char *name)
{
	static char path[128];

	snprintf(path, sizeof(path), "%s/%s", cgroup, name);
	return path;
}

void leave_cgroup(void)
{
	OK(write_file("/sys/fs/cgroup/cgroup.procs", "0"));
}

static void remove_cgroup(void)
{
	write_file("/sys/fs/cgroup/cgroup.procs", "0");
	rmdir(cgroup);
}

void join_cgroup(void)
{
	OK(write_file("/sys/fs/cgroup/cgroup.subtree_control", "+memory"));
	snprintf(cgroup, sizeof(cgroup), "/sys/fs/cgroup/homa%d", getpid());
	OK(mkdir(cgroup, 0755));
	atexit(remove_cgroup);
	OK(write_file(cgroup_file("cgroup.procs"), "0"));
}

long memory_current(void)
{
	return read_number(cgroup_file("memory.current"), "");
}
