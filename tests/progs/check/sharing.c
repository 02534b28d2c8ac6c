// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Several sockets on one port, draining, and siblings. */
#include "network.h"
#include "script.h"

#define SUITE "sharing"

#define WORKERS		3
#define REQUESTS	120

static struct endpoint client;
static union address to;

static void start(int family)
{
	host_bare(1);
	client = open_client(family);
	to = address_of(family, LOOPBACK, SERVER_PORT);
}

static int bind_any(const struct endpoint *end)
{
	union address any = { .in6 = { end->family, htons(SERVER_PORT) } };

	return bind(end->fd, &any.any, sizeof(any));
}

static struct endpoint reusing(int family)
{
	struct endpoint end = open_client(family);

	set_int(&end, SOL_SOCKET, SO_REUSEPORT, 1);
	return end;
}

static struct endpoint open_worker(int family)
{
	struct endpoint end = reusing(family);

	OK(bind_any(&end));
	return end;
}

static long read_any(void *end)
{
	return receive(end, &(struct message){}, 0, 0);
}

TEST_FAMILIES(both_sockets_must_ask_and_have_one_owner)
{
	struct endpoint first, plain, stranger;

	start(variant);
	first = open_worker(variant);
	plain = open_client(variant);
	CHECK_ERRNO(bind_any(&plain), EADDRINUSE);
	CHECK_ERRNO(bind_to(&plain, LOOPBACK, SERVER_PORT), EADDRINUSE);
	stranger = reusing(variant);
	OK(fchown(stranger.fd, NOBODY, NOBODY));
	CHECK_ERRNO(bind_any(&stranger), EADDRINUSE);
	CHECK_ERRNO(bind_to(&stranger, LOOPBACK, SERVER_PORT), EADDRINUSE);

	close_endpoint(&first);
	OK(bind_any(&plain));
	first = reusing(variant);
	CHECK_ERRNO(bind_any(&first), EADDRINUSE);
}

TEST(each_address_of_a_port_has_its_own_server)
{
	struct endpoint local, outer, local6, late;

	host_create(1);
	client = open_client(AF_INET);
	local = open_client(AF_INET);
	outer = open_client(AF_INET);
	local6 = open_client(AF_INET6);
	late = open_client(AF_INET);
	OK(bind_to(&local, LOOPBACK, SERVER_PORT));
	OK(bind_to(&outer, 1, SERVER_PORT));
	OK(bind_to(&local6, LOOPBACK, SERVER_PORT));
	CHECK_ERRNO(bind_any(&late), EADDRINUSE);
	/* Port 0 changes only the address, which is no way around the rules. */
	CHECK_ERRNO(bind_to(&outer, LOOPBACK, 0), EADDRINUSE);

	request(&client, address_of(AF_INET, 1, SERVER_PORT), 100, 1);
	request(&client, address_of(AF_INET, LOOPBACK, SERVER_PORT), 100, 2);
	take(&outer, 100, 1);
	take(&local, 100, 2);
	close_endpoint(&local);
	close_endpoint(&outer);
	OK(bind_any(&late));
}

TEST(the_closest_match_takes_the_request)
{
	struct endpoint any, exact;

	start(AF_INET);
	any = open_worker(AF_INET);
	exact = reusing(AF_INET);
	OK(bind_to(&exact, LOOPBACK, SERVER_PORT));
	for (int i = 0; i < 20; i++) {
		request(&client, to, 100, 1);
		take(&exact, 100, 1);
	}
	OK(ioctl(exact.fd, HOMAIOCDRAIN));
	request(&client, to, 100, 2);
	take(&any, 100, 2);
}

TEST(requests_spread_and_each_reaches_one_worker_whatever_is_repeated)
{
	struct endpoint workers[WORKERS];
	int taken[WORKERS] = {};
	struct message message;

	network_start(false);
	client = open_client(AF_INET);
	host_enter(&hosts[SERVER]);
	for (int w = 0; w < WORKERS; w++)
		workers[w] = open_worker(AF_INET);
	network_set((struct faults){ .loss = 5, .duplication = 20, .reordering = 20 });
	for (int i = 0, w = 0; i < REQUESTS; i++) {
		request(&client, address_of(AF_INET, SERVER, SERVER_PORT), 5000, i);
		while (receive(&workers[w], &message, 0, MSG_DONTWAIT) < 0) {
			w = (w + 1) % WORKERS;
			sleep_ms(1);
		}
		check_bytes(&workers[w], &message, 0, pattern(i));
		taken[w]++;
		reply(&workers[w], &message, 10, i);
		take(&client, 10, i);
	}

	/* Most ids now hash to another socket than the one that ran them. */
	close_endpoint(&workers[0]);
	workers[0] = open_worker(AF_INET);
	network_set((struct faults){});
	network_replay();
	network_settle();
	for (int w = 0; w < WORKERS; w++) {
		CHECK_IN(taken[w], REQUESTS / WORKERS / 4, REQUESTS);
		CHECK_ERRNO(receive(&workers[w], &message, 0, MSG_DONTWAIT), EAGAIN);
	}
}

