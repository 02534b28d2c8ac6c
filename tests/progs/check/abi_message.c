// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* sendmsg(), recvmsg(), private RPCs and poll(). */
#include <sys/epoll.h>

#include "abi.h"

TEST_FAMILIES(an_rpc_carries_ids_cookie_and_addresses)
{
	struct pair pair = open_pair(variant);
	union address client = address_of(variant, LOOPBACK, local_port(&pair.client));
	struct homa_sendmsg_args args = { .completion_cookie = 0xfedcba9876543210 };
	struct message message;

	CHECK_EQ(send_args(&pair.client, &pair.to, pattern(1), 100, &args, 0), 0);
	CHECK(args.id && args.id % 2 == 0);
	message = take(&pair.server, 100, 1);
	CHECK_EQ(message.args.id, args.id + 1);
	CHECK_EQ(message.args.completion_cookie, 0);
	CHECK(same_address(&message.from, &client));

	/* A reply finds its request without the client's port. */
	message.from.in4.sin_port = htons(1);
	reply(&pair.server, &message, 200, 2);
	message = take(&pair.client, 200, 2);
	CHECK_EQ(message.args.id, args.id);
	CHECK_EQ(message.args.completion_cookie, 0xfedcba9876543210);
	CHECK(same_address(&message.from, &pair.to));
	CHECK(request(&pair.server, pair.to, 1, 3) != args.id);
}

TEST(sendmsg_gathers_and_copies_before_returning)
{
	static u8 data[70000];
	struct iovec parts[] = {
		{ data, 1 }, { data, 0 }, { data + 1, 4096 }, { data + 4097, 65903 },
	};
	struct pair pair = open_pair(AF_INET);
	struct homa_sendmsg_args args = {};
	struct msghdr header = { &pair.to, sizeof(pair.to.in4), parts, ARRAY_SIZE(parts), &args };

	memcpy(data, pattern(1), sizeof(data));
	CHECK_EQ(sendmsg(pair.client.fd, &header, MSG_NOSIGNAL), 0);
	memset(data, 0, sizeof(data));
	take(&pair.server, sizeof(data), 1);
}

TEST_FAMILIES(bad_requests_change_nothing)
{
	struct pair pair = open_pair(variant);
	const struct endpoint *end = &pair.client;
	union address foreign = address_of(variant == AF_INET ? AF_INET6 : AF_INET, LOOPBACK, 1);
	union address nowhere = address_of(variant, 9, SERVER_PORT);
	struct homa_sendmsg_args args = {}, flagged = { .flags = 2 }, reserved = { .reserved = 1 };
	struct iovec part = { "x", 1 };
	struct msghdr header = { &pair.to, 8, &part, 1, &args };
	void *read_only = map_memory(NULL, 4096, PROT_READ, MAP_PRIVATE);

	CHECK_ERRNO(sendmsg(end->fd, &header, 0), EINVAL);
	header.msg_namelen = sizeof(pair.to);
	header.msg_controllen = sizeof(args);
	CHECK_ERRNO(sendmsg(end->fd, &header, 0), EINVAL);
	CHECK_ERRNO(send_args(end, NULL, "x", 1, &args, 0), EINVAL);
	CHECK_ERRNO(send_args(end, &pair.to, "x", 1, &flagged, 0), EINVAL);
	CHECK_ERRNO(send_args(end, &pair.to, "x", 1, &reserved, 0), EINVAL);
	CHECK_ERRNO(send_args(end, &pair.to, "x", 0, &args, 0), EINVAL);
	CHECK_ERRNO(send_args(end, &pair.to, pattern(0), 1000001, &args, 0), EINVAL);
	CHECK_ERRNO(send_args(end, &pair.to, "x", 1, NULL, 0), EFAULT);
	CHECK_ERRNO(send_args(end, &pair.to, "x", 1, BAD_POINTER, 0), EFAULT);
	CHECK_ERRNO(send_args(end, &pair.to, "x", 1, read_only, 0), EFAULT);
	CHECK_ERRNO(send_args(end, &pair.to, BAD_POINTER, 100, &args, 0), EFAULT);
	CHECK_ERRNO(send_args(end, &foreign, "x", 1, &args, 0), EAFNOSUPPORT);
	CHECK(send_args(end, &nowhere, "x", 1, &args, 0) < 0);
	CHECK(errno == ENETUNREACH || (variant == AF_INET6 && errno == EADDRNOTAVAIL));
	CHECK_EQ(socket_info(end).num_rpcs, 0);
	CHECK_EQ(metric("packets_sent_DATA"), 0);
	CHECK(socket_info(end).error_msg[0]);
}

