/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The tenants' netlink commands, without homactl's checks and without its start-up time. */
#ifndef POLICY_H
#define POLICY_H

#include <libmnl/libmnl.h>
#include <linux/homa_netlink.h>

/* Starts a message with a header of @header_bytes. It lasts until the next is begun. */
struct nlmsghdr *begin_message(int type, int flags, size_t header_bytes);

/* Sends it on a new socket, and gives any answers to @take. Returns the kernel's errno, or 0. */
int send_message(int protocol, struct nlmsghdr *message, mnl_cb_t take, void *data);

/* The same, for a HOMA_CMD_*. */
struct nlmsghdr *begin_command(int command);
int send_command(struct nlmsghdr *message);

/* End it with mnl_attr_nest_end(). */
struct nlattr *begin_tenant(struct nlmsghdr *message, const char *name);

/* Calls @visit with each tenant's attributes, by type. Returns as send_message() does. */
int visit_tenants(void (*visit)(const struct nlattr **attrs));

#endif /* POLICY_H */
