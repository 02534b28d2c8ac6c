// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Finds the processes that hold each socket by searching /proc, where users
 * other than root can see only their own.
 */
#include <ctype.h>
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "owners.h"
#include "rows.h"

static void add_process(json_object *list, int pid)
{
	char path[32], name[32] = "";
	json_object *process;
	size_t length;
	FILE *file;

	for_each_row(process, list)
		if (get_number(process, "pid") == (uint64_t)pid)
			return;

	snprintf(path, sizeof(path), "/proc/%d/comm", pid);
	file = fopen(path, "re");
	if (!file)
		return;
	length = fread(name, 1, sizeof(name) - 1, file);
	fclose(file);
	if (length)
		name[length - 1] = '\0';

	/*
	 * Any user can name a process, so keep control characters from reaching
	 * root's terminal.
	 */
	for (char *c = name; *c; c++)
		if (!isprint((unsigned char)*c))
			*c = '?';
	process = add_row(list);
	set_number(process, "pid", pid);
	set_text(process, "name", name);
}

static void scan_process(json_object *lists, int pid)
{
	char path[32], target[64], inode[32];
	struct dirent *entry;
	json_object *list;
	DIR *fds;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	fds = opendir(path);
	if (!fds)
		return;
	while ((entry = readdir(fds))) {
		ssize_t length = readlinkat(dirfd(fds), entry->d_name, target,
					    sizeof(target) - 1);

		if (length < 0)
			continue;
		target[length] = '\0';
		if (sscanf(target, "socket:[%31[0-9]", inode) == 1 &&
		    json_object_object_get_ex(lists, inode, &list))
			add_process(list, pid);
	}
	closedir(fds);
}

void add_owners(json_object *rows)
{
	json_object *lists = json_object_new_object(), *row;
	struct dirent *entry;
	DIR *proc;

	for_each_row(row, rows) {
		json_object *list = json_object_new_array();

		json_object_object_add(row, "processes", list);
		json_object_object_add(lists, get_text(row, "inode") ?: "",
				       json_object_get(list));
	}
	proc = opendir("/proc");
	if (proc) {
		while ((entry = readdir(proc)))
			if (isdigit((unsigned char)entry->d_name[0]))
				scan_process(lists, atoi(entry->d_name));
		closedir(proc);
	}
	json_object_put(lists);
}
