// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sockets, ports, options, addresses and shutdown. */
#include <arpa/inet.h>
#include <stddef.h>

#include "abi.h"

/* Existing binaries have these numbers built in. */
_Static_assert(HOMAIOCINFO == 0xC0886890 && HOMAIOCABORT == 0xC0206891 &&
	       HOMAIOCFREEZE == 0x6892, "ioctl numbers");
_Static_assert(sizeof(struct homa_sendmsg_args) == 24 && sizeof(struct homa_recvmsg_args) == 88 &&
	       sizeof(struct homa_rcvbuf_args) == 16 && sizeof(struct homa_rpc_info) == 184,
	       "sizes");
_Static_assert(offsetof(struct homa_recvmsg_args, bpage_offsets) == 24 &&
	       offsetof(struct homa_info, error_msg) == 32 &&
	       offsetof(struct homa_rpc_info, completion_cookie) == 136 &&
	       offsetof(struct homa_rpc_info, flags) == 180, "offsets");

TEST(sockets_get_distinct_ports_at_once)
{
	struct endpoint a, b;

	host_bare(1);
	a = open_bare(AF_INET);
	b = open_bare(AF_INET6);
	CHECK_IN(local_port(&a), HOMA_MIN_DEFAULT_PORT, 65535);
	CHECK_IN(local_port(&b), HOMA_MIN_DEFAULT_PORT, 65535);
	CHECK(local_port(&a) != local_port(&b));
	CHECK_EQ(socket_info(&b).port, local_port(&b));
	CHECK_ERRNO(socket(AF_INET, SOCK_STREAM, IPPROTO_HOMA), EPROTONOSUPPORT);
}

TEST_FAMILIES(bind_replaces_the_port)
{
	int other_family = variant == AF_INET ? AF_INET6 : AF_INET, port;
	union address wrong = address_of(other_family, LOOPBACK, 5000);
	union address right = address_of(variant, LOOPBACK, 5000);
	struct endpoint end, other;

	host_bare(1);
	end = open_bare(variant);
	other = open_bare(variant);
	port = local_port(&end);
	OK(bind_to(&end, LOOPBACK, 0));
	CHECK_ERRNO(bind(end.fd, &wrong.any, sizeof(wrong)), EAFNOSUPPORT);
	CHECK_ERRNO(bind(end.fd, &right.any, 8), EINVAL);
	CHECK_ERRNO(bind_to(&end, LOOPBACK, HOMA_MIN_DEFAULT_PORT), EINVAL);
	CHECK_ERRNO(bind_to(&end, 77, 5000), EADDRNOTAVAIL);
	CHECK_EQ(local_port(&end), port);

	OK(bind_to(&end, LOOPBACK, 5000));
	CHECK_EQ(local_port(&end), 5000);
	set_int(&other, SOL_SOCKET, SO_REUSEADDR, 1);
	CHECK_ERRNO(bind_to(&other, LOOPBACK, 5000), EADDRINUSE);
	OK(bind_to(&end, LOOPBACK, 32767));
	OK(bind_to(&other, LOOPBACK, 5000));

	host_bare(2);
	open_server(variant, 5000);
}

static int is_server(const struct endpoint *end)
{
	socklen_t length = sizeof(long);
	int value[2] = { -1, -1 };

	OK(getsockopt(end->fd, IPPROTO_HOMA, SO_HOMA_SERVER, value, &length));
	CHECK_EQ(length, sizeof(int));
	return value[0];
}

TEST_FAMILIES(only_servers_take_requests)
{
	struct pair pair = open_pair(variant);
	struct endpoint other = open_client(variant);
	union address to = address_of(variant, LOOPBACK, local_port(&other));
	struct message message;
	u64 id;

	CHECK_EQ(is_server(&pair.server), 1);
	CHECK_EQ(is_server(&other), 0);
	id = request(&pair.client, to, 100, 7);
	CHECK_ERRNO(receive(&pair.client, &message, 0, 0), ENOTCONN);
	CHECK_EQ(message.args.id, id);
	CHECK_EQ(message.args.completion_cookie, 7);
	CHECK_EQ(message.args.num_bpages, 0);
	CHECK_EQ(socket_info(&pair.client).num_rpcs, 0);

	set_int(&other, IPPROTO_HOMA, SO_HOMA_SERVER, 1);
	CHECK_EQ(is_server(&other), 1);
	request(&pair.client, to, 100, 8);
	take(&other, 100, 8);

	set_int(&pair.server, IPPROTO_HOMA, SO_HOMA_SERVER, 0);
	request(&pair.client, pair.to, 100, 9);
	CHECK_ERRNO(receive(&pair.client, &message, 0, 0), ENOTCONN);
}