TEST(bad_replies_leave_the_request_answerable)
{
	struct pair pair = open_pair(AF_INET);
	u64 id = request(&pair.client, pair.to, 100, 1);
	struct homa_sendmsg_args args = { .id = id + 1 }, cookie = { id + 1, 5 };
	struct homa_sendmsg_args unknown = { .id = id + 1001 };
	struct message message;

	WAIT_FOR(poll_now(&pair.server) & POLLIN);
	CHECK_ERRNO(send_args(&pair.server, &pair.to, "x", 1, &args, 0), EINVAL);
	message = take(&pair.server, 100, 1);
	CHECK_ERRNO(send_args(&pair.server, &message.from, "x", 1, &cookie, 0), EINVAL);
	CHECK_ERRNO(send_args(&pair.server, &message.from, "x", 0, &args, 0), EINVAL);
	CHECK_ERRNO(send_args(&pair.server, &message.from, BAD_POINTER, 9, &args, 0), EFAULT);
	CHECK_EQ(send_args(&pair.server, &message.from, "x", 1, &unknown, 0), 0);
	CHECK_EQ(metric("packets_sent_DATA"), 1);

	/* A second reply is an error, unless the ack has already ended the RPC. */
	reply(&pair.server, &message, 200, 2);
	if (send_args(&pair.server, &message.from, "x", 1, &args, 0) < 0)
		CHECK_EQ(errno, EINVAL);
	else
		CHECK_EQ(rpc_info(&pair.server, id + 1).id, 0);
	take(&pair.client, 200, 2);
}

TEST(full_send_memory_holds_senders_back)
{
	struct pair pair = open_pair(AF_INET);
	struct homa_sendmsg_args args = {};
	struct blocked sender;
	struct message held;
	long start;

	CHECK_EQ(poll_now(&pair.client), POLLOUT | POLLWRNORM);
	held = fill_send_memory(&pair);
	CHECK_EQ(poll_now(&pair.client), 0);
	CHECK_ERRNO(send_args(&pair.client, &pair.to, "x", 1, &args, MSG_DONTWAIT), EAGAIN);
	OK(fcntl(pair.client.fd, F_SETFL, O_NONBLOCK));
	CHECK_ERRNO(wait_in_sendmsg(&pair), EAGAIN);
	OK(fcntl(pair.client.fd, F_SETFL, 0));

	set_timeout(&pair.client, SO_SNDTIMEO, 100);
	start = now_ms();
	CHECK_ERRNO(wait_in_sendmsg(&pair), EAGAIN);
	CHECK(now_ms() - start >= 50);
	set_timeout(&pair.client, SO_SNDTIMEO, 0);

	block_in(&sender, wait_in_sendmsg, &pair);
	interrupt(sender.thread);
	CHECK_ERRNO(blocked_result(&sender), EINTR);

	block_in(&sender, wait_in_sendmsg, &pair);
	reply(&pair.server, &held, 10, 2);
	take(&pair.client, 10, 2);
	CHECK_EQ(blocked_result(&sender), 0);
	take(&pair.server, 9, 9);
}

