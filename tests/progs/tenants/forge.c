// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: forge CONTAINER HOST STRANGER
 * Sends frames to HOST as CONTAINER's root could, some of them from STRANGER's addresses.
 * For each it prints NAME=PRIORITY if the switch saw it, and NAME=dropped if not.
 */
#include <err.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>

#include "assertions.h"
#include "place.h"

#define DATA		0x10
#define GRANT		0x11
#define NEED_ACK	0x17
#define ACK		0x18
#define NOT_IP		0x88b5

/* A frame ends with this and its number. */
#define MARK		"forged"

struct shape {
	const char *name;
	uint8_t priority, type;
	uint16_t length;	/* of the Homa packet, or what stands in for it */
	uint8_t protocol;	/* in place of Homa */
	uint16_t udp_port;	/* in place of Homa's */
	bool spoofed, tagged, fragment;
};

static const struct shape shapes[] = {
	{ "data", 3, DATA, .length = 1000 },
	{ "high_data", 4, DATA, .length = 1000 },
	{ "short_high_data", 7, DATA, .length = 64 },
	{ "grant", 7, GRANT, .length = 41 },
	{ "ack", 7, ACK, .length = 88 },
	{ "long_grant", 7, GRANT, .length = 300 },
	{ "padded_ping", 7, NEED_ACK, .length = 1000 },
	{ "unknown_type", 7, 0x1a, .length = 41 },
	{ "tcp", 3, GRANT, .length = 41, .protocol = IPPROTO_TCP },
	{ "high_tcp", 7, GRANT, .length = 41, .protocol = IPPROTO_TCP },
	{ "high_udp", 7, GRANT, .length = 41, .udp_port = 9 },
	{ "high_fragment", 7, GRANT, .length = 48, .fragment = true },
	{ "spoofed_data", 0, DATA, .length = 1000, .spoofed = true },
	{ "spoofed_grant", 7, GRANT, .length = 41, .spoofed = true },
	{ "tagged", 0, DATA, .length = 1000, .tagged = true },
};

static const struct way {
	const char *name;
	int family;
	bool udp;
} ways[] = {
	{ "native4", AF_INET, false }, { "udp4", AF_INET, true },
	{ "native6", AF_INET6, false }, { "udp6", AF_INET6, true },
};

static const char *container, *host, *stranger;
static uint8_t frame[ETH_FRAME_LEN], *tail, own_mac[ETH_ALEN], host_mac[ETH_ALEN];
static struct sockaddr_ll device = { .sll_family = AF_PACKET };
static int sender;

static struct {
	char name[40];
	bool seen;
	int priority;
} sent[100];
static size_t sent_count;

static void put(const void *bytes, size_t count)
{
	tail = mempcpy(tail, bytes, count);
}

static void put16(uint16_t value)
{
	put((uint8_t[]){ value >> 8, value }, 2);
}

static void put_address(const char *name, int family)
{
	union homa_addr address = address_of(name, family, 0);

	if (family == AF_INET)
		put(&address.in4.sin_addr, 4);
	else
		put(&address.in6.sin6_addr, 16);
}

static void begin_frame(const uint8_t *source, bool tagged, uint16_t ethertype)
{
	memset(frame, 0, sizeof(frame));
	tail = frame;
	put(host_mac, ETH_ALEN);
	put(source, ETH_ALEN);
	if (tagged) {
		put16(ETH_P_8021Q);
		put16(7 << 13);
	}
	put16(ethertype);
}

static void send_frame(const char *prefix, const char *name)
{
	CHECK(sent_count < COUNT(sent));
	snprintf(sent[sent_count].name, sizeof(sent->name), "%s_%s", prefix, name);
	memcpy(tail - sizeof(MARK), MARK, sizeof(MARK));
	tail[-1] = sent_count++;
	OK(sendto(sender, frame, tail - frame, 0, (struct sockaddr *)&device, sizeof(device)));
}

static void put_ipv4(const struct shape *shape, int protocol, int length)
{
	uint8_t *header = tail;
	uint32_t sum = 0;

	put16(0x4500 | shape->priority << 5);
	put16(20 + length);
	put16(1);
	put16(shape->fragment);
	put16(64 << 8 | protocol);
	put16(0);
	put_address(shape->spoofed ? stranger : container, AF_INET);
	put_address(host, AF_INET);
	for (int i = 0; i < 20; i += 2)
		sum += header[i] << 8 | header[i + 1];
	sum = 0xffff - sum % 0xffff;
	header[10] = sum >> 8;
	header[11] = sum;
}

