// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Make a plan's calls, and judge them. */
#include <err.h>
#include <fcntl.h>
#include <netdb.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "../kit/pattern.h"
#include "callers.h"

#define PORT		4000
#define POOL_BYTES	(8 << 20)
#define SETTLE_US	100000
#define POLL_US		20000
#define HUNG_SECONDS	600
#define MOST_LINES	6

/* A request starts with its call's number. The rest of each message is a slice of the
 * noise, from one of this many starts.
 */
#define STARTS		4099

struct call {
	const struct route *route;
	const struct size *size;
	atomic_uint phase;
	atomic_int runs;
};

struct worker {
	pthread_t thread;
	struct homa_socket *sock;
	const char *name;
	union homa_addr to;
	struct call *first;
};

static const struct plan *plan;
static struct call *calls;
static uint32_t num_calls, calls_each;
static atomic_bool command_ran;
static uint8_t noise[MOST_BYTES + STARTS];

static uint8_t *contents(uint32_t number, bool response)
{
	return noise + (2 * number + response) % STARTS;
}

/* Random bytes are dear in an emulator, so a block of prime length repeats. */
static void make_noise(void)
{
	const size_t block = 65521;
	__u64 state = 0;

	for (size_t i = 0; i < block; i += sizeof(state))
		memcpy(noise + i, &(__u64){ random_next(&state) }, sizeof(state));
	for (size_t i = block; i < sizeof(noise); i += block)
		memcpy(noise + i, noise, sizeof(noise) - i < block ? sizeof(noise) - i : block);
}

static void complain(const struct call *call, const char *what, const char *detail)
{
	static atomic_int complaints;

	if (complaints++ < MOST_LINES)
		FAIL_LATER("%s to %s, %u/%u bytes: %s%s", call->route->client, call->route->host,
			   call->size->request, call->size->response, what, detail);
}

static bool is_intact(const struct homa_msg *msg, size_t skip, const void *bytes, size_t length)
{
	struct homa_msg rest = *msg;

	rest.iov[0].iov_base += skip;
	rest.iov[0].iov_len -= skip;
	return msg->length == length &&
	       matching_bytes(rest.iov, rest.iovcnt, bytes) == length - skip;
}

static void answer(const struct worker *server, const struct homa_msg *msg, uint32_t number)
{
	struct call *call = &calls[number];
	struct iovec response = { contents(number, true), call->size->response };

	call->phase = HANDLER;
	if (call->runs++)
		complain(call, "it ran again in ", server->name);
	if (strcmp(server->name, call->route->server))
		complain(call, "it was served by ", server->name);
	if (!is_intact(msg, sizeof(number), contents(number, false), call->size->request))
		complain(call, "the request is wrong", "");
	while (plan->during == HANDLER && !command_ran)
		usleep(POLL_US);
	call->phase = RESPONSE;

	/* If the response is not delivered, its client says so. */
	homa_reply(server->sock, msg, &response, 1, 0);
}

