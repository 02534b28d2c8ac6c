// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * UDP datagrams to a closed port need no privilege, and the ICMP error quotes
 * the one that arrived. Linux sends such errors about once a second, after a
 * burst of six, so probes are few and the largest goes first.
 */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <linux/errqueue.h>

#include "cli.h"
#include "options.h"
#include "udp_probe.h"

#define ROUNDS		3
#define SMALLEST	128
#define LARGEST		65535

static bool is_ipv6(const struct udp_path *path)
{
	return path->source.sa.sa_family == AF_INET6;
}

static int set_option(const struct udp_path *path, int name4, int name6, int value)
{
	return setsockopt(path->fd, is_ipv6(path) ? SOL_IPV6 : SOL_IP,
			  is_ipv6(path) ? name6 : name4, &value, sizeof(value));
}

int udp_path_open(struct udp_path *path, const union homa_addr *host,
		  uint16_t port)
{
	socklen_t length = sizeof(path->source);
	union homa_addr to = *host;

	addr_set_port(&to, port);
	path->fd = socket(to.sa.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (path->fd < 0)
		return -1;
	if (connect(path->fd, &to.sa, sizeof(to)) ||
	    getsockname(path->fd, &path->source.sa, &length) ||
	    set_option(path, IP_RECVERR, IPV6_RECVERR, 1) ||
	    set_option(path, IP_MTU_DISCOVER, IPV6_MTU_DISCOVER, IP_PMTUDISC_DO)) {
		close(path->fd);
		return -1;
	}
	return 0;
}

int udp_path_mtu(const struct udp_path *path)
{
	socklen_t length = sizeof(int);
	int mtu = 0;

	getsockopt(path->fd, is_ipv6(path) ? SOL_IPV6 : SOL_IP,
		   is_ipv6(path) ? IPV6_MTU : IP_MTU, &mtu, &length);
	return mtu < LARGEST ? mtu : LARGEST;
}

/* @size counts the IP header, and is also the payload's first word. */
static void send_probe(const struct udp_path *path, int size)
{
	static int payload[LARGEST / sizeof(int)];
	int length = size - (is_ipv6(path) ? 48 : 28);

	payload[0] = size;
	/* A send may only report an earlier probe's error. */
	if (send(path->fd, payload, length, 0) < 0)
		send(path->fd, payload, length, 0);
}

/* Returns the size of a probe that arrived, 0 for other news, or -1 for none. */
static int read_answer(const struct udp_path *path, int wait_ms)
{
	struct cmsghdr control[16];
	struct pollfd ready = { .fd = path->fd };
	struct sock_extended_err error;
	int size = 0;
	struct iovec iov = { &size, sizeof(size) };
	struct msghdr message = {
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};

	if (poll(&ready, 1, wait_ms) < 1 ||
	    recvmsg(path->fd, &message, MSG_ERRQUEUE) < 0 ||
	    !CMSG_FIRSTHDR(&message))
		return -1;
	memcpy(&error, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(error));
	return error.ee_errno == ECONNREFUSED && size > 0 ? size : 0;
}

/* Returns the largest size to be answered, stopping early at @enough. */
static int collect(const struct udp_path *path, int enough)
{
	double deadline = now_ms() + (double)options.timeout_ms / ROUNDS;
	int largest = 0;

	while (largest < enough) {
		int left = deadline - now_ms();
		int size = read_answer(path, left > 0 ? left : 0);

		if (size < 0)
			break;
		if (size > largest)
			largest = size;
	}
	return largest;
}

bool udp_path_answers(const struct udp_path *path, int tries)
{
	while (tries--) {
		send_probe(path, SMALLEST);
		if (collect(path, 1))
			return true;
	}
	return false;
}

/* Returns the MTU if that passes, else the largest usual size that does, or 0. */
int udp_path_largest(const struct udp_path *path)
{
	static const int usual[] = { 9000, 8000, 4000, 1500, 1450, 1400, 1280, 576 };
	int largest = 0;

	/* Read the MTU afresh each time: a router may have reported a lower one. */
	for (int round = 0; round <= ROUNDS && largest < udp_path_mtu(path); round++) {
		int mtu = udp_path_mtu(path), size;

		send_probe(path, mtu);
		for (size_t i = 0; round && i < ARRAY_SIZE(usual); i++)
			if (usual[i] < mtu && usual[i] > largest)
				send_probe(path, usual[i]);
		size = collect(path, mtu);
		if (size > largest)
			largest = size;
	}
	return largest;
}