TEST(bad_recvmsg_arguments_are_refused)
{
	struct pair pair = open_pair(AF_INET);
	struct endpoint no_pool = open_bare(AF_INET);
	struct message message = {}, held;
	struct msghdr header = { .msg_controllen = sizeof(message.args) };
	u64 id = request(&pair.client, pair.to, 100, 1);

	held = take(&pair.server, 100, 1);
	CHECK_ERRNO(recvmsg(pair.server.fd, &header, 0), EINVAL);
	header.msg_control = BAD_POINTER;
	CHECK_ERRNO(recvmsg(pair.server.fd, &header, 0), EFAULT);
	header.msg_control = &message.args;
	header.msg_controllen--;
	CHECK_ERRNO(recvmsg(pair.server.fd, &header, 0), EINVAL);
	CHECK_ERRNO(receive(&no_pool, &message, 0, MSG_DONTWAIT), EINVAL);

	message = held;
	message.args.reserved = 1;
	CHECK_ERRNO(recv_args(&pair.server, &message, 0), EINVAL);
	CHECK_EQ(message.args.id, held.args.id);
	CHECK_EQ(message.args.num_bpages, 1);
	message.args.reserved = 0;
	message.args.num_bpages = HOMA_MAX_BPAGES + 1;
	CHECK_ERRNO(recv_args(&pair.server, &message, 0), EINVAL);
	CHECK_EQ(message.args.num_bpages, HOMA_MAX_BPAGES + 1);
	OK(give_back(&pair.server, &held));

	CHECK_ERRNO(receive(&pair.client, &message, id + 1000, 0), EINVAL);
	CHECK_EQ(message.args.id, id + 1000);
	CHECK_ERRNO(receive(&pair.client, &message, id, 0), EINVAL);
	CHECK_EQ(message.args.id, 0);
	CHECK_ERRNO(receive(&pair.server, &message, id + 1, 0), EINVAL);
}

TEST(recvmsg_needs_no_name_and_clears_controllen)
{
	struct pair pair = open_pair(AF_INET);
	struct homa_recvmsg_args args = {};
	struct msghdr header = { .msg_control = &args, .msg_controllen = sizeof(args) };

	request(&pair.client, pair.to, 100, 1);
	CHECK_EQ(recvmsg(pair.server.fd, &header, 0), 100);
	CHECK_EQ(header.msg_controllen, 0);
}

TEST(waiting_ends_by_flag_timeout_or_signal)
{
	struct pair pair = open_pair(AF_INET);
	struct wait wait = { &pair.client, request_private(&pair.client, pair.to, 100, 1) };
	struct message message, held = take(&pair.server, 100, 1);
	struct blocked reader;
	long start;

	CHECK_ERRNO(receive(&pair.client, &message, wait.id, MSG_DONTWAIT), EAGAIN);
	CHECK_EQ(message.args.id, 0);
	OK(fcntl(pair.client.fd, F_SETFL, O_NONBLOCK));
	CHECK_ERRNO(receive(&pair.client, &message, 0, 0), EAGAIN);
	OK(fcntl(pair.client.fd, F_SETFL, 0));

	set_timeout(&pair.client, SO_RCVTIMEO, 100);
	start = now_ms();
	CHECK_ERRNO(receive(&pair.client, &message, 0, 0), EAGAIN);
	CHECK_ERRNO(receive(&pair.client, &message, wait.id, 0), EAGAIN);
	CHECK(now_ms() - start >= 150);
	set_timeout(&pair.client, SO_RCVTIMEO, 0);

	/* Never restarted, though the handler has SA_RESTART. */
	block_in(&reader, wait_in_recvmsg, &wait);
	interrupt(reader.thread);
	CHECK_ERRNO(blocked_result(&reader), EINTR);
	CHECK_EQ(wait.message.args.id, 0);

	reply(&pair.server, &held, 50, 2);
	CHECK_EQ(receive(&pair.client, &message, wait.id, 0), 50);
}

TEST(private_rpcs_are_collected_only_by_id)
{
	struct pair pair = open_pair(AF_INET);
	struct wait wait = { &pair.client, request_private(&pair.client, pair.to, 100, 1) };
	struct message message, held = take(&pair.server, 100, 1);
	struct blocked waiter;
	u64 id;

	block_in(&waiter, wait_in_recvmsg, &wait);
	CHECK_ERRNO(receive(&pair.client, &message, wait.id, 0), EINVAL);
	CHECK_EQ(message.args.id, 0);
	reply(&pair.server, &held, 50, 2);
	CHECK_EQ(blocked_result(&waiter), 50);
	CHECK_EQ(wait.message.args.id, wait.id);

	id = request_private(&pair.client, pair.to, 100, 3);
	held = take(&pair.server, 100, 3);
	reply(&pair.server, &held, 60, 4);
	WAIT_FOR(rpc_info(&pair.client, id).rx_length == 60);
	CHECK_EQ(poll_now(&pair.client) & POLLIN, 0);
	CHECK_ERRNO(receive(&pair.client, &message, 0, MSG_DONTWAIT), EAGAIN);
	CHECK_EQ(receive(&pair.client, &message, id, 0), 60);
	CHECK_ERRNO(receive(&pair.client, &message, id, 0), EINVAL);
}

