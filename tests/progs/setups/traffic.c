// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Make a set-up's calls, and check their bytes and how often each one ran. */
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "setups.h"

#define SERVER_PORT	4000
#define POOL_BYTES	(16 << 20)
#define SETTLE_US	100000

/* Each message is a slice of the same noise, from a start of its own. So a byte
 * from any other message or offset is likely wrong, and memcmp() finds it cheaply.
 */
#define STRIDE		4099
#define NOISE_BYTES	(MOST_BYTES + 2 * MAX_CALLS * STRIDE)

static uint64_t noise[NOISE_BYTES / 8 + 1];

/* Forked workers share this too. */
static struct {
	atomic_int next_call, runs[MAX_CALLS], responses[MAX_CALLS];
} *tally;

struct team {
	const struct setup *setup;
	const struct host *host;
	struct homa_socket *sock;
	pthread_t threads[MAX_WORKERS];
	pid_t processes[MAX_WORKERS];
};

static uint8_t *contents(int call, enum side sender)
{
	return (uint8_t *)noise + (2 * call + sender) * STRIDE;
}

void traffic_prepare(void)
{
	__u64 state = 0;

	for (int i = 0; i < COUNT(noise); i++)
		noise[i] = random_next(&state);

	/* Even a request of one byte has to say which call it is. */
	for (int call = 0; call < MAX_CALLS; call++)
		*contents(call, CLIENT) = call;
}

static struct iovec message(const struct setup *setup, int call, enum side sender)
{
	return (struct iovec){
		.iov_base = contents(call, sender),
		.iov_len = sender == CLIENT ? setup->call[call].request :
					      setup->call[call].response,
	};
}

static void check_bytes(const struct setup *setup, const struct homa_msg *msg,
			int call, enum side sender)
{
	const char *name = sender == CLIENT ? "request" : "response";
	struct iovec sent = message(setup, call, sender);
	size_t offset;

	if (msg->length != sent.iov_len) {
		FAIL_LATER("%s %d has %u bytes, not %zu", name, call, msg->length, sent.iov_len);
		return;
	}
	offset = matching_bytes(msg->iov, msg->iovcnt, sent.iov_base);
	if (offset != sent.iov_len)
		FAIL_LATER("%s %d of %u bytes is wrong at byte %zu",
			   name, call, msg->length, offset);
}

static int reply(const struct team *team, const struct homa_msg *request,
		 const struct iovec *response, bool zerocopy)
{
	struct homa_out out = {
		.request = request, .iov = response, .iovcnt = 1, .flags = MSG_ZEROCOPY,
	};

	if (!zerocopy)
		return homa_reply(team->sock, request, response, 1, 0);
	return homa_exchange(team->sock, &out, &(int){ 1 }, NULL, 0, 0);
}

static void *serve(void *argument)
{
	const struct team *team = argument;
	struct homa_msg msg = {};

	while (!homa_recv(team->sock, &msg, 0) || msg.id) {
		struct iovec response = { .iov_base = noise, .iov_len = 1 };
		uint8_t call = MAX_CALLS;

		/* If a response was not delivered, its client says so. */
		if (!homa_is_request(&msg))
			continue;
		homa_copy(&msg, 0, &call, 1);
		if (call < team->setup->calls) {
			tally->runs[call]++;
			check_bytes(team->setup, &msg, call, CLIENT);
			response = message(team->setup, call, SERVER);
		} else {
			FAIL_LATER("a request of %u bytes is wrong at byte 0", msg.length);
		}
		if (reply(team, &msg, &response,
			  call < MAX_CALLS && team->setup->call[call].zerocopy[SERVER]))
			FAIL_LATER("reply %d failed: %s", call, strerror(errno));
	}
	if (errno != ESHUTDOWN)
		FAIL_LATER("the server cannot receive: %s", strerror(errno));
	return NULL;
}

/* Such a call belongs to its process, so its response cannot be shared. */
static bool is_lending(const struct call *call)
{
	return call->zerocopy[CLIENT] || call->named || call->request > HOMA_MAX_MESSAGE_LENGTH ||
	       call->response > HOMA_MAX_MESSAGE_LENGTH;
}

