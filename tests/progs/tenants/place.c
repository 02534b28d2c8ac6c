// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>

#include "assertions.h"
#include "place.h"

void enter_netns(const char *name)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "/run/netns/%s", name);
	fd = OK(open(path, O_RDONLY));
	OK(setns(fd, CLONE_NEWNET));
	close(fd);
}

static bool try_cgroup(const char *path)
{
	char file[PATH_MAX];
	bool entered;
	int fd;

	snprintf(file, sizeof(file), CGROUPS "%s/cgroup.procs", path);
	for (char *slash = file + strlen(CGROUPS); (slash = strchr(slash + 1, '/'));) {
		*slash = 0;
		mkdir(file, 0755);
		*slash = '/';
	}
	fd = open(file, O_WRONLY);
	if (fd < 0)
		return false;
	entered = write(fd, "0", 1) == 1;
	close(fd);
	return entered;
}

/* Another process may remove the cgroup at any step. */
void enter_cgroup(const char *path)
{
	while (!try_cgroup(path))
		CHECK(errno == ENOENT || errno == ENODEV);
}

struct homa_socket *open_in_cgroup(const char *cgroup, int family, int port)
{
	struct homa_socket *sock;

	if (cgroup)
		enter_cgroup(cgroup);
	sock = homa_open(family, port, 0);
	CHECK(sock);
	if (cgroup)
		enter_cgroup("/");
	return sock;
}

union homa_addr address_of(const char *host, int family, int port)
{
	struct addrinfo *found, hints = { .ai_family = family };
	union homa_addr address = {};
	char name[64];

	snprintf(name, sizeof(name), "%s%s", host, family == AF_INET6 ? "-6" : "");
	CHECK_EQ(getaddrinfo(name, NULL, &hints, &found), 0);
	memcpy(&address, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	if (family == AF_INET6)
		address.in6.sin6_port = htons(port);
	else
		address.in4.sin_port = htons(port);
	return address;
}

void set_option(struct homa_socket *sock, int name, unsigned int value)
{
	OK(setsockopt(homa_fd(sock), SOL_SOCKET, name, &value, sizeof(value)));
}

int open_tap(const char *netns)
{
	int fd, on = 1, room = 64 << 20;

	enter_netns(netns);
	fd = OK(socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK, htons(ETH_P_ALL)));
	OK(setsockopt(fd, SOL_PACKET, PACKET_IGNORE_OUTGOING, &on, sizeof(on)));
	OK(setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)));
	OK(setsockopt(fd, SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof(on)));
	return fd;
}
