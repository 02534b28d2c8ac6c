// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base.h"
#include "targets.h"

static int add_host(struct targets *t, const struct options *o,
		    const char *name, int node)
{
	const struct addrinfo hints = {
		.ai_family = t->family,
		.ai_socktype = SOCK_STREAM,
		.ai_flags = AI_V4MAPPED,
	};
	struct target target = { .node = node };
	struct addrinfo *found;
	int err = getaddrinfo(name, NULL, &hints, &found);

	if (err)
		return log_error("no %s address for server %s: %s; see --servers",
				 t->family == AF_INET ? "IPv4" : "IPv6", name,
				 gai_strerror(err));
	memcpy(&target.addr, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	snprintf(target.name, sizeof(target.name), "%s", name);

	t->items = resize(t->items, t->count + o->server_ports, sizeof(target));
	for (int i = 0; i < o->server_ports; i++) {
		target.addr.in4.sin_port = htons(o->first_port + i);
		target.port_index = i;
		t->items[t->count++] = target;
	}
	return 0;
}

static int add_node(struct targets *t, const struct options *o, int node)
{
	char name[32];

	snprintf(name, sizeof(name), "node%d", node);
	return node == o->id ? 0 : add_host(t, o, name, node);
}

static int add_listed(struct targets *t, const struct options *o)
{
	char list[sizeof(o->servers)], *rest = list, *name;
	int err = 0;

	memcpy(list, o->servers, sizeof(list));
	for (int i = 0; !err && (name = strtok_r(rest, ", ", &rest)); i++) {
		if (name[strspn(name, "0123456789")])
			err = add_host(t, o, name, i);
		else
			err = add_node(t, o, atoi(name));
	}
	return err;
}

int targets_resolve(struct targets *t, const struct options *o)
{
	int err = 0;

	t->family = o->ipv6 || strchr(o->servers, ':') ? AF_INET6 : AF_INET;
	if (*o->servers)
		err = add_listed(t, o);
	else
		for (int i = 0; !err && i < o->server_nodes; i++)
			err = add_node(t, o, o->first_server + i);
	if (!err && !t->count)
		return log_error("--servers and --id leave no server to call");
	return err;
}
