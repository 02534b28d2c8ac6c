// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Responses outlive their socket and its process, for a limited time and memory. */
#include <sys/resource.h>

#include "network.h"
#include "script.h"

#define SUITE "closing"

#define PATIENT_MS	8000
#define LINGER_MS	60000

enum ending { SHUTDOWN, CLOSE, EXIT, KILL, NUM_ENDINGS };

static const int lengths[] = { 100, 10000, 100000, 1000000 };
static struct endpoint client, server;
static union address to;

static void start(bool udp)
{
	network_start(udp);
	client = open_client(AF_INET);
	host_enter(&hosts[SERVER]);
	to = address_of(AF_INET, SERVER, SERVER_PORT);
}

static void set_linger(int seconds)
{
	struct linger linger = { 1, seconds };

	OK(setsockopt(server.fd, SOL_SOCKET, SO_LINGER, &linger, sizeof(linger)));
}

/* Leaves a reply on its way, which the client cannot get for now. */
static void reply_into_outage(int length)
{
	struct message held;

	server = open_server(AF_INET, SERVER_PORT);
	request(&client, to, 100, 1);
	held = take(&server, 100, 1);
	network_set((struct faults){ .mute = SERVER });
	reply(&server, &held, length, 2);
}

static void serve_and_end(enum ending ending, int length)
{
	struct message held;

	server = open_server(AF_INET, SERVER_PORT);
	request(&client, to, 100, 1);
	held = take(&server, 100, 1);
	reply(&server, &held, length, 2);
	if (ending == SHUTDOWN)
		OK(shutdown(server.fd, SHUT_RDWR));
	if (ending == CLOSE)
		close_endpoint(&server);
	if (ending == KILL)
		raise(SIGKILL);
}

/* Each new server binds the port while the last one's response is under way. */
static void test_ending(void)
{
	enum ending ending = variant % NUM_ENDINGS;
	struct message message;

	start(variant >= NUM_ENDINGS);
	network_set((struct faults){ .loss = 5 });
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		pid_t child = ending >= EXIT ? OK(fork()) : 0;

		if (!child)
			serve_and_end(ending, lengths[i]);
		if (!child && ending == EXIT)
			_exit(0);
		if (child)
			OK(waitpid(child, NULL, 0));
	}
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		OK(receive(&client, &message, 0, 0));
		check_bytes(&client, &message, 0, pattern(2));
	}
	network_set((struct faults){});
	network_settle();
}

static __constructor void add_endings(void)
{
	static const char *const names[] = { "shutdown", "close", "exit", "sigkill" };

	for (int i = 0; i < 2 * NUM_ENDINGS; i++) {
		char name[64];

		snprintf(name, sizeof(name), "responses_arrive_through_loss_after_%s%s",
			 names[i % NUM_ENDINGS], i >= NUM_ENDINGS ? "_over_udp" : "");
		add_case(SUITE, name, test_ending, i, SHARED);
	}
}

TEST(a_request_that_was_read_may_be_answered_after_shutdown_or_a_new_bind)
{
	struct message held[2];

	start(false);
	server = open_server(AF_INET, SERVER_PORT);
	for (int i = 0; i < 2; i++) {
		request(&client, to, 100, 1);
		held[i] = take(&server, 100, 1);
	}
	OK(bind_to(&server, SERVER, 5000));
	sleep_ms(2 * PATIENT_MS);
	reply(&server, &held[0], 100000, 2);
	take(&client, 100000, 2);
	OK(shutdown(server.fd, SHUT_RDWR));
	sleep_ms(2 * PATIENT_MS);
	reply(&server, &held[1], 100000, 3);
	take(&client, 100000, 3);
}

static void *end_outage_later(void *unused)
{
	sleep_ms(3000);
	network_set((struct faults){});
	return NULL;
}

static long time_to_close(void)
{
	long began = now_ms();

	close_endpoint(&server);
	return now_ms() - began;
}

TEST(so_linger_waits_for_delivery)
{
	start(false);
	reply_into_outage(100000);
	set_linger(30);
	spawn(end_outage_later, NULL);
	CHECK_IN(time_to_close(), 3000, 5000);
	take(&client, 100000, 2);
}

TEST(delivery_goes_on_when_so_linger_runs_out)
{
	start(false);
	reply_into_outage(100000);
	set_linger(1);
	spawn(end_outage_later, NULL);
	CHECK_IN(time_to_close(), 1000, 2000);
	take(&client, 100000, 2);
}

TEST(so_linger_of_zero_discards)
{
	struct message message;

	start(false);
	reply_into_outage(100000);
	set_linger(0);
	CHECK_IN(time_to_close(), 0, 100);
	CHECK_EQ(live_rpcs(), 0);
	network_set((struct faults){});
	CHECK_ERRNO(receive(&client, &message, 0, 0), ECONNRESET);
}