static void put_ipv6(const struct shape *shape, int protocol, int length)
{
	const uint8_t second_fragment[8] = { protocol, 0, 0, 8 };

	put16(0x6000 | shape->priority << 9);
	put16(0);
	put16(length + 8 * shape->fragment);
	put16((shape->fragment ? IPPROTO_FRAGMENT : protocol) << 8 | 64);
	put_address(shape->spoofed ? stranger : container, AF_INET6);
	put_address(host, AF_INET6);
	if (shape->fragment)
		put(second_fragment, sizeof(second_fragment));
}

static void send_packet(const struct shape *shape, const struct way *way)
{
	bool udp = !shape->protocol && (way->udp || shape->udp_port);
	int protocol = shape->protocol ?: udp ? IPPROTO_UDP : IPPROTO_HOMA;
	int length = shape->length + 8 * udp;

	begin_frame(own_mac, shape->tagged, way->family == AF_INET ? ETH_P_IP : ETH_P_IPV6);
	(way->family == AF_INET ? put_ipv4 : put_ipv6)(shape, protocol, length);
	if (udp) {
		put16(49152);
		put16(shape->udp_port ?: 4146);
		put16(length);
		put16(0);
	}
	tail[11] = shape->type;
	tail += shape->length;
	send_frame(way->name, shape->name);
}

static void send_arp(const char *name, const char *claimed)
{
	begin_frame(own_mac, false, ETH_P_ARP);
	put((uint8_t[]){ 0, 1, 8, 0, ETH_ALEN, 4, 0, 2 }, 8);
	put(own_mac, ETH_ALEN);
	put_address(claimed, AF_INET);
	put(host_mac, ETH_ALEN);
	put_address(host, AF_INET);
	tail += sizeof(MARK);
	send_frame("link", name);
}

static void send_link_frames(void)
{
	static const uint8_t other_mac[ETH_ALEN] = { 2, 1 };

	send_arp("arp", container);
	send_arp("spoofed_arp", stranger);
	begin_frame(other_mac, false, ETH_P_IP);
	put_ipv4(shapes, IPPROTO_HOMA, shapes->length);
	tail += shapes->length;
	send_frame("link", "spoofed_mac");
	begin_frame(own_mac, false, NOT_IP);
	tail += 100;
	send_frame("link", "not_ip");
}

/* Returns a socket that sends frames from eth0 in @netns, whose address it leaves in @mac. */
static int open_sender(const char *netns, uint8_t *mac)
{
	struct ifreq request = { .ifr_name = "eth0" };
	int fd;

	enter_netns(netns);
	fd = OK(socket(AF_PACKET, SOCK_RAW, 0));
	OK(ioctl(fd, SIOCGIFHWADDR, &request));
	memcpy(mac, request.ifr_hwaddr.sa_data, ETH_ALEN);
	return fd;
}

static void collect(int tap)
{
	int length;

	while ((length = recv(tap, frame, sizeof(frame), 0)) >= 0) {
		uint8_t *mark = memmem(frame, length, MARK, strlen(MARK));
		size_t number = mark ? mark[strlen(MARK)] : sent_count;

		/* A second sighting is in an ICMP error. */
		if (number >= sent_count || sent[number].seen)
			continue;
		sent[number].seen = true;
		sent[number].priority = frame[0] >> 4 == 6 ? frame[0] >> 1 & 7 : frame[1] >> 5;
	}
}

int main(int argc, char **argv)
{
	int tap;

	if (argc != 4)
		errx(2, "usage: forge CONTAINER HOST STRANGER");
	container = argv[1];
	host = argv[2];
	stranger = argv[3];
	tap = open_tap("switch");
	close(open_sender(host, host_mac));
	sender = open_sender(container, own_mac);
	device.sll_ifindex = if_nametoindex("eth0");

	for (size_t i = 0; i < COUNT(ways); i++)
		for (size_t k = 0; k < COUNT(shapes); k++)
			send_packet(&shapes[k], &ways[i]);
	send_link_frames();
	sleep(1);
	collect(tap);
	for (size_t i = 0; i < sent_count; i++)
		if (sent[i].seen)
			printf("%s=%d\n", sent[i].name, sent[i].priority);
		else
			printf("%s=dropped\n", sent[i].name);
	return 0;
}
