// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Tests a path with UDP datagrams to a closed port. They need no privilege, and
 * each ICMP error quotes the datagram that arrived. After a burst of six, Linux
 * sends such errors only about once a second, so we send few probes and the
 * largest goes first.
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

/*
 * @size includes the IP header. It is also sent as the payload's first word, so
 * that the quote in the ICMP error tells which probe arrived.
 */
static void send_probe(const struct udp_path *path, int size)
{
	static int payload[LARGEST / sizeof(int)];
	int length = size - (is_ipv6(path) ? 48 : 28);

	payload[0] = size;
	/* A send can fail just to report an earlier probe's error, so retry. */
	if (send(path->fd, payload, length, 0) < 0)
		send(path->fd, payload, length, 0);
}

/*
 * Returns the size of a probe that reached the host, 0 for any other
 * error, or -1 if nothing came in time.
 */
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

/* Returns the largest size that was answered, stopping early at @enough. */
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

/*
 * Returns the MTU if packets of that size arrive. Otherwise returns the largest
 * common size that does, or 0 if none does.
 */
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