static void make_lending_call(const struct team *team, const union homa_addr *server, int number)
{
	const struct call *call = &team->setup->call[number];
	struct iovec request = message(team->setup, number, CLIENT);
	struct iovec into = { calloc(1, call->response), call->response };
	struct homa_out out = {
		.to = &server->sa, .iov = &request, .iovcnt = 1, .into = &into,
		.intocnt = call->named, .flags = call->zerocopy[CLIENT] ? MSG_ZEROCOPY : 0,
	};
	struct homa_msg msg = {};

	if (homa_invoke(team->sock, &out, &msg)) {
		FAIL_LATER("call %d failed: %s", number, strerror(errno));
	} else {
		struct homa_msg placed = { .length = msg.length, .iovcnt = 1, .iov = { into } };

		tally->responses[number]++;
		check_bytes(team->setup, call->named ? &placed : &msg, number, SERVER);
	}
	homa_release(team->sock, &msg);
	free(into.iov_base);
}

static void *make_calls(void *argument)
{
	union homa_addr server = network_address(SERVER, SERVER_PORT);
	const struct team *team = argument;
	const struct setup *setup = team->setup;
	struct homa_msg msg = {};
	int call, status;

	while ((call = tally->next_call++) < setup->calls) {
		struct iovec request = message(setup, call, CLIENT);

		if (is_lending(&setup->call[call])) {
			make_lending_call(team, &server, call);
			continue;
		}
		if (!setup->shared_responses) {
			status = homa_call(team->sock, &server.sa, &request, 1, &msg, -1);
		} else {
			status = homa_send(team->sock, &server.sa, &request, 1, call, NULL, 0);
			if (!status) {
				/* The response may be to another worker's call. */
				status = homa_recv(team->sock, &msg, 0);
				call = msg.cookie;
			}
		}
		if (status) {
			FAIL_LATER("call %d failed: %s", call, strerror(errno));
		} else if (call < 0 || call >= setup->calls) {
			FAIL_LATER("a response has the unknown cookie %d", call);
		} else {
			tally->responses[call]++;
			check_bytes(setup, &msg, call, SERVER);
		}
	}
	homa_release(team->sock, &msg);
	return NULL;
}

static void open_team(struct team *team, const struct setup *setup, enum side side)
{
	network_enter(side);
	team->setup = setup;
	team->host = &setup->host[side];
	team->sock = homa_open(setup->family, side == SERVER ? SERVER_PORT : 0, POOL_BYTES);
	if (!team->sock || homa_take_large(team->sock, MOST_BYTES))
		errx(1, "cannot open a socket: %s", homa_strerror(errno));
}

static void start_team(struct team *team, void *(*work)(void *))
{
	for (int i = 0; i < team->host->workers; i++) {
		if (!team->host->forks) {
			if (pthread_create(&team->threads[i], NULL, work, team))
				errx(1, "cannot start a thread");
			continue;
		}
		team->processes[i] = fork();
		if (team->processes[i] < 0)
			err(1, "cannot start a process");
		if (!team->processes[i]) {
			work(team);
			_exit(0);
		}
	}
}

static void join_team(const struct team *team)
{
	for (int i = 0; i < team->host->workers; i++) {
		int status = -1;

		if (!team->host->forks)
			pthread_join(team->threads[i], NULL);
		else if (waitpid(team->processes[i], &status, 0) < 0 || status)
			FAIL_LATER("a worker ended with wait status %#x", status);
	}
}

void traffic_run(const struct setup *setup)
{
	struct team client, server;

	tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE,
		     /* cppcheck-suppress invalidFunctionArg */
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (tally == MAP_FAILED)
		err(1, "cannot share memory");
	open_team(&server, setup, SERVER);
	open_team(&client, setup, CLIENT);
	start_team(&server, serve);

	/* Homa will not repeat a request to a namespace that is younger than it. */
	usleep(SETTLE_US);
	start_team(&client, make_calls);
	join_team(&client);

	/* Copies that are still in the network get their chance to run again. */
	usleep(SETTLE_US);
	if (shutdown(homa_fd(server.sock), SHUT_RDWR))
		err(1, "cannot stop the server");
	join_team(&server);

	for (int call = 0; call < setup->calls; call++)
		if (tally->runs[call] != 1 || tally->responses[call] != 1)
			FAIL_LATER("call %d ran %d times and had %d responses", call,
				   tally->runs[call], tally->responses[call]);
}
