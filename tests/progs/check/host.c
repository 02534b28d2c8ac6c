// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Builds hosts with system calls, since starting a program takes an emulator long. */
#include <sched.h>

#include "host.h"

#include <linux/if_tun.h>
#include <linux/ipv6.h>

union address address_of(int family, int node, int port)
{
	union address address;

	memset(&address, 0, sizeof(address));
	address.any.sa_family = family;
	address.in4.sin_port = htons(port);
	if (family == AF_INET) {
		address.in4.sin_addr.s_addr = htonl(node ? 10U << 24 | node : INADDR_LOOPBACK);
	} else {
		address.in6.sin6_addr.s6_addr[0] = node ? 0xfd : 0;
		address.in6.sin6_addr.s6_addr32[3] = htonl(node ?: 1);
	}
	return address;
}

int port_of(const union address *address)
{
	return ntohs(address->in4.sin_port);
}

bool same_address(const union address *a, const union address *b)
{
	return !memcmp(a, b, a->any.sa_family == AF_INET ? sizeof(a->in4) : sizeof(a->in6));
}

void device_ioctl(const char *device, unsigned long command, struct ifreq *ifr)
{
	int fd = OK(socket(AF_INET, SOCK_DGRAM, 0));

	snprintf(ifr->ifr_name, sizeof(ifr->ifr_name), "%s", device);
	OK(ioctl(fd, command, ifr));
	close(fd);
}

void set_mtu(const char *device, int mtu)
{
	device_ioctl(device, SIOCSIFMTU, &(struct ifreq){ .ifr_mtu = mtu });
}

void set_link(const char *device, bool up)
{
	struct ifreq ifr = {};

	device_ioctl(device, SIOCGIFFLAGS, &ifr);
	ifr.ifr_flags = (ifr.ifr_flags & ~IFF_UP) | (up ? IFF_UP : 0);
	device_ioctl(device, SIOCSIFFLAGS, &ifr);
}

static void configure(const char *device, int node)
{
	union address in4 = address_of(AF_INET, node, 0), in6 = address_of(AF_INET6, node, 0);
	union address mask = { .in4 = { AF_INET, 0, { htonl(0xffff0000) } } };
	struct in6_ifreq ifr6 = { in6.in6.sin6_addr, 64, if_nametoindex(device) };
	int fd = OK(socket(AF_INET6, SOCK_DGRAM, 0));

	device_ioctl(device, SIOCSIFADDR, &(struct ifreq){ .ifr_addr = in4.any });
	device_ioctl(device, SIOCSIFNETMASK, &(struct ifreq){ .ifr_addr = mask.any });
	set_link(device, true);
	OK(ioctl(fd, SIOCSIFADDR, &ifr6));
	/* The address is tentative at first, even without duplicate detection. */
	WAIT_FOR(!bind(fd, &in6.any, sizeof(in6)));
	close(fd);
}

struct host host_bare(int node)
{
	struct host host = { .node = node, .wire = -1 };

	OK(unshare(CLONE_NEWNET));
	host.netns = OK(open("/proc/thread-self/ns/net", O_RDONLY));
	set_link("lo", true);
	return host;
}

static void add_nic(bool bonded)
{
	if (access("/sys/module/modelnic", F_OK))
		shell("insmod $HOMA_RIG_MODULES/nic/modelnic.ko || test -d /sys/module/modelnic");
	OK(write_file("/proc/sys/net/ipv6/conf/cable/disable_ipv6", "1"));
	shell("exec ip -batch - <<.\n"
	      "link set cable address 2:2:2:2:2:2 txqueuelen 4000 up\n"
	      "link add %s link cable type modelnic\n"
	      "%slink set wire arp off addrgenmode none\n.",
	      bonded ? "nic" : "wire",
	      bonded ? "link add wire type bond mode active-backup\n"
		       "link set nic master wire\n" : "");
}

struct host host_create_on(int node, enum device device)
{
	struct ifreq tun = { .ifr_name = "wire", .ifr_flags = IFF_TUN | IFF_NO_PI };
	struct ifreq tap = { .ifr_name = "cable", .ifr_flags = IFF_TAP | IFF_NO_PI };
	struct host host = host_bare(node);

	host.device = device;
	host.wire = OK(open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC));
	OK(ioctl(host.wire, TUNSETIFF, device == TUN ? &tun : &tap));
	if (device != TUN)
		add_nic(device == BONDED_NIC);
	device_ioctl("wire", SIOCSIFTXQLEN, &(struct ifreq){ .ifr_qlen = 4000 });
	configure("wire", node);
	return host;
}

struct host host_create(int node)
{
	return host_create_on(node, TUN);
}

/* Joins two bare hosts by a veth pair, "wire" at each end, and enters the first. */
void host_join(const struct host *a, const struct host *b)
{
	host_enter(a);
	shell("exec ip link add wire type veth peer name wire netns /proc/%d/fd/%d",
	      getpid(), b->netns);
	set_link("wire", true);
	for (int i = 0; i < 2; i++) {
		host_enter(i ? a : b);
		OK(write_file("/proc/sys/net/ipv6/conf/wire/accept_dad", "0"));
		configure("wire", i ? a->node : b->node);
	}
}

void host_enter(const struct host *host)
{
	OK(setns(host->netns, CLONE_NEWNET));
}

void host_destroy(struct host *host)
{
	if (host->wire >= 0)
		close(host->wire);
	close(host->netns);
}

int try_sysctl(const char *name, const char *value)
{
	char path[96];

	snprintf(path, sizeof(path), "/proc/sys/net/homa/%s", name);
	return write_file(path, value);
}

void set_sysctl(const char *name, long value)
{
	char text[24];

	snprintf(text, sizeof(text), "%ld", value);
	if (try_sysctl(name, text) < 0)
		FAIL("%s=%ld: %m", name, value);
}

long get_sysctl(const char *name)
{
	char path[96];

	snprintf(path, sizeof(path), "/proc/sys/net/homa/%s", name);
	return read_number(path, "");
}

static long sum_over_cores(const char *text, const char *name)
{
	char label[64];
	long sum = 0;

	snprintf(label, sizeof(label), "\n%s ", name);
	if (!strstr(text, label))
		FAIL("there is no counter %s", name);
	while ((text = strstr(text, label))) {
		text += strlen(label);
		sum += strtol(text, NULL, 10);
	}
	return sum;
}

long metric(const char *name)
{
	char *text = read_file("/proc/thread-self/net/homa_metrics");
	long sum = sum_over_cores(text, name);

	free(text);
	return sum;
}

long live_rpcs(void)
{
	char *text = read_file("/proc/thread-self/net/homa_metrics");
	long live = sum_over_cores(text, "rpcs_created") - sum_over_cores(text, "rpcs_freed");

	free(text);
	return live;
}