static long wait_in_ioctl(const struct endpoint *end, struct message *message, u64 id, long ns)
{
	struct homa_wait_args args = { message->args, ns };

	args.recv.id = id;
	message->length = ioctl(end->fd, HOMAIOCWAIT, &args);
	message->args = args.recv;
	return message->length;
}

static long wait_without_limit(void *arg)
{
	struct wait *wait = arg;

	return wait_in_ioctl(wait->end, &wait->message, wait->id, -1);
}

TEST(the_wait_ioctl_has_its_own_deadline)
{
	struct pair pair = open_pair(AF_INET);
	struct wait wait = { &pair.client, request_private(&pair.client, pair.to, 100, 1) };
	struct message message = {}, held = take(&pair.server, 100, 1);
	struct blocked waiter;
	long start = now_ms();

	CHECK_ERRNO(wait_in_ioctl(&pair.client, &message, wait.id, 100000000), EAGAIN);
	CHECK_IN(now_ms() - start, 50, PATIENCE_MS - 1);
	CHECK_ERRNO(wait_in_ioctl(&pair.client, &message, wait.id, 0), EAGAIN);
	CHECK_ERRNO(wait_in_ioctl(&pair.client, &message, wait.id + 2, 0), EINVAL);
	CHECK_ERRNO(ioctl(pair.client.fd, HOMAIOCWAIT, BAD_POINTER), EFAULT);

	set_timeout(&pair.client, SO_RCVTIMEO, 1);
	block_in(&waiter, wait_without_limit, &wait);
	sleep_ms(50);
	reply(&pair.server, &held, 70000, 2);
	CHECK_EQ(blocked_result(&waiter), 70000);
	CHECK_EQ(wait.message.args.id, wait.id);
	CHECK_EQ(wait.message.args.completion_cookie, 1);
	check_bytes(&pair.client, &wait.message, 0, pattern(2));
}

TEST(poll_and_epoll_report_messages_and_failures)
{
	struct pair pair = open_pair(AF_INET);
	struct epoll_event event = { EPOLLIN | EPOLLET };
	int epoll = OK(epoll_create1(0));
	struct blocked poller;
	struct message message;

	OK(epoll_ctl(epoll, EPOLL_CTL_ADD, pair.server.fd, &event));
	for (int tag = 1; tag <= 2; tag++) {
		CHECK_EQ(epoll_wait(epoll, &event, 1, 0), 0);
		block_in(&poller, wait_in_poll, &pair.server);
		request(&pair.client, pair.to, 100, tag);
		CHECK_EQ(blocked_result(&poller), POLLIN);
		CHECK_EQ(epoll_wait(epoll, &event, 1, PATIENCE_MS), 1);
		CHECK_EQ(poll_now(&pair.server), POLLIN | POLLRDNORM | POLLOUT | POLLWRNORM);
		take(&pair.server, 100, tag);
		CHECK_EQ(poll_now(&pair.server), POLLOUT | POLLWRNORM);
	}

	block_in(&poller, wait_in_poll, &pair.client);
	request(&pair.client, address_of(AF_INET, LOOPBACK, 5000), 100, 3);
	CHECK_EQ(blocked_result(&poller), POLLIN);
	CHECK_ERRNO(receive(&pair.client, &message, 0, MSG_DONTWAIT), ENOTCONN);
}

TEST(every_blocked_reader_gets_one_message)
{
	struct pair pair = open_pair(AF_INET);
	struct blocked readers[4];
	struct wait waits[4];
	int lengths = 0;

	set_timeout(&pair.server, SO_RCVTIMEO, 0);
	for (int i = 0; i < 4; i++) {
		waits[i] = (struct wait){ &pair.server };
		block_in(&readers[i], wait_in_recvmsg, &waits[i]);
	}
	for (int i = 0; i < 4; i++)
		request(&pair.client, pair.to, 20000 << i, 1);
	for (int i = 0; i < 4; i++) {
		lengths += OK(blocked_result(&readers[i]));
		check_bytes(&pair.server, &waits[i].message, 0, pattern(1));
	}
	CHECK_EQ(lengths, 20000 * 15);
}

