// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Work grows no faster than the job. Times are counts of emulated instructions. */
#include <netinet/ip_icmp.h>

#include "script.h"

#include <linux/genetlink.h>
#include <linux/homa_netlink.h>

#define SUITE "waiting"

#define FEW	4000
#define MANY	64000

static struct endpoint end;

struct query {
	struct nlmsghdr header;
	struct genlmsghdr genl;
	struct nlattr attribute;
	char name[8];
};

static int find_family(int fd)
{
	struct query query = {
		{ sizeof(query), GENL_ID_CTRL, NLM_F_REQUEST }, { CTRL_CMD_GETFAMILY },
		{ NLA_HDRLEN + sizeof(HOMA_GENL_NAME), CTRL_ATTR_FAMILY_NAME }, HOMA_GENL_NAME,
	};
	u32 answer[256];
	struct nlattr *attribute = (void *)((char *)answer + NLMSG_HDRLEN + GENL_HDRLEN);

	OK(send(fd, &query, sizeof(query), 0));
	OK(recv(fd, answer, sizeof(answer), 0));
	while (attribute->nla_type != CTRL_ATTR_FAMILY_ID)
		attribute = (void *)((char *)attribute + NLA_ALIGN(attribute->nla_len));
	return *(u16 *)(attribute + 1);
}

/* Returns the nanoseconds for each entry, of which there must be @count. */
static long time_dump(int command, int count)
{
	int fd = OK(socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC)), seen = 0;
	struct query query = {
		{ NLMSG_HDRLEN + GENL_HDRLEN, find_family(fd), NLM_F_REQUEST | NLM_F_DUMP },
		{ command },
	};
	long began = now_us();
	u32 answer[1024];

	OK(send(fd, &query, query.header.nlmsg_len, 0));
	for (;;) {
		u32 left = OK(recv(fd, answer, sizeof(answer), 0));

		for (struct nlmsghdr *at = (void *)answer; NLMSG_OK(at, left);
		     at = NLMSG_NEXT(at, left), seen++) {
			if (at->nlmsg_type != NLMSG_DONE)
				continue;
			CHECK_EQ(seen, count);
			close(fd);
			return (now_us() - began) * 1000 / count;
		}
	}
}

static void add_clients(int from, int to)
{
	struct message message = {};

	for (int i = from; i < to; i++) {
		struct call call = script_call(2 + i, 1);

		send_range(&call, 0, 1);
		message.args.id = 0;
		CHECK_EQ(recv_args(&end, &message, MSG_DONTWAIT), 1);
	}
	/* A dump repeats entries while its table is being resized. */
	sleep_ms(1000);
}

TEST_ALONE(dumps_take_time_in_proportion_to_their_length)
{
	long peers, rpcs;

	script_start(AF_INET6);
	end = open_server(AF_INET6, SERVER_PORT);
	add_clients(0, FEW);
	peers = time_dump(HOMA_CMD_GET_PEERS, FEW);
	rpcs = time_dump(HOMA_CMD_GET_RPCS, FEW);
	add_clients(FEW, MANY);
	CHECK_IN(time_dump(HOMA_CMD_GET_PEERS, MANY), 0, 3 * peers / 2);
	CHECK_IN(time_dump(HOMA_CMD_GET_RPCS, MANY), 0, 3 * rpcs / 2);
}

static long time_errors(const struct frame *error)
{
	long began = now_us();

	for (int i = 0; i < 1000; i++)
		frame_write(&script_host, error);
	return now_us() - began;
}

/* The server's RPCs all wait for its application, so nothing else is running. */
TEST_ALONE(an_icmp_error_costs_the_same_however_many_rpcs_there_are)
{
	struct call call = script_call(2, 1);
	struct frame cause, error;
	struct packet packet;
	long alone;

	script_start(AF_INET);
	end = open_server(AF_INET, SERVER_PORT);
	send_range(&call, 0, 1);
	send_resend(&call, 0, ALL_ONES, 7);
	packet = expect(&call, BUSY);
	cause = packet_build(&packet);
	error = frame_icmp(&cause, 2, ICMP_DEST_UNREACH, ICMP_HOST_UNREACH, 0);
	alone = time_errors(&error);
	add_clients(1, FEW);
	CHECK_IN(time_errors(&error), 0, 2 * alone);
	CHECK_EQ(metric("icmp_errors"), 2000);
}
