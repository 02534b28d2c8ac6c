/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_OWNERS_H
#define HOMACTL_OWNERS_H

#include <json.h>

/* Gives each row a list of the processes that hold its "inode". */
void add_owners(struct json_object *rows);

#endif /* HOMACTL_OWNERS_H */