TEST_FAMILIES(bad_options_are_refused)
{
	struct endpoint end = open_bare(variant);
	socklen_t length = 2;
	int value[4] = { 1 };

	CHECK_ERRNO(setsockopt(end.fd, IPPROTO_HOMA, SO_HOMA_SERVER, value, 2), EINVAL);
	CHECK_ERRNO(setsockopt(end.fd, IPPROTO_HOMA, SO_HOMA_SERVER, value, 8), EINVAL);
	CHECK_ERRNO(setsockopt(end.fd, IPPROTO_HOMA, SO_HOMA_SERVER, BAD_POINTER, 4), EFAULT);
	CHECK_ERRNO(setsockopt(end.fd, IPPROTO_HOMA, 99, value, 4), ENOPROTOOPT);
	CHECK_ERRNO(setsockopt(end.fd, IPPROTO_IP, IP_TOS, value, 4), ENOPROTOOPT);
	CHECK_ERRNO(setsockopt(end.fd, IPPROTO_IPV6, IPV6_V6ONLY, value, 4), ENOPROTOOPT);
	CHECK_ERRNO(getsockopt(end.fd, IPPROTO_HOMA, SO_HOMA_SERVER, value, &length), EINVAL);
	length = 8;
	CHECK_ERRNO(getsockopt(end.fd, IPPROTO_HOMA, SO_HOMA_RCVBUF, value, &length), EINVAL);
	CHECK_ERRNO(getsockopt(end.fd, IPPROTO_HOMA, SO_HOMA_SERVER, BAD_POINTER, &length), EFAULT);
	CHECK_ERRNO(getsockopt(end.fd, IPPROTO_HOMA, SO_HOMA_TENANT, value, &length), EINVAL);
	CHECK_ERRNO(setsockopt(end.fd, IPPROTO_HOMA, SO_HOMA_TENANT, "a", 2), ENOPROTOOPT);
	CHECK_ERRNO(getsockopt(end.fd, IPPROTO_HOMA, 99, value, &length), ENOPROTOOPT);
	CHECK_ERRNO(getsockopt(end.fd, IPPROTO_IP, IP_TOS, value, &length), ENOPROTOOPT);
	CHECK_EQ(is_server(&end), 0);
}

TEST_FAMILIES(other_socket_calls_are_refused)
{
	struct pair pair = open_pair(variant);
	int fd = pair.client.fd, port = local_port(&pair.client);
	char byte = 0;

	OK(connect(fd, &pair.to.any, sizeof(pair.to)));
	CHECK_ERRNO(listen(fd, 1), EOPNOTSUPP);
	CHECK_ERRNO(accept(fd, NULL, NULL), EOPNOTSUPP);
	CHECK_ERRNO(read(fd, &byte, 1), EINVAL);
	CHECK_ERRNO(write(fd, &byte, 1), EINVAL);
	CHECK_ERRNO(send(fd, &byte, 1, 0), EINVAL);
	CHECK_ERRNO(recvfrom(fd, &byte, 1, 0, NULL, NULL), EINVAL);
	CHECK(sendto(fd, &byte, 1, 0, &pair.to.any, sizeof(pair.to)) < 0);
	CHECK(errno == EINVAL || errno == EFAULT);
	CHECK_ERRNO(ioctl(fd, _IO('h', 0xff)), EINVAL);
	OK(ioctl(fd, HOMAIOCFREEZE));

	/* Disconnecting may be refused, but must not cost the socket its port. */
	connect(fd, &(struct sockaddr){ AF_UNSPEC }, sizeof(struct sockaddr));
	CHECK_EQ(local_port(&pair.client), port);
	start_echo(&pair.server);
	echo(&pair.client, pair.to, 100);
}

static union address mapped(const char *text, int port)
{
	union address address = address_of(AF_INET6, LOOPBACK, port);

	CHECK_EQ(inet_pton(AF_INET6, text, &address.in6.sin6_addr), 1);
	return address;
}

TEST(ipv6_sockets_serve_ipv4)
{
	struct pair pair = open_pair(AF_INET6);
	struct endpoint client4 = open_client(AF_INET), server4 = open_server(AF_INET, 5000);
	union address expected = mapped("::ffff:127.0.0.1", local_port(&client4));
	struct message message;

	request(&client4, address_of(AF_INET, LOOPBACK, SERVER_PORT), 3000, 1);
	message = take(&pair.server, 3000, 1);
	CHECK(same_address(&message.from, &expected));
	reply(&pair.server, &message, 200, 2);
	take(&client4, 200, 2);

	start_echo(&server4);
	echo(&pair.client, mapped("::ffff:127.0.0.1", 5000), 3000);
	request(&pair.client, address_of(AF_INET6, LOOPBACK, 5000), 100, 3);
	CHECK_ERRNO(receive(&pair.client, &message, 0, 0), ENOTCONN);
}