static void *serve(void *argument)
{
	const struct worker *server = argument;
	struct homa_msg msg = {};
	uint32_t number;

	while (!homa_recv(server->sock, &msg, 0) || msg.id || errno == EINTR) {
		if (!homa_is_request(&msg))
			continue;
		CHECK_EQ(homa_copy(&msg, 0, &number, sizeof(number)), sizeof(number));
		CHECK(number < num_calls);
		answer(server, &msg, number);
	}
	FAIL("%s cannot receive: %m", server->name);
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static bool make_call(const struct worker *client, struct call *call)
{
	static atomic_int lines;
	uint32_t number = call - calls;
	struct iovec request[] = {
		{ &number, sizeof(number) },
		{ contents(number, false), call->size->request - sizeof(number) },
	};
	struct homa_out out = {
		.to = &client->to.sa, .iov = request, .iovcnt = 2,
		.timeout_ns = plan->deadline_ms * UINT64_C(1000000),
	};
	struct homa_msg msg = {};
	double seconds = -now();
	int error;

	call->phase = REQUEST;
	error = homa_invoke(client->sock, &out, &msg) ? errno : 0;
	call->phase = ENDED;
	seconds += now();
	if ((error || seconds > 0.5) && lines++ < MOST_LINES)
		printf("%s to %s, %u/%u bytes: %s after %.2f s\n", client->name, call->route->host,
		       call->size->request, call->size->response,
		       error ? strerrorname_np(error) : "answered", seconds);

	if (!error && !is_intact(&msg, 0, contents(number, true), call->size->response))
		complain(call, "the response is wrong", "");
	if (plan->fail_seconds && (!error || call->runs))
		complain(call, "it should not have run", "");
	else if (plan->fail_seconds && seconds > plan->fail_seconds)
		complain(call, "it failed too late", "");
	else if (error && !plan->fail_seconds && !plan->may_fail)
		complain(call, call->runs ? "it ran and failed: " : "it failed: ", strerror(error));
	homa_release(client->sock, &msg);
	return !error || plan->may_fail;
}

static void *make_calls(void *argument)
{
	const struct worker *client = argument;

	for (uint32_t i = 0; i < calls_each && make_call(client, client->first + i); i++)
		if (plan->pause_ms && (i + 1) % plan->sizes == 0)
			usleep(plan->pause_ms * 1000);
	return NULL;
}

static void enter_namespace(const char *path)
{
	int fd = open(path, O_RDONLY);

	if (fd < 0 || setns(fd, CLONE_NEWNET))
		err(2, "cannot enter %s", path);
	close(fd);
}

/* The end of the plan's command may interrupt any thread. */
static int carry_on(void *unused)
{
	return 1;
}

static struct homa_socket *open_in(const char *namespace, int family, uint16_t port)
{
	struct homa_socket *sock;
	char path[100];

	snprintf(path, sizeof(path), "/run/netns/%s", namespace);
	enter_namespace(path);
	sock = homa_open(family, port, POOL_BYTES);
	if (!sock || homa_take_large(sock, MOST_BYTES))
		errx(2, "cannot open a socket in %s: %s", namespace, homa_strerror(errno));
	homa_on_signal(sock, carry_on, NULL);
	enter_namespace("/proc/1/ns/net");
	return sock;
}

static void start_thread(struct worker *worker, void *(*work)(void *))
{
	if (pthread_create(&worker->thread, NULL, work, worker))
		errx(2, "cannot start a thread");
}

static void start_server(const char *name)
{
	struct worker *server = calloc(1, sizeof(*server));
	int threads = plan->during == HANDLER ? plan->routes * plan->threads : 2;

	CHECK(server);
	server->name = name;
	server->sock = open_in(name, AF_INET6, PORT);
	while (threads--)
		start_thread(server, serve);
}

static void prepare_clients(struct worker *clients, const struct route *route, struct call *call)
{
	struct worker client = { .name = route->client };
	struct addrinfo *found;

	if (getaddrinfo(route->host, NULL, NULL, &found))
		errx(2, "no host is named %s", route->host);
	memcpy(&client.to, found->ai_addr, found->ai_addrlen);
	client.to.in4.sin_port = htons(PORT);
	client.sock = open_in(route->client, found->ai_family, 0);
	freeaddrinfo(found);
	for (int i = 0; i < plan->threads; i++) {
		clients[i] = client;
		clients[i].first = call;
		for (uint32_t n = 0; n < calls_each; n++, call++) {
			call->route = route;
			call->size = &plan->size[n % plan->sizes];
		}
	}
}

/* The command shows nothing unless it falls within the phase, so that is checked too. */
static void run_command(void)
{
	for (uint32_t i = 0; i < num_calls; i += calls_each)
		while (calls[i].phase < plan->during)
			usleep(POLL_US);
	usleep(SETTLE_US);
	if (system(plan->command))
		FAIL_LATER("the command failed");
	for (uint32_t i = 0; i < num_calls; i += calls_each)
		if (calls[i].phase != plan->during && !(plan->may_fail && calls[i].phase == ENDED))
			complain(&calls[i], "its phase ended before the command did", "");

	/* A slow handler's client has time to ask after it. */
	if (plan->during == HANDLER)
		sleep(2);
	command_ran = true;
}

void traffic_run(const struct plan *wanted)
{
	int num_clients = wanted->routes * wanted->threads;
	struct worker *clients = calloc(num_clients, sizeof(*clients));

	alarm(HUNG_SECONDS);
	plan = wanted;
	calls_each = plan->rounds * plan->sizes;
	num_calls = num_clients * calls_each;
	calls = calloc(num_calls, sizeof(*calls));
	CHECK(clients && calls);
	make_noise();
	for (int i = 0; i < num_clients; i += plan->threads)
		prepare_clients(clients + i, &plan->route[i / plan->threads],
				calls + i * calls_each);
	for (int i = 0; i < plan->servers; i++)
		start_server(plan->server[i]);

	/* Homa will not repeat a request to a namespace that is younger than it. */
	usleep(SETTLE_US);
	for (int i = 0; i < num_clients; i++)
		start_thread(&clients[i], make_calls);
	if (plan->command)
		run_command();
	for (int i = 0; i < num_clients; i++)
		pthread_join(clients[i].thread, NULL);

	/* Copies that are still in the network get their chance to run again. */
	usleep(SETTLE_US);
	free(clients);
}
