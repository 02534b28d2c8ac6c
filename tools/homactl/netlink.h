/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_NETLINK_H
#define HOMACTL_NETLINK_H

#include <stdbool.h>
#include <stdint.h>
#include <json.h>

/* Returns false if the module is not loaded and cannot be. */
bool netlink_open(void);

/* Returns a new array of rows. Any failure ends the program. */
json_object *netlink_dump(uint8_t command);

#endif /* HOMACTL_NETLINK_H */
