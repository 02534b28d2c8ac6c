/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_NETLINK_H
#define HOMACTL_NETLINK_H

#include <stdbool.h>
#include <stdint.h>
#include <json.h>
#include <libmnl/libmnl.h>

#define NETLINK_BUFFER_SIZE	32768

/*
 * Returns 0 or an errno. @request must start a buffer of NETLINK_BUFFER_SIZE, which
 * the answers overwrite.
 */
int netlink_exchange(int bus, struct nlmsghdr *request, mnl_cb_t parse, void *data);

/* Returns false if the module is not loaded and cannot be. */
bool netlink_open(void);

/* Whether the module is one that shares ports, crosses NAT and finds path MTUs. */
bool module_adapts(void);

/*
 * Returns a new array of rows, which is empty if the module is too old for @command.
 * Any failure ends the program.
 */
json_object *netlink_dump(uint8_t command);

/* Reads the counters of @names, which ends with NULL. This costs far less than their rows. */
void netlink_counters(const char * const *names, uint64_t *values);

#endif /* HOMACTL_NETLINK_H */