static struct call reply_to_script(u8 version, int length)
{
	struct call call = script_call(2, 100);
	struct message held;

	call.version = version;
	send_range(&call, 0, 100);
	held = take(&server, 100, 100);
	reply(&server, &held, length, 2);
	return call;
}

TEST(a_client_that_never_takes_its_response_has_a_minute)
{
	struct packet packet;
	struct call call;
	long closed;

	script_start(AF_INET);
	set_sysctl("timeout_ticks", 0);
	server = open_server(AF_INET, SERVER_PORT);
	call = reply_to_script(1, 1000000);
	close_endpoint(&server);
	closed = now_ms();
	while (live_rpcs() && now_ms() < closed + 2 * LINGER_MS)
		if (next_packet(&packet, 100) && packet.h.type == RESEND)
			inject(control_packet(&call, BUSY));
	CHECK_IN(now_ms() - closed, LINGER_MS - 1000, LINGER_MS + 1000);
	CHECK_EQ(metric("unsent_responses"), 1);
}

static bool draws_icmp(const struct call *call)
{
	struct packet packet;
	struct frame frame;

	send_resend(call, 0, ALL_ONES, 7);
	while (frame_read(&script_host, &frame, 100))
		if (frame.bytes[0] >> 4 == 4 && !packet_parse(&packet, &frame))
			return true;
	return false;
}

/* Such a client would fail every RPC to the port, the answered one too. */
TEST(another_implementation_is_not_told_of_a_closed_port_too_soon)
{
	struct call answered, later = script_call(2, 100);

	script_start(AF_INET);
	server = open_server(AF_INET, SERVER_PORT);
	answered = reply_to_script(0, 100);
	close_endpoint(&server);
	CHECK(!draws_icmp(&later));
	send_resend(&answered, 0, ALL_ONES, 7);
	expect(&answered, DATA);
	inject(control_packet(&answered, ACK));
	CHECK(draws_icmp(&later));
}

static int try_reply(void)
{
	struct call call = script_call(2, 100);
	struct homa_sendmsg_args args = { .id = call.id + 1 };
	struct message held;

	call.host_port = local_port(&server);
	send_range(&call, 0, 100);
	held = take(&server, 100, 100);
	return send_args(&server, &held.from, pattern(1), MEGABYTE, &args, 0);
}

/* It is refused before it is accepted, so none is lost. */
TEST_ALONE(one_user_may_leave_a_quarter_of_the_hosts_memory_behind)
{
	long quarter = read_number("/proc/meminfo", "MemTotal:") * 1024 / 4, accepted = 0;

	script_start(AF_INET);
	server = open_server(AF_INET, SERVER_PORT);
	while (!try_reply()) {
		CHECK_IN(++accepted * MEGABYTE, 0, quarter);
		if (accepted % 20)
			continue;
		close_endpoint(&server);
		server = open_server(AF_INET, SERVER_PORT);
		drain();
	}
	CHECK_EQ(errno, ENOMEM);
	close_endpoint(&server);
	CHECK_IN(accepted * MEGABYTE, quarter - 4 * MEGABYTE, quarter);
	CHECK_EQ(live_rpcs(), accepted);

	OK(setuid(NOBODY));
	server = open_server(AF_INET, SERVER_PORT);
	OK(try_reply());
}

static void fill_share_of(uid_t user)
{
	OK(seteuid(user));
	server = open_server(AF_INET, SERVER_PORT + user);
	OK(seteuid(0));
	set_int(&server, SOL_SOCKET, SO_SNDBUFFORCE, 1 << 29);
	while (!try_reply())
		drain();
}

TEST_ALONE(other_users_cannot_make_a_closing_socket_lose_its_responses)
{
	struct endpoint first;
	long before;

	script_start(AF_INET);
	fill_share_of(1);
	first = server;
	fill_share_of(2);
	fill_share_of(3);
	before = live_rpcs();
	close_endpoint(&first);
	/* Only the request whose reply was refused has gone. */
	CHECK_EQ(live_rpcs(), before - 1);
}

/* The time is that of the instruction clock, so it counts work and sleep alone. */
TEST_ALONE(a_process_with_ten_thousand_sockets_ends_promptly)
{
	long began;
	pid_t child;

	host_bare(1);
	OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 20000, 20000 }));
	child = OK(fork());
	if (!child) {
		for (int i = 0; i < 10000; i++)
			open_bare(AF_INET);
		raise(SIGSTOP);
	}
	OK(waitpid(child, NULL, WUNTRACED));
	began = now_ms();
	kill(child, SIGKILL);
	OK(waitpid(child, NULL, 0));
	note("%ld ms", now_ms() - began);
	CHECK_IN(now_ms() - began, 0, 1000);
}