TEST(a_draining_socket_finishes_what_it_has_and_takes_nothing_new)
{
	struct call half = script_call(2, 3 * MSS), fresh = script_call(2, 100);
	struct endpoint old, successor;
	struct blocked reader;
	struct message held;

	script_start(AF_INET);
	old = open_server(AF_INET, SERVER_PORT);
	send_range(&half, 0, MSS);
	OK(ioctl(old.fd, HOMAIOCDRAIN));
	/* Neither has SO_REUSEPORT. */
	successor = open_server(AF_INET, SERVER_PORT);
	send_range(&fresh, 0, 100);
	take(&successor, 100, 100);

	CHECK_ERRNO(receive(&old, &held, 0, MSG_DONTWAIT), EAGAIN);
	send_range(&half, MSS, half.length);
	held = take(&old, half.length, half.length);
	CHECK(!(poll_now(&old) & POLLIN));
	block_in(&reader, read_any, &old);
	reply(&old, &held, 10, 1);
	CHECK_ERRNO(blocked_result(&reader), ESHUTDOWN);
	CHECK(poll_now(&old) & POLLIN);
	expect(&half, DATA);
	/* The name is no longer its to give. */
	CHECK_ERRNO(ioctl(old.fd, HOMAIOCSIBLING), ESHUTDOWN);
	CHECK_ERRNO(bind_to(&old, 1, SERVER_PORT + 1), ESHUTDOWN);
}

/* Such a client would fail all its calls to the port. */
TEST(draining_sends_no_icmp_to_an_older_client_that_it_still_serves)
{
	struct call running = script_call(2, 100), fresh = script_call(2, 100);
	struct endpoint old;

	script_start(AF_INET);
	old = open_server(AF_INET, SERVER_PORT);
	send_range(&running, 0, 100);
	OK(ioctl(old.fd, HOMAIOCDRAIN));
	send_range(&fresh, 0, 100);
	shell("nstat -asz IcmpOutDestUnreachs | grep -q 'Unreachs  *0 '");
	close_endpoint(&old);
	send_range(&fresh, 0, 100);
	shell("nstat -asz IcmpOutDestUnreachs | grep -q 'Unreachs  *1 '");
}

TEST(a_worker_that_is_stuck_gets_no_more_once_it_is_full)
{
	struct endpoint stuck, working;
	struct message held;

	start(AF_INET);
	stuck = open_worker(AF_INET);
	for (int i = 0; i <= POOL_BYTES / MEGABYTE; i++)
		request(&client, to, MEGABYTE, 1);
	WAIT_FOR(socket_info(&stuck).num_rpcs > POOL_BYTES / MEGABYTE &&
		 metric("buffer_alloc_failures"));
	working = open_worker(AF_INET);
	for (int served = 0; served < 30; served++) {
		request(&client, to, 100, served);
		held = take(&working, 100, served);
		OK(give_back(&working, &held));
	}
}

TEST(draining_waits_for_the_sockets_own_calls)
{
	struct endpoint server;
	struct blocked reader;
	struct message held;

	start(AF_INET);
	server = open_server(AF_INET, SERVER_PORT);
	request(&client, to, 100, 1);
	held = take(&server, 100, 1);
	OK(ioctl(client.fd, HOMAIOCDRAIN));
	block_in(&reader, read_any, &client);
	reply(&server, &held, 10, 2);
	CHECK_EQ(blocked_result(&reader), 10);
	CHECK_ERRNO(read_any(&client), ESHUTDOWN);

	block_in(&reader, read_any, &server);
	OK(ioctl(server.fd, HOMAIOCDRAIN));
	CHECK_ERRNO(blocked_result(&reader), ESHUTDOWN);
	client = open_client(AF_INET);
	request(&client, to, 100, 3);
	CHECK_ERRNO(read_any(&client), ENOTCONN);
}

TEST_FAMILIES(a_socket_without_a_pool_holds_requests_for_its_siblings)
{
	struct endpoint holder, sibling = { .family = variant };

	start(variant);
	set_sysctl("timeout_ticks", 1000);
	holder = open_bare(variant);
	CHECK_ERRNO(ioctl(holder.fd, HOMAIOCSIBLING), EINVAL);
	OK(bind_any(&holder));
	/* The sibling joins the holder's namespace, and not the caller's. */
	host_bare(2);
	for (int round = 0; round < 2; round++) {
		struct message held;

		CHECK(!(poll_now(&holder) & POLLIN));
		request(&client, to, 5000, round);
		WAIT_FOR(poll_now(&holder) & POLLIN);
		sleep_ms(2500);

		sibling.fd = OK(ioctl(holder.fd, HOMAIOCSIBLING));
		CHECK_EQ(fcntl(sibling.fd, F_GETFD), FD_CLOEXEC);
		CHECK_EQ(local_port(&sibling), SERVER_PORT);
		add_pool(&sibling, POOL_BYTES);
		held = take(&sibling, 5000, round);
		reply(&sibling, &held, 10, round);
		take(&client, 10, round);
		close_endpoint(&sibling);
	}
}
