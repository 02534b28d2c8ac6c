// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * One end leaves while a large message is halfway. Each end is a process of its own.
 * Nobody may hang or be given a wrong byte, and every buffer must come back.
 */
#include "large.h"

#define TAG		5
#define WOVEN_BYTES	(2 * MEGABYTE)
#define SILENCE_MS	3000

enum exit_by { KILLED, ABORTS, CLOSES, SHUTS_DOWN, EXITS };

static const char *const exit_names[EXITS] = { "killed", "aborts", "closes", "shuts_down" };

static struct ending {
	enum way way;
	enum exit_by by;
	bool of_response, of_server;
} ending;

/* The large message's two buffers, and the other message's */
static struct buffer *data, *into, *small;

static struct endpoint end;
static struct homa_event request_event;
static struct homa_send_op op;
static pthread_t main_thread;
static bool leaving;

static struct ending decode(int number)
{
	return (struct ending){ number % WAYS, number / WAYS % EXITS, number / WAYS / EXITS % 2,
				number / WAYS / EXITS / 2 };
}

/* A response outlives shutdown(), and if it was copied whole, its socket too. */
static bool gets_through(void)
{
	return ending.of_response && ending.of_server && ending.by != ABORTS &&
	       (ending.way == WHOLE || ending.by == SHUTS_DOWN);
}

static void *leave_halfway(void *unused)
{
	await_halfway(into);
	switch (ending.by) {
	case KILLED:
		kill(getpid(), SIGKILL);
		break;
	case ABORTS:
		OK(ending.of_server ? accept_offer(&end, &request_event, NULL, 0) :
				      abort_rpc(&end, op.id, 0));
		break;
	case CLOSES:
		/* The socket lasts until the call that is using it returns. */
		OK(dup2(STDIN_FILENO, end.fd));
		interrupt(main_thread);
		break;
	default:
		OK(shutdown(end.fd, SHUT_RDWR));
	}
	return NULL;
}

/* @only is NULL, or names a piecemeal message that is still being copied. */
static void await_failure(const struct homa_send_op *only)
{
	struct homa_event event;
	int result;

	do
		result = get_event(&end, only, &event, PATIENCE_MS);
	while (result && errno == EINTR);
	if (leaving && ending.by == CLOSES) {
		CHECK_ERRNO(result, ENOTTY);
		return;
	}
	/* A piecemeal response lends nothing that an event would have to return. */
	if (leaving && ending.of_server && only) {
		CHECK(result ? errno == EINVAL : event.error);
		return;
	}
	OK(result);
	check_event(&event, 0, leaving && ending.by == ABORTS ? ECANCELED : ANY_ERROR);
	CHECK_ERRNO(get_event(&end, NULL, &event, 0),
		    leaving && ending.by == SHUTS_DOWN ? ESHUTDOWN : EAGAIN);
}

static void finish_sending(void)
{
	const struct homa_send_op *only = ending.way == PIECEMEAL ? &op : NULL;

	if (gets_through())
		expect_event(&end, only, HOMA_EVENT_SENT, 0);
	else
		await_failure(only);
	memset(data->bytes, SCRIBBLE, WOVEN_BYTES);
}

static void finish_receiving(void)
{
	if (gets_through()) {
		expect_event(&end, NULL, HOMA_EVENT_PLACED, 0);
		buffer_check(into, data->length, TAG);
		return;
	}
	await_failure(NULL);
}

static void be_client(void)
{
	if (ending.of_response) {
		op = request_op(duo.to, small, into, 0);
		OK(submit(&end, &op));
	} else {
		op = request_op(duo.to, data, small, 0);
		send_by(&end, &op, ending.way);
	}
}

static void be_server(void)
{
	request_event = expect_event(&end, NULL,
				     ending.of_response ? HOMA_EVENT_POOL : HOMA_EVENT_OFFER, 0);
	if (ending.of_response) {
		op = reply_op(&request_event, data, 0);
		send_by(&end, &op, ending.way);
	} else {
		OK(accept_offer(&end, &request_event, into, 0));
	}
}

/* It keeps its socket, so that the RPC is seen to end without the help of close(). */
static pid_t start_side(bool server)
{
	pid_t child = OK(fork());
	pthread_t leaver = 0;

	if (child)
		return child;
	end = server ? duo.server : duo.client;
	close(server ? duo.client.fd : duo.server.fd);
	leaving = server == ending.of_server;
	main_thread = pthread_self();
	(server ? be_server : be_client)();
	if (leaving)
		leaver = spawn(leave_halfway, NULL);
	if (server != ending.of_response)
		finish_receiving();
	else if (!server || ending.way != WHOLE)
		finish_sending();
	if (leaving)
		pthread_join(leaver, NULL);
	check_nothing_left();
	exit(EXIT_SUCCESS);
}

