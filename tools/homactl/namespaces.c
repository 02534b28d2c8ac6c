// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds the network namespaces, through bind mounts and processes, and enters them. */
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <linux/nsfs.h>

#include "namespaces.h"
#include "owners.h"
#include "rows.h"

#define CURRENT		"/proc/thread-self/ns/net"
#define NAMED		"/run/netns/"
#define UNNAMED		"net:["

struct visit {
	int fd;
	void (*run)(void *data);
	void *data;
	int error;
};

static json_object *namespaces;
static bool denied;

/* A row holds its namespace open, so that it cannot vanish between two visits. */
static int fd_of(json_object *netns)
{
	return *(int *)json_object_get_userdata(netns);
}

static void close_fd(json_object *netns, void *fd)
{
	close(*(int *)fd);
	free(fd);
}

static void *enter(void *argument)
{
	struct visit *visit = argument;

	if (setns(visit->fd, CLONE_NEWNET))
		visit->error = errno;
	else
		visit->run(visit->data);
	return NULL;
}

/* A thread does the visiting, since the right to enter is no right to come back. */
int in_namespace(json_object *netns, void (*visit)(void *data), void *data)
{
	struct visit errand = { .run = visit, .data = data };
	struct stat here;
	pthread_t thread;

	if (!netns || (!stat(CURRENT, &here) && here.st_ino == get_number(netns, "inode"))) {
		visit(data);
		return 0;
	}
	errand.fd = fd_of(netns);
	return pthread_create(&thread, NULL, enter, &errand) ?:
	       pthread_join(thread, NULL) ?: errand.error;
}

/* Returns the row of the namespace at @path, which it adds to @found if it is new. */
static json_object *find(json_object *found, const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), *held;
	json_object *netns;
	struct stat file;
	char inode[24];

	if (fd < 0 && (errno == EMFILE || errno == ENFILE))
		err(EXIT_FAILURE, "cannot open every namespace");
	if (fd < 0) {
		denied |= errno == EACCES || errno == EPERM;
		return NULL;
	}
	if (fstat(fd, &file) || ioctl(fd, NS_GET_NSTYPE) != CLONE_NEWNET) {
		close(fd);
		return NULL;
	}
	snprintf(inode, sizeof(inode), "%llu", (unsigned long long)file.st_ino);
	netns = get(found, inode);
	if (netns) {
		close(fd);
		return netns;
	}
	netns = json_object_new_object();
	held = malloc(sizeof(*held));
	if (!netns || !held)
		errx(EXIT_FAILURE, "out of memory");
	*held = fd;
	json_object_set_userdata(netns, held, close_fd);
	set_number(netns, "inode", file.st_ino);
	json_object_object_add(found, inode, netns);
	return netns;
}

static bool starts_with(const char *text, const char *start)
{
	return text && !strncmp(text, start, strlen(start));
}

static void find_mounted(json_object *found)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent *mount;

	if (!mounts)
		return;
	while ((mount = getmntent(mounts))) {
		json_object *netns;

		if (strcmp(mount->mnt_type, "nsfs"))
			continue;
		netns = find(found, mount->mnt_dir);
		if (netns && !starts_with(get_text(netns, "mount"), NAMED))
			set_text(netns, "mount", make_printable(mount->mnt_dir));
	}
	endmntent(mounts);
}

static void describe_process(json_object *netns, int pid)
{
	char text[2 * PATH_MAX], *cgroup;

	if (!read_process_file(pid, "comm", text, sizeof(text)))
		return;
	set_number(netns, "pid", pid);
	set_text(netns, "process", make_printable(text));
	if (!read_process_file(pid, "cgroup", text, sizeof(text)))
		return;
	/* The last line is that of cgroup v2, where that is mounted. */
	cgroup = strchr(strrchr(text, '\n') ?: text, '/');
	if (cgroup)
		set_text(netns, "cgroup", make_printable(cgroup));
}

/* Returns the next process or thread in a folder of /proc, or 0. */
static int next_id(DIR *folder)
{
	struct dirent *entry;

	while (folder && (entry = readdir(folder)))
		if (atoi(entry->d_name) > 0)
			return atoi(entry->d_name);
	return 0;
}

/* Each thread has a namespace of its own, and a process may outlive its first thread. */
static void find_used_by(json_object *found, int pid)
{
	char path[64];
	DIR *threads;
	int thread;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	threads = opendir(path);
	if (!threads)
		return;
	while ((thread = next_id(threads))) {
		json_object *netns;

		snprintf(path, sizeof(path), "/proc/%d/task/%d/ns/net", pid, thread);
		netns = find(found, path);
		if (netns && !get(netns, "pid"))
			describe_process(netns, pid);
	}
	closedir(threads);
}

static void find_used(json_object *found)
{
	DIR *proc = opendir("/proc");
	int pid;

	if (!proc)
		return;
	while ((pid = next_id(proc)))
		find_used_by(found, pid);
	closedir(proc);
}

/* Runtimes put a container's 64-digit id in its cgroup's name, and list its first 12. */
static const char *container_id(const char *cgroup, char id[CELL_SIZE])
{
	while (cgroup && *cgroup) {
		size_t digits = strspn(cgroup, "0123456789abcdef");

		if (digits == 64) {
			snprintf(id, CELL_SIZE, "%.12s", cgroup);
			return id;
		}
		cgroup += digits ?: 1;
	}
	return NULL;
}

/* @taken has the names so far. One made from the inode cannot be among them. */
static void choose_name(json_object *netns, bool is_host, json_object *taken)
{
	const char *mount = get_text(netns, "mount"), *name;
	char text[CELL_SIZE];

	if (is_host)
		name = "host";
	else if (starts_with(mount, NAMED))
		name = mount + strlen(NAMED);
	else
		name = container_id(get_text(netns, "cgroup"), text) ?: mount;

	if (!name || get(taken, name) || starts_with(name, UNNAMED) ||
	    (!is_host && !strcmp(name, "host"))) {
		snprintf(text, sizeof(text), UNNAMED "%s]", get_text(netns, "inode"));
		name = text;
	}
	set_number(taken, name, 1);
	set_text(netns, "netns", name);
}

/* Only the first namespace has the settings that apply to the whole machine. */
static void see_if_host(void *is_host)
{
	*(bool *)is_host = !access("/proc/sys/net/core/netdev_budget", F_OK);
}

static void allow_many_files(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files))
		return;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

json_object *all_namespaces(void)
{
	json_object *found, *taken;
	json_object_iter each;

	if (namespaces)
		return namespaces;
	namespaces = json_object_new_array();
	found = json_object_new_object();
	taken = json_object_new_object();
	allow_many_files();
	if (!find(found, CURRENT))
		err(EXIT_FAILURE, "cannot open " CURRENT);
	find_mounted(found);
	find_used(found);

	json_object_object_foreachC(found, each) {
		bool is_host;

		if (in_namespace(each.val, see_if_host, &is_host)) {
			denied = true;
			continue;
		}
		choose_name(each.val, is_host, taken);
		json_object_array_add(namespaces, json_object_get(each.val));
	}
	json_object_put(taken);
	json_object_put(found);
	return namespaces;
}

void forget_namespaces(void)
{
	json_object_put(namespaces);
	namespaces = NULL;
}

bool namespaces_were_denied(void)
{
	return denied;
}

void warn_of_denied_namespaces(void)
{
	static bool warned;

	if (denied && !warned)
		warnx("leaving out the namespaces that this user may not enter; root can see all");
	warned |= denied;
}
