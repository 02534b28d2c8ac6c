// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Every flag and socket option is honoured or refused. */
#include <sys/utsname.h>

#include "abi.h"

#include <linux/net_tstamp.h>

TEST(a_refused_flag_leaves_the_message)
{
	static const int refused[] = { MSG_PEEK, MSG_OOB, MSG_ERRQUEUE };
	struct pair pair = open_pair(AF_INET);
	struct message message;

	request(&pair.client, pair.to, 100, 1);
	WAIT_FOR(poll_now(&pair.server) & POLLIN);
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		CHECK_ERRNO(receive(&pair.server, &message, 0, refused[i]), EOPNOTSUPP);
	CHECK_EQ(receive(&pair.server, &message, 0, MSG_WAITALL | MSG_TRUNC | MSG_CMSG_CLOEXEC),
		 100);
}

TEST(a_refused_flag_sends_nothing)
{
	static const int refused[] = {
		MSG_MORE, MSG_OOB, MSG_DONTROUTE, MSG_CONFIRM, MSG_ZEROCOPY, MSG_FASTOPEN,
	};
	struct pair pair = open_pair(AF_INET);
	struct homa_sendmsg_args args = {};

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		CHECK_ERRNO(send_args(&pair.client, &pair.to, "x", 1, &args, refused[i]),
			    EOPNOTSUPP);
	CHECK_EQ(metric("rpcs_created"), 0);
	OK(send_args(&pair.client, &pair.to, pattern(1), 9, &args, MSG_NOSIGNAL | MSG_EOR));
	take(&pair.server, 9, 1);
}

TEST(options_that_would_do_nothing_are_refused)
{
	static const int refused[] = {
		SO_BROADCAST, SO_DONTROUTE, SO_OOBINLINE, SO_NO_CHECK, SO_RCVLOWAT,
		SO_TIMESTAMP, SO_TIMESTAMPNS, SO_TIMESTAMPING, SO_RXQ_OVFL, SO_PEEK_OFF,
		SO_INCOMING_CPU, SO_ZEROCOPY, SO_SELECT_ERR_QUEUE,
	};
	struct endpoint end = open_bare(AF_INET);
	struct utsname system;
	int on = 1;

	OK(uname(&system));
	if (strverscmp(system.release, "6.2") < 0)
		skip("this kernel does not show these options to a protocol");
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		CHECK_ERRNO(setsockopt(end.fd, SOL_SOCKET, refused[i], &on, sizeof(on)),
			    ENOPROTOOPT);
	set_int(&end, SOL_SOCKET, SO_REUSEADDR, 1);
	set_int(&end, SOL_SOCKET, SO_KEEPALIVE, 1);
}

/* Like TCP's, the limit is twice the value, and one batch may cross it. */
TEST(so_rcvbuf_limits_unread_packets_and_loses_nothing)
{
	struct pair pair = open_pair(AF_INET);
	struct message message;

	set_mtu("lo", 1500);
	set_int(&pair.server, SOL_SOCKET, SO_RCVBUF, 50000);
	for (int i = 0; i < 3; i++)
		request(&pair.client, pair.to, 1000000, 1);
	sleep_ms(1000);
	CHECK_IN(unread_bytes(&pair.server), 1, 100000 + 80000);
	for (int i = 0; i < 3; i++) {
		message = take(&pair.server, 1000000, 1);
		OK(give_back(&pair.server, &message));
	}
}
