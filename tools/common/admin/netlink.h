/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMA_TOOLS_NETLINK_H
#define HOMA_TOOLS_NETLINK_H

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
 * Returns NULL if the rows are hidden from our tenant. Any other failure ends the program.
 */
json_object *netlink_dump(uint8_t command);

/* Passes each message of a dump to @parse. Returns 0 or an errno. */
int netlink_try_dump(uint8_t command, mnl_cb_t parse, void *data);

/* Returns the value of an attribute that is an integer of any size. */
uint64_t attr_number(const struct nlattr *attr);

/* What the kernel adds to an errno */
struct refusal {
	char reason[256];	/* empty if it gave none */
	uint32_t offset;	/* of the attribute at fault in the request, or 0 */
};

/* A change is a request of any size, with no answer but 0 or an errno. */
struct nlmsghdr *netlink_start_change(void *buffer, uint8_t command);
int netlink_change(struct nlmsghdr *request, struct refusal *refusal);

/*
 * Reads the counters of @names, which ends with NULL, unless they are hidden. This costs far
 * less than their rows.
 */
void netlink_counters(const char * const *names, uint64_t *values);

#endif /* HOMA_TOOLS_NETLINK_H */
