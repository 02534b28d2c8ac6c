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

bool read_process_file(int pid, const char *name, char *text, size_t size)
{
	char path[64];
	size_t length;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	file = fopen(path, "re");
	if (!file)
		return false;
	length = fread(text, 1, size - 1, file);
	fclose(file);
	text[length - (length && text[length - 1] == '\n')] = '\0';
	return length;
}

bool process_is_stopped(int pid)
{
	char stat[256], *name_end;

	if (!read_process_file(pid, "stat", stat, sizeof(stat)))
		return false;
	name_end = strrchr(stat, ')');
	return name_end && !strncmp(name_end, ") T", 3);
}

static void add_process(json_object *list, int pid)
{
	json_object *process;
	char name[32];

	for_each_row(process, list)
		if (get_number(process, "pid") == (uint64_t)pid)
			return;
	if (!read_process_file(pid, "comm", name, sizeof(name)))
		return;
	process = add_row(list);
	set_number(process, "pid", pid);
	set_text(process, "name", make_printable(name));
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
