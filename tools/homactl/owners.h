/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_OWNERS_H
#define HOMACTL_OWNERS_H

#include <stdbool.h>
#include <json.h>

/* Reads the start of /proc/@pid/@name, less a last newline. Returns false if it cannot. */
bool read_process_file(int pid, const char *name, char *text, size_t size);

/* Whether a signal has stopped the process. */
bool process_is_stopped(int pid);

/* Gives each row a list of the processes that hold its "inode". */
void add_owners(struct json_object *rows);

#endif /* HOMACTL_OWNERS_H */
