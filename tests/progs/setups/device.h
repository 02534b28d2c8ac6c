/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Create and configure single devices. Any error is fatal. */
#ifndef DEVICE_H
#define DEVICE_H

#include "setups.h"

/* A network namespace, and a netlink socket in it. */
struct node {
	int namespace, netlink;
};

/* A device that exists. Its index is unique among all the nodes. */
struct link {
	const struct node *node;
	int index;
	uint8_t mac[6];
};

struct address {
	int family;
	uint8_t bytes[16];
};

static inline size_t address_length(const struct address *address)
{
	return address->family == AF_INET ? 4 : 16;
}

void device_prepare(void);

/* The caller sets the node of both ends. */
void device_cable(struct link *a, struct link *b, int mtu);

/* @tunnel holds the local and remote address, if @level is a tunnel. */
struct link device_stack(const struct link *lower, enum kind kind,
			 const struct level *level, const struct address *tunnel);

void device_enslave(const struct link *link, const struct link *master);
void device_set_mtu(const struct link *link, int mtu);
void device_up(const struct link *link);
void device_offloads(const struct link *link, const struct device *device);
void device_impair(const struct link *link, const struct impairment *netem);
uint32_t device_netem_drops(const struct link *link);

#endif /* DEVICE_H */
