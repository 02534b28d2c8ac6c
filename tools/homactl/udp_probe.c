// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Tests a path with UDP datagrams, which need no privilege. Each is a Homa greeting
 * that asks to be answered where it came from, as NAT and stateful firewalls need.
 * Homa's UDP port answers it, and a closed port draws an ICMP error that quotes it.
 * After a burst of six, Linux sends such errors only about once a second, so we send
 * few probes and the largest goes first.
 */
#include <endian.h>
#include <errno.h>
#include <netinet/ip_icmp.h>
#include <poll.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>
#include <linux/errqueue.h>

#include "cli.h"
#include "options.h"
#include "udp_probe.h"

#define ROUNDS		3
#define SMALLEST	128
#define LARGEST		65535

#define TYPE_RESEND	0x12
#define MAGIC		0xB97D

/* Every packet starts with this; see Documentation/protocol.md. */
struct header {
	uint16_t source_port, port;
	uint8_t unused[7];
	uint8_t type, version, six;
	uint32_t checksums;
	uint16_t magic;
	uint32_t stream, number;	/* together, the id */
} __attribute__((packed));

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
	if (getrandom(&path->stream, sizeof(path->stream), 0) < 0)
		return -1;
	path->mute = false;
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
 * @size includes the IP header. It is also in the id, so that the answer tells
 * which probe arrived. Returns false if this host's own firewall refuses it.
 */
static bool send_probe(const struct udp_path *path, int size)
{
	static struct {
		struct header header;
		uint32_t offset, length;
		char padding[LARGEST];
	} greeting;
	int length = size - (is_ipv6(path) ? 48 : 28);

	greeting.header = (struct header) {
		.source_port = htobe16(UINT16_MAX),
		.port = htobe16(PROBE_PORT),
		.type = path->mute ? 0 : TYPE_RESEND,
		.version = 0x53,
		.six = 6,
		.magic = htobe16(MAGIC),
		.stream = path->stream,
		.number = htobe32(2 * size),
	};
	greeting.length = UINT32_MAX;

	/* A send can fail just to report an earlier probe's error, so retry. */
	for (int tries = 0; tries < 2; tries++)
		if (send(path->fd, &greeting, length, 0) >= 0)
			return true;
	return errno != EPERM;
}

/* Only a filter sends these errors, which say that something is prohibited. */
static bool is_prohibition(const struct sock_extended_err *error)
{
	if (error->ee_origin == SO_EE_ORIGIN_ICMP6)
		return error->ee_errno == EACCES;
	return error->ee_origin == SO_EE_ORIGIN_ICMP && error->ee_type == ICMP_DEST_UNREACH &&
	       (error->ee_code == ICMP_NET_ANO || error->ee_code == ICMP_HOST_ANO ||
		error->ee_code == ICMP_PKT_FILTERED);
}

/* Takes what is waiting, and sets @size if that shows a probe to have arrived. */
static enum udp_answer read_answer(const struct udp_path *path, int *size)
{
	struct cmsghdr control[16];
	struct sock_extended_err error;
	struct header header = {};
	struct iovec iov = { &header, sizeof(header) };
	struct msghdr message = {
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	enum udp_answer answer = UDP_HOMA;

	if (recvmsg(path->fd, &message, MSG_ERRQUEUE) >= 0 && CMSG_FIRSTHDR(&message)) {
		memcpy(&error, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(error));
		if (error.ee_errno != ECONNREFUSED)
			return is_prohibition(&error) ? UDP_PROHIBITED : UDP_SILENCE;
		answer = UDP_CLOSED;
	} else if (recv(path->fd, &header, sizeof(header), MSG_DONTWAIT) < 0 ||
		   be16toh(header.magic) != MAGIC || header.type == TYPE_RESEND) {
		return UDP_SILENCE;
	}
	if (header.stream == path->stream)
		*size = be32toh(header.number) / 2;
	return answer;
}

/* Raises @largest to each size that arrives, until it is @enough. Returns the best answer. */
static enum udp_answer collect(const struct udp_path *path, int enough, int *largest)
{
	double deadline = now_ms() + (double)options.timeout_ms / ROUNDS;
	struct pollfd ready = { .fd = path->fd, .events = POLLIN };
	enum udp_answer best = UDP_SILENCE;

	while (*largest < enough && best != UDP_PROHIBITED) {
		int left = deadline - now_ms(), size = 0;
		enum udp_answer answer;

		if (left < 0 || poll(&ready, 1, left) < 1)
			break;
		answer = read_answer(path, &size);
		if (answer > best)
			best = answer;
		if (size > *largest)
			*largest = size;
	}
	return best;
}

static enum udp_answer ask(const union homa_addr *host, uint16_t port, int tries, bool mute)
{
	enum udp_answer answer = UDP_SILENCE;
	struct udp_path path;
	int size = 0;

	if (udp_path_open(&path, host, port))
		return answer;
	path.mute = mute;
	while (tries-- && answer == UDP_SILENCE)
		answer = send_probe(&path, SMALLEST) ? collect(&path, 1, &size) : UDP_FORBIDDEN;
	close(path.fd);
	return answer;
}

enum udp_answer udp_ask(const union homa_addr *host, uint16_t port, int tries)
{
	return ask(host, port, tries, false);
}

/* Release 1.0.0 refuses a greeting with the same ICMP error as a closed port does. */
bool udp_port_is_closed(const union homa_addr *host, uint16_t port)
{
	return ask(host, port, 2, false) == UDP_CLOSED && ask(host, port, 2, true) == UDP_CLOSED;
}

bool source_toward(const union homa_addr *host, union homa_addr *source)
{
	struct udp_path path;

	if (udp_path_open(&path, host, PROBE_PORT))
		return false;
	close(path.fd);
	*source = path.source;
	addr_set_port(source, 0);
	return true;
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
		int mtu = udp_path_mtu(path);

		send_probe(path, mtu);
		for (size_t i = 0; round && i < ARRAY_SIZE(usual); i++)
			if (usual[i] < mtu && usual[i] > largest)
				send_probe(path, usual[i]);
		collect(path, mtu, &largest);
	}
	return largest;
}
