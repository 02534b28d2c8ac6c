// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <linux/magic.h>

#include "places.h"

/* Hosts that still use cgroup v1 keep v2 one level down. */
static const char *cgroup_mount(void)
{
	static const char hybrid[] = "/sys/fs/cgroup/unified";
	struct statfs outer, inner;

	if (!statfs("/sys/fs/cgroup", &outer) && outer.f_type != CGROUP2_SUPER_MAGIC &&
	    !statfs(hybrid, &inner) && inner.f_type == CGROUP2_SUPER_MAGIC)
		return hybrid;
	return "/sys/fs/cgroup";
}

char *cgroup_path(const char *text)
{
	char clean[strlen(text) + 2], *rest = strdupa(text), *path = clean, *end = clean, *part;
	const char *mount = cgroup_mount();
	size_t length = strlen(mount);

	if (!*text)
		return NULL;
	while ((part = strsep(&rest, "/"))) {
		if (!strcmp(part, ".") || !strcmp(part, ".."))
			return NULL;
		if (*part)
			end += sprintf(end, "/%s", part);
	}
	*end = '\0';
	if (*text == '/' && !strncmp(path, mount, length) && (!path[length] || path[length] == '/'))
		path += length;
	path = strdup(*path ? path : "/");
	if (!path)
		errx(EXIT_FAILURE, "out of memory");
	return path;
}

bool cgroup_exists(const char *path)
{
	char full[PATH_MAX];
	struct stat status;

	snprintf(full, sizeof(full), "%s%s", cgroup_mount(), path);
	return !stat(full, &status) && S_ISDIR(status.st_mode);
}

static int own_cookie(uint64_t *cookie)
{
	int sock = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), error;
	socklen_t size = sizeof(*cookie);

	if (sock < 0)
		return errno;
	error = getsockopt(sock, SOL_SOCKET, SO_NETNS_COOKIE, cookie, &size) ? errno : 0;
	close(sock);
	return error;
}

static int cookie_of(int netns, uint64_t *cookie)
{
	int home = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC), error;

	if (home < 0)
		err(EXIT_FAILURE, "cannot open /proc/self/ns/net");
	if (setns(netns, CLONE_NEWNET)) {
		error = errno;
	} else {
		error = own_cookie(cookie);
		if (setns(home, CLONE_NEWNET))
			err(EXIT_FAILURE, "cannot return to our network namespace");
	}
	close(home);
	return error;
}

int netns_cookie(const char *name, uint64_t *cookie)
{
	struct statfs system;
	char path[PATH_MAX];
	int netns, error;

	snprintf(path, sizeof(path), "%s%s", strchr(name, '/') ? "" : "/run/netns/", name);
	/* A mistaken path could be that of a device or a FIFO, which must not be opened. */
	if (statfs(path, &system))
		return errno;
	if (system.f_type != NSFS_MAGIC)
		return EINVAL;
	netns = open(path, O_RDONLY | O_CLOEXEC);
	if (netns < 0)
		return errno;
	error = cookie_of(netns, cookie);
	close(netns);
	return error;
}
