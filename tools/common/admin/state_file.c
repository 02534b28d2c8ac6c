// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "rows.h"
#include "state_file.h"

#define STATE_VERSION	1

json_object *load_rows(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	json_object *state, *rows = NULL;

	if (fd < 0 && errno == ENOENT)
		return json_object_new_array();
	if (fd < 0) {
		warnx("cannot read %s: %m", path);
		return NULL;
	}
	state = json_object_from_fd(fd);
	close(fd);
	if (get_number(state, "version") > STATE_VERSION)
		warnx("%s is from a newer release; upgrade, or remove it", path);
	else if (!json_object_is_type(get(state, "rows"), json_type_array))
		warnx("%s is damaged; remove it", path);
	else
		rows = json_object_get(get(state, "rows"));
	json_object_put(state);
	return rows;
}

bool save_rows(const char *path, json_object *rows)
{
	char draft[PATH_MAX + sizeof(".new")];
	FILE *out;
	bool ok;
	int fd;

	snprintf(draft, sizeof(draft), "%s.new", path);
	fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0)
		return false;
	out = fdopen(fd, "w");
	if (!out) {
		close(fd);
		return false;
	}
	ok = fprintf(out, "{ \"version\": %d, \"rows\": %s }\n", STATE_VERSION,
		     json_object_to_json_string(rows)) > 0 && !fflush(out) && !fsync(fd);
	return !fclose(out) && ok && !rename(draft, path);
}

void make_folders(const char *path)
{
	char *folder = strdupa(path);

	for (char *slash = folder; *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(folder, 0755);
		*slash = '/';
	}
}