TEST_FAMILIES(replies_come_from_the_address_called)
{
	union address called = address_of(variant, 1, SERVER_PORT);
	union address caller = address_of(variant, LOOPBACK, 5000);
	struct endpoint client, server;
	struct message message;

	host_create(1);
	client = open_client(variant);
	server = open_server(variant, SERVER_PORT);
	OK(bind_to(&client, LOOPBACK, 5000));
	request(&client, called, 100, 1);
	message = take(&server, 100, 1);
	CHECK(same_address(&message.from, &caller));
	reply(&server, &message, 100, 2);
	message = take(&client, 100, 2);
	CHECK(same_address(&message.from, &called));
}

TEST_FAMILIES(a_bound_address_excludes_others)
{
	union address bound = address_of(variant, 1, SERVER_PORT), name = {};
	socklen_t length = sizeof(name);
	struct endpoint client, server;
	struct message message;

	host_create(1);
	client = open_client(variant);
	server = open_client(variant);
	OK(bind_to(&server, 1, SERVER_PORT));
	OK(getsockname(server.fd, &name.any, &length));
	CHECK(same_address(&name, &bound));
	start_echo(&server);
	echo(&client, bound, 100);
	request(&client, address_of(variant, LOOPBACK, SERVER_PORT), 100, 1);
	CHECK_ERRNO(receive(&client, &message, 0, 0), ENOTCONN);
}

TEST(send_memory_starts_at_wmem_max)
{
	socklen_t length = sizeof(int);
	int size;

	host_bare(1);
	OK(getsockopt(open_bare(AF_INET).fd, SOL_SOCKET, SO_SNDBUF, &size, &length));
	CHECK_EQ(size, 100000000);
	set_sysctl("wmem_max", 5000000);
	OK(getsockopt(open_bare(AF_INET6).fd, SOL_SOCKET, SO_SNDBUF, &size, &length));
	CHECK_EQ(size, 5000000);
}

TEST(shutdown_wakes_every_waiter)
{
	struct pair pair = open_pair(AF_INET);
	struct wait any = { &pair.client }, private = { &pair.client };
	struct blocked reader, waiter, poller, sender;

	set_timeout(&pair.client, SO_RCVTIMEO, 0);
	private.id = request_private(&pair.client, pair.to, 100, 5);
	take(&pair.server, 100, 5);
	fill_send_memory(&pair);
	block_in(&reader, wait_in_recvmsg, &any);
	block_in(&waiter, wait_in_recvmsg, &private);
	block_in(&poller, wait_in_poll, &pair.client);
	block_in(&sender, wait_in_sendmsg, &pair);
	OK(shutdown(pair.client.fd, SHUT_WR));
	CHECK_ERRNO(blocked_result(&reader), ESHUTDOWN);
	CHECK_ERRNO(blocked_result(&sender), ESHUTDOWN);
	CHECK_EQ(blocked_result(&poller), POLLIN);
	CHECK_ERRNO(blocked_result(&waiter), EINVAL);
	CHECK_EQ(private.message.args.id, private.id);
	CHECK_EQ(private.message.args.completion_cookie, 5);
}

TEST(shutdown_frees_the_port_and_refuses_calls)
{
	struct pair pair = open_pair(AF_INET);
	struct homa_sendmsg_args args = {};
	struct message held, message;

	request(&pair.client, pair.to, 100, 1);
	held = take(&pair.server, 100, 1);
	OK(shutdown(pair.server.fd, SHUT_RD));
	OK(shutdown(pair.server.fd, SHUT_RDWR));
	CHECK_EQ(poll_now(&pair.server) & (POLLIN | POLLERR | POLLHUP), POLLIN);
	CHECK_ERRNO(receive(&pair.server, &message, 0, 0), ESHUTDOWN);
	CHECK_ERRNO(send_args(&pair.server, &pair.to, "x", 1, &args, 0), ESHUTDOWN);
	CHECK_ERRNO(bind_to(&pair.server, LOOPBACK, 5000), ESHUTDOWN);
	CHECK_ERRNO(ioctl(pair.server.fd, HOMAIOCINFO, &(struct homa_info){}), ESHUTDOWN);
	reply(&pair.server, &held, 100, 2);
	take(&pair.client, 100, 2);
	request(&pair.client, pair.to, 100, 3);
	CHECK_ERRNO(receive(&pair.client, &message, 0, 0), ENOTCONN);
	open_server(AF_INET, SERVER_PORT);
	WAIT_FOR(!live_rpcs());
}
