// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The load: servers that stay, and callers that keep changing their socket, cgroup and host. */
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>

#include "assertions.h"
#include "churn.h"
#include "pattern.h"
#include "place.h"
#include "policy.h"

#define PORT		4000
#define BATCH		4
#define BRIDGE_SUBNET	0x0a020000	/* that of "attach bridged" */

const char * const namespaces[] = { "node0", "node1", "bridged0", "routed0" };
const char * const cgroups[] = { "/", "/a", "/a/x", "/a/x/y", "/b", "/c" };

/* A request starts with this, and goes on with the tag's pattern. */
struct order {
	__u32 tag, response_length;
};

unsigned int roll(unsigned int sides)
{
	return random_next(&dice) % sides;
}

__u64 netns_cookie(void)
{
	int fd = OK(socket(AF_INET, SOCK_DGRAM, 0));
	socklen_t length = sizeof(__u64);
	__u64 cookie;

	OK(getsockopt(fd, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &length));
	close(fd);
	return cookie;
}

static struct order read_order(const struct homa_msg *request)
{
	struct iovec parts[HOMA_MAX_BPAGES];
	struct order order;

	CHECK_EQ(homa_copy(request, 0, &order, sizeof(order)), sizeof(order));
	memcpy(parts, request->iov, sizeof(parts));
	parts->iov_base += sizeof(order);
	parts->iov_len -= sizeof(order);
	CHECK_EQ(matching_bytes(parts, request->iovcnt, pattern(order.tag)),
		 request->length - sizeof(order));
	return order;
}

void serve(unsigned int number)
{
	struct homa_msg request = {};
	struct homa_socket *sock;

	enter_netns(namespaces[number]);
	sock = open_in_cgroup(cgroups[number + 1], AF_INET6, PORT);
	board->servers++;
	for (;;) {
		struct iovec response;
		struct order order;

		OK(homa_recv(sock, &request, 0));
		order = read_order(&request);
		response = (struct iovec){ (void *)pattern(order.tag), order.response_length };
		OK(homa_reply(sock, &request, &response, 1, 0));
	}
}

static struct nlmsghdr *begin_link(int flags, const char *name)
{
	struct nlmsghdr *message = begin_message(RTM_NEWLINK, flags, sizeof(struct ifinfomsg));
	struct ifinfomsg *link = mnl_nlmsg_get_payload(message);

	link->ifi_flags = IFF_UP;
	link->ifi_change = IFF_UP;
	mnl_attr_put_strz(message, IFLA_IFNAME, name);
	return message;
}

static void configure(struct nlmsghdr *message)
{
	CHECK_EQ(send_message(NETLINK_ROUTE, message, NULL, NULL), 0);
}

/* Moves to a new namespace, and gives it an eth0 whose peer is on node0's bridge. */
static void plug_in(unsigned int number)
{
	struct nlattr *info, *data, *peer;
	struct nlmsghdr *message;
	char name[IFNAMSIZ];
	int container;

	enter_netns("node0");
	OK(unshare(CLONE_NEWNET));
	container = OK(open("/proc/self/ns/net", O_RDONLY));
	enter_netns("node0");
	snprintf(name, sizeof(name), "veth%u", number);
	message = begin_link(NLM_F_CREATE | NLM_F_EXCL, name);
	mnl_attr_put_u32(message, IFLA_MASTER, if_nametoindex("br0"));
	info = mnl_attr_nest_start(message, IFLA_LINKINFO);
	mnl_attr_put_strz(message, IFLA_INFO_KIND, "veth");
	data = mnl_attr_nest_start(message, IFLA_INFO_DATA);
	peer = mnl_attr_nest_start(message, VETH_INFO_PEER);
	mnl_nlmsg_put_extra_header(message, sizeof(struct ifinfomsg));
	mnl_attr_put_strz(message, IFLA_IFNAME, "eth0");
	mnl_attr_put_u32(message, IFLA_NET_NS_FD, container);
	mnl_attr_nest_end(message, peer);
	mnl_attr_nest_end(message, data);
	mnl_attr_nest_end(message, info);
	configure(message);
	OK(setns(container, CLONE_NEWNET));
	close(container);
	configure(begin_link(0, "eth0"));
}

/* The container has only IPv4, and goes when its socket is closed. */
static void enter_new_container(void)
{
	unsigned int number = 256 + board->containers++;
	struct nlmsghdr *message;

	plug_in(number);
	message = begin_message(RTM_NEWADDR, NLM_F_CREATE, sizeof(struct ifaddrmsg));
	*(struct ifaddrmsg *)mnl_nlmsg_get_payload(message) = (struct ifaddrmsg){
		.ifa_family = AF_INET, .ifa_prefixlen = 32, .ifa_index = if_nametoindex("eth0"),
	};
	mnl_attr_put_u32(message, IFA_LOCAL, htonl(BRIDGE_SUBNET + number));
	configure(message);

	message = begin_message(RTM_NEWROUTE, NLM_F_CREATE, sizeof(struct rtmsg));
	*(struct rtmsg *)mnl_nlmsg_get_payload(message) = (struct rtmsg){
		.rtm_family = AF_INET, .rtm_type = RTN_UNICAST, .rtm_flags = RTNH_F_ONLINK,
	};
	mnl_attr_put_u32(message, RTA_GATEWAY, htonl(BRIDGE_SUBNET + 1));
	mnl_attr_put_u32(message, RTA_OIF, if_nametoindex("eth0"));
	configure(message);
}

static __u32 draw_length(void)
{
	static const __u32 limits[] = { 100, 100, 1000, 1500, 10000, 10000, 40000, 120000 };

	return 1 + roll(PICK(limits));
}

static void call_batch(struct homa_socket *sock, int family)
{
	struct homa_msg response = {};
	struct order orders[BATCH];

	for (int i = 0; i < BATCH; i++) {
		union homa_addr server = address_of(PICK(namespaces), family, PORT);
		struct iovec parts[2] = { { &orders[i], sizeof(*orders) } };

		orders[i].tag = roll(60000);
		orders[i].response_length = draw_length();
		parts[1] = (struct iovec){ (void *)pattern(orders[i].tag), draw_length() };
		OK(homa_send(sock, &server.sa, parts, 2, i, NULL, 0));
	}
	for (int i = 0; i < BATCH; i++) {
		const struct order *order;

		if (!roll(8))
			set_option(sock, SO_PRIORITY, roll(8));
		if (!roll(8))
			set_option(sock, SO_MAX_PACING_RATE, roll(2) ? 200000U << roll(4) : ~0U);
		if (homa_recv(sock, &response, 0))
			FAIL("an RPC failed: %s", homa_strerror(errno));
		order = &orders[response.cookie];
		CHECK_EQ(response.length, order->response_length);
		CHECK_EQ(matching_bytes(response.iov, response.iovcnt, pattern(order->tag)),
			 response.length);
		board->rpcs++;
	}
}

void call(unsigned int number)
{
	for (unsigned int round = number; !board->stop; round++) {
		int family = AF_INET;
		struct homa_socket *sock;

		if (round % CALLERS) {
			enter_netns(PICK(namespaces));
			family = roll(2) ? AF_INET : AF_INET6;
		} else {
			enter_new_container();
			board->cookies[number] = netns_cookie();
		}
		sock = open_in_cgroup(PICK(cgroups), family, 0);
		for (int left = 1 + roll(3); left && !board->stop; left--)
			call_batch(sock, family);
		homa_close(sock);
	}
}