static void run_ending(void)
{
	pid_t server, client;
	int status;

	ending = decode(variant);
	duo_start(variant % 2 ? AF_INET6 : AF_INET);
	set_sysctl("timeout_ticks", SILENCE_MS);
	slow_down();
	data = buffer_in_file(ending.way == WHOLE || gets_through() ? WOVEN_BYTES : ENDLESS);
	weave(data->bytes, 0, WOVEN_BYTES, TAG);
	into = buffer_create(data->length, 1, MAP_SHARED);
	small = blank(100);
	server = start_side(true);
	client = start_side(false);
	close_endpoint(&duo.client);
	close_endpoint(&duo.server);

	OK(waitpid(ending.of_server ? server : client, &status, 0));
	CHECK_EQ(status, ending.by == KILLED ? SIGKILL : 0);
	reap(ending.of_server ? client : server);
	check_nothing_left();
	CHECK(!buffer_is_held(data));
	CHECK_EQ(!!metric("zerocopy_bytes"), ending.way == ZEROCOPY);
	/* Slowed, the message cannot have got past its woven part. */
	into->length = WOVEN_BYTES;
	buffer_check_partial(into, TAG);
}

/* The short form has each ending of each end in each direction, by one of the ways. */
static __constructor void add_endings(void)
{
	for (int i = 0; i < WAYS * EXITS * 4; i++) {
		struct ending e = decode(i);
		bool brief = e.way == (e.by + e.of_response + 2 * e.of_server + 2) % WAYS;
		char name[64];

		snprintf(name, sizeof(name), "%s_%s_amid_%s_%s", e.of_server ? "server" : "client",
			 exit_names[e.by], way_names[e.way],
			 e.of_response ? "response" : "request");
		add_case(brief ? SUITE : LONG_SUITE, name, run_ending, i, SHARED);
	}
}

static __noreturn void work_until_killed(const struct buffer *buffer, bool accepts)
{
	struct homa_event event = expect_event(&duo.server, NULL, HOMA_EVENT_OFFER, 0);

	if (!accepts)
		kill(getpid(), SIGKILL);
	OK(accept_offer(&duo.server, &event, buffer, 0));
	get_event(&duo.server, NULL, &event, -1);
	FAIL("the worker had an event before it was killed");
}

/* Both workers have a buffer at the same address, and only one of them lent it. */
static void lose_a_worker(bool accepts)
{
	struct buffer *private, *seen = buffer_create(2 * MEGABYTE, 1, MAP_SHARED);
	struct listener *survivor;
	struct homa_event event;
	pid_t worker;

	duo_start(AF_INET);
	slow_down();
	data = woven(seen->length, TAG);
	op = request_op(duo.to, data, NULL, HOMA_SEND_PRIVATE);
	OK(submit(&duo.client, &op));
	worker = OK(fork());
	if (!worker)
		work_until_killed(seen, accepts);
	if (accepts)
		await_halfway(seen);
	else
		OK(waitpid(worker, NULL, 0));
	private = buffer_create(seen->length, 1, MAP_PRIVATE);
	private->bytes = map_memory(seen->bytes, seen->mapped, WRITABLE, MAP_PRIVATE | MAP_FIXED);
	private->parts[0].iov_base = private->bytes;
	survivor = listen_to(&duo.server);
	if (accepts) {
		sleep_ms(100);
		OK(kill(worker, SIGKILL));
	}
	expect_event(&duo.client, &op, 0, ANY_ERROR);
	buffer_check(private, 0, 0);

	speed_up();
	check_duo_works(survivor);
	op = request_op(duo.to, data, NULL, HOMA_SEND_PRIVATE);
	OK(submit(&duo.client, &op));
	into = hear_and_accept(survivor, &event);
	hear(survivor, HOMA_EVENT_PLACED, 0);
	buffer_check(into, data->length, TAG);
	OK(accept_offer(&duo.server, &event, NULL, 0));
	expect_event(&duo.client, &op, 0, ECONNRESET);
	check_nothing_left();
}

TEST(a_worker_dies_with_a_message_half_placed)
{
	lose_a_worker(true);
}

TEST(a_worker_dies_holding_an_offer)
{
	lose_a_worker(false);
}

/* The process is the same, but its memory is not. */
TEST(a_worker_execs_with_a_message_half_placed)
{
	struct homa_event event;
	pid_t worker;

	duo_start(AF_INET);
	slow_down();
	op = request_op(duo.to, woven(2 * MEGABYTE, TAG), NULL, 0);
	OK(submit(&duo.client, &op));
	worker = OK(fork());
	if (!worker) {
		event = expect_event(&duo.server, NULL, HOMA_EVENT_OFFER, 0);
		OK(accept_offer(&duo.server, &event, blank(event.length), 0));
		CHECK_ERRNO(get_event(&duo.server, NULL, &event, 100), EAGAIN);
		OK(execlp("sleep", "sleep", "infinity", NULL));
	}
	expect_event(&duo.client, NULL, 0, ANY_ERROR);
	check_nothing_left();
	CHECK_EQ(waitpid(worker, NULL, WNOHANG), 0);
	OK(kill(worker, SIGKILL));
}