TEST(abort_reports_the_error_given_or_nothing)
{
	struct pair pair = open_pair(AF_INET);
	u64 first = request(&pair.client, pair.to, 100, 1);
	u64 second = request(&pair.client, pair.to, 100, 2);
	struct homa_abort_args padded = { first, ._pad2[1] = 1 };
	struct wait wait = { &pair.client, request_private(&pair.client, pair.to, 100, 3) };
	struct message message;
	struct blocked waiter;

	CHECK_ERRNO(ioctl(pair.client.fd, HOMAIOCABORT, &padded), EINVAL);
	CHECK_ERRNO(ioctl(pair.client.fd, HOMAIOCABORT, BAD_POINTER), EFAULT);
	CHECK_ERRNO(abort_rpc(&pair.client, first + 1000, 0), EINVAL);
	WAIT_FOR(rpc_info(&pair.server, first + 1).id);
	CHECK_ERRNO(abort_rpc(&pair.server, first + 1, 0), EINVAL);

	OK(abort_rpc(&pair.client, first, 0));
	OK(abort_rpc(&pair.client, second, ECANCELED));
	CHECK_ERRNO(receive(&pair.client, &message, 0, 0), ECANCELED);
	CHECK_EQ(message.args.id, second);
	CHECK_EQ(message.args.completion_cookie, 2);
	CHECK_ERRNO(receive(&pair.client, &message, 0, MSG_DONTWAIT), EAGAIN);

	block_in(&waiter, wait_in_recvmsg, &wait);
	OK(abort_rpc(&pair.client, wait.id, 0));
	CHECK_ERRNO(blocked_result(&waiter), EINVAL);
	CHECK_EQ(wait.message.args.id, wait.id);

	request(&pair.client, pair.to, 100, 4);
	request(&pair.client, pair.to, 200000, 5);
	OK(abort_rpc(&pair.client, 0, EIO));
	CHECK_ERRNO(receive(&pair.client, &message, 0, 0), EIO);
	CHECK_ERRNO(receive(&pair.client, &message, 0, 0), EIO);
	CHECK_EQ(socket_info(&pair.client).num_rpcs, 0);
}

TEST_FAMILIES(info_describes_rpcs)
{
	struct pair pair = open_pair(variant);
	u64 id = request_private(&pair.client, pair.to, 3000, 6);
	struct message held = take(&pair.server, 3000, 6);
	struct homa_rpc_info rpcs[2], rpc = rpc_info(&pair.client, id);
	struct homa_info info = { (uintptr_t)rpcs, sizeof(rpcs) - 1 };

	CHECK(same_address((union address *)&rpc.peer, &pair.to));
	CHECK_EQ(rpc.completion_cookie, 6);
	CHECK_EQ(rpc.tx_length, 3000);
	CHECK_EQ(rpc.tx_sent, 3000);
	CHECK_EQ(rpc.tx_granted, 3000);
	CHECK_EQ(rpc.rx_length, -1);
	CHECK_EQ(rpc.flags, HOMA_RPC_PRIVATE);
	rpc = rpc_info(&pair.server, held.args.id);
	CHECK_EQ(rpc.tx_length, -1);
	CHECK_EQ(rpc.rx_length, 3000);
	CHECK_EQ(rpc.rx_remaining, 0);

	request(&pair.client, pair.to, 100, 7);
	memset(rpcs, 0xaa, sizeof(rpcs));
	OK(ioctl(pair.client.fd, HOMAIOCINFO, &info));
	CHECK_EQ(info.num_rpcs, 2);
	CHECK_EQ(rpcs[1].id, 0xaaaaaaaaaaaaaaaa);
	/* Padding must not carry kernel memory. */
	CHECK_EQ(rpcs[0]._pad, 0);
	for (size_t i = sizeof(union address); i < sizeof(rpc.peer); i++)
		CHECK_EQ(((u8 *)&rpcs[0].peer)[i], 0);

	info.rpc_info = (uintptr_t)BAD_POINTER;
	CHECK_ERRNO(ioctl(pair.client.fd, HOMAIOCINFO, &info), EFAULT);
	CHECK_ERRNO(ioctl(pair.client.fd, HOMAIOCINFO, BAD_POINTER), EFAULT);
}
