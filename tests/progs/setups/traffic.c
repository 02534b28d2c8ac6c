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
#define POLL_US		1000
#define DEADLINE_NS	INT64_C(100000000000)

/* Each message is a slice of the same noise, from a start of its own. So a byte
 * from any other message or offset is likely wrong, and memcmp() finds it cheaply.
 */
#define STRIDE		4099
#define NOISE_BYTES	(MOST_BYTES + 2 * MAX_CALLS * STRIDE)

static uint64_t noise[NOISE_BYTES / 8 + 1];

/* Forked workers share this too. */
static struct {
	atomic_int next_call, ended, runs[MAX_CALLS], responses[MAX_CALLS];
} *tally;

struct worker {
	const struct setup *setup;
	struct homa_socket *sock;
	pthread_t thread;
	pid_t process;
};

struct team {
	const struct host *host;
	struct worker worker[MAX_WORKERS];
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

static int reply(const struct worker *self, const struct homa_msg *request,
		 const struct iovec *response, bool zerocopy)
{
	struct homa_out out = {
		.request = request, .iov = response, .iovcnt = 1, .flags = MSG_ZEROCOPY,
	};

	if (!zerocopy)
		return homa_reply(self->sock, request, response, 1, 0);
	return homa_exchange(self->sock, &out, &(int){ 1 }, NULL, 0, 0);
}

static void check_time_left(const struct worker *self, const struct homa_msg *request, int call)
{
	int64_t left = homa_time_left(self->sock, request);

	/* On the wire, a time is rounded up. */
	if (self->setup->deadlines ? left <= 0 || left > DEADLINE_NS + DEADLINE_NS / 100 :
				     left != HOMA_NO_DEADLINE)
		FAIL_LATER("call %d has %lld ns left", call, (long long)left);
}

static void *serve(void *argument)
{
	const struct worker *self = argument;
	struct homa_msg msg = {};

	while (!homa_recv(self->sock, &msg, 0) || msg.id) {
		struct iovec response = { .iov_base = noise, .iov_len = 1 };
		uint8_t call = MAX_CALLS;

		/* If a response was not delivered, its client says so. */
		if (!homa_is_request(&msg))
			continue;
		homa_copy(&msg, 0, &call, 1);
		if (call < self->setup->calls) {
			tally->runs[call]++;
			check_bytes(self->setup, &msg, call, CLIENT);
			check_time_left(self, &msg, call);
			response = message(self->setup, call, SERVER);
		} else {
			FAIL_LATER("a request of %u bytes is wrong at byte 0", msg.length);
		}
		if (reply(self, &msg, &response,
			  call < MAX_CALLS && self->setup->call[call].zerocopy[SERVER]))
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

static void invoke(const struct worker *self, const union homa_addr *server, int number)
{
	const struct call *call = &self->setup->call[number];
	struct iovec request = message(self->setup, number, CLIENT);
	struct iovec into = { calloc(1, call->response), call->response };
	struct homa_out out = {
		.to = &server->sa, .iov = &request, .iovcnt = 1, .into = &into,
		.intocnt = call->named, .flags = call->zerocopy[CLIENT] ? MSG_ZEROCOPY : 0,
		.timeout_ns = self->setup->deadlines ? DEADLINE_NS : 0,
	};
	struct homa_msg msg = {};

	if (homa_invoke(self->sock, &out, &msg)) {
		FAIL_LATER("call %d failed: %s", number, strerror(errno));
	} else {
		struct homa_msg placed = { .length = msg.length, .iovcnt = 1, .iov = { into } };

		tally->responses[number]++;
		check_bytes(self->setup, call->named ? &placed : &msg, number, SERVER);
	}
	homa_release(self->sock, &msg);
	free(into.iov_base);
}

static int send_request(const struct worker *self, const union homa_addr *server,
			const struct iovec *request, int call)
{
	struct homa_out out = {
		.to = &server->sa, .iov = request, .iovcnt = 1, .cookie = call,
		.timeout_ns = DEADLINE_NS,
	};

	if (!self->setup->deadlines)
		return homa_send(self->sock, &server->sa, request, 1, call, NULL, 0);
	return homa_exchange(self->sock, &out, &(int){ 1 }, NULL, 0, 0);
}

static void *make_calls(void *argument)
{
	const struct worker *self = argument;
	const struct setup *setup = self->setup;
	union homa_addr server = obstacles_server_address(setup, SERVER_PORT);
	struct homa_msg msg = {};
	int call, status;

	for (; (call = tally->next_call++) < setup->calls; tally->ended++) {
		struct iovec request = message(setup, call, CLIENT);

		if (is_lending(&setup->call[call]) ||
		    (setup->deadlines && !setup->shared_responses)) {
			invoke(self, &server, call);
			continue;
		}
		if (!setup->shared_responses) {
			status = homa_call(self->sock, &server.sa, &request, 1, &msg, -1);
		} else {
			status = send_request(self, &server, &request, call);
			if (!status) {
				/* The response may be to another worker's call. */
				status = homa_recv(self->sock, &msg, 0);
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
	homa_release(self->sock, &msg);
	return NULL;
}

static struct homa_socket *open_socket(const struct setup *setup, uint16_t port)
{
	bool shares = port && setup->reuseport;
	struct homa_socket *sock = homa_open(setup->family, shares ? 0 : port, POOL_BYTES);
	union homa_addr any = { .in6 = { .sin6_family = setup->family, .sin6_port = htons(port) } };

	if (!sock || homa_take_large(sock, MOST_BYTES))
		errx(1, "cannot open a socket: %s", homa_strerror(errno));
	if (shares) {
		OK(setsockopt(homa_fd(sock), SOL_SOCKET, SO_REUSEPORT, &(int){ 1 }, sizeof(int)));
		OK(bind(homa_fd(sock), &any.sa, sizeof(any)));
	}
	return sock;
}

static void open_team(struct team *team, const struct setup *setup, int host)
{
	bool serves = host == setup->hops;

	network_enter(host);
	team->host = &setup->host[serves ? SERVER : CLIENT];
	for (int i = 0; i < team->host->workers; i++) {
		team->worker[i].setup = setup;
		if (!i || (serves && setup->reuseport))
			team->worker[i].sock = open_socket(setup, serves ? SERVER_PORT : 0);
		else
			team->worker[i].sock = team->worker[0].sock;
	}
}

static void start_team(struct team *team, void *(*work)(void *))
{
	for (int i = 0; i < team->host->workers; i++) {
		struct worker *worker = &team->worker[i];

		if (!team->host->forks) {
			if (pthread_create(&worker->thread, NULL, work, worker))
				errx(1, "cannot start a thread");
			continue;
		}
		worker->process = fork();
		if (worker->process < 0)
			err(1, "cannot start a process");
		if (!worker->process) {
			work(worker);
			_exit(0);
		}
	}
}

static void join_team(const struct team *team)
{
	for (int i = 0; i < team->host->workers; i++) {
		int status = -1;

		if (!team->host->forks)
			pthread_join(team->worker[i].thread, NULL);
		else if (waitpid(team->worker[i].process, &status, 0) < 0 || status)
			FAIL_LATER("a worker ended with wait status %#x", status);
	}
}

static void make_change(const struct setup *setup, const struct team *server)
{
	const struct change *change = &setup->change;

	if (!change->obstacles && !change->flush && !change->drain)
		return;
	while (tally->ended < change->after)
		usleep(POLL_US);
	if (change->drain)
		OK(homa_drain(server->worker[0].sock));
	obstacles_change(setup);
}

void traffic_run(const struct setup *setup)
{
	int num_clients = 1 + setup->router_calls;
	struct team clients[2], server;

	tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE,
		     /* cppcheck-suppress invalidFunctionArg */
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (tally == MAP_FAILED)
		err(1, "cannot share memory");
	open_team(&server, setup, setup->hops);
	for (int i = 0; i < num_clients; i++)
		open_team(&clients[i], setup, i);
	start_team(&server, serve);

	/* Homa will not repeat a request to a namespace that is younger than it. */
	usleep(SETTLE_US);
	for (int i = 0; i < num_clients; i++)
		start_team(&clients[i], make_calls);
	make_change(setup, &server);
	for (int i = 0; i < num_clients; i++)
		join_team(&clients[i]);

	/* Copies that are still in the network get their chance to run again. */
	usleep(SETTLE_US);
	for (int i = 0; i < (setup->reuseport ? server.host->workers : 1); i++)
		if (shutdown(homa_fd(server.worker[i].sock), SHUT_RDWR))
			err(1, "cannot stop the server");
	join_team(&server);

	for (int call = 0; call < setup->calls; call++)
		if (tally->runs[call] != 1 || tally->responses[call] != 1)
			FAIL_LATER("call %d ran %d times and had %d responses", call,
				   tally->runs[call], tally->responses[call]);
}
