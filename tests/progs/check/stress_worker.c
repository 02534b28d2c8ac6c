// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Threads that use and abuse the same few sockets. Any call may fail, but a
 * message of N bytes that does arrive must hold pattern(N), or be the large one.
 */
#include <sys/prctl.h>

#include "exchange.h"
#include "stress.h"

#define THREADS		4
#define SLOTS		2
#define WAIT_MS		20
#define LANDINGS	4
#define LARGE_BYTES	1100000
#define OFFER_ABOVE	50000
#define MAKE_IT_FAIL	"/proc/thread-self/make-it-fail"

/* Its descriptor number and pool last until the last user has let go. */
struct shared {
	struct endpoint end;
	pthread_mutex_t pool_lock;
	bool unmapped;
	int users;
	atomic_bool spoiled;
	atomic_ullong last_id;
	/* The cookie of an event that returns landing N is N + 1. */
	struct iovec landings[LANDINGS];
	atomic_bool lent[LANDINGS];
};

static pthread_mutex_t slots_lock = PTHREAD_MUTEX_INITIALIZER;
static struct shared *slots[SLOTS];
static pthread_t threads[THREADS];
static pthread_barrier_t all_started;
static struct tally *totals;
static __thread u64 dice;
static int null_fd;
static struct buffer *large;

static u32 roll(u32 limit)
{
	return random_below(&dice, limit);
}

static u32 random_length(void)
{
	if (!roll(100))
		return 1 + roll(HOMA_MAX_MESSAGE_LENGTH);
	return 1 + roll(roll(4) ? 3000 : 100000);
}

static void destroy(struct shared *sock)
{
	close(sock->end.fd);
	munmap(sock->end.pool, POOL_BYTES);
	munmap(sock->landings[0].iov_base, LANDINGS * LARGE_BYTES);
	free(sock);
}

static struct shared *create(int slot)
{
	struct shared *sock = calloc(1, sizeof(*sock));
	int family = roll(2) ? AF_INET : AF_INET6;
	union address any = { .in6 = { family, htons(SERVER_PORT + slot) } };
	struct timeval wait = { 0, WAIT_MS * 1000 };
	struct homa_rcvbuf_args pool = { .length = POOL_BYTES };
	int fd, send_memory = 100000;
	u8 *room;

	if (!sock)
		return NULL;
	sock->end.fd = socket(family, SOCK_DGRAM, IPPROTO_HOMA);
	sock->end.family = family;
	fd = sock->end.fd;
	/* Shared, since a forked child may copy in part of a message. */
	sock->end.pool = map_memory(NULL, POOL_BYTES, WRITABLE, MAP_SHARED);
	sock->end.pool_bytes = POOL_BYTES;
	pool.start = (uintptr_t)sock->end.pool;
	room = map_memory(NULL, LANDINGS * LARGE_BYTES, WRITABLE, MAP_PRIVATE);
	for (int i = 0; i < LANDINGS; i++)
		sock->landings[i] = (struct iovec){ room + i * LARGE_BYTES, LARGE_BYTES };
	if (room == MAP_FAILED ||
	    setsockopt(fd, IPPROTO_HOMA, SO_HOMA_RCVBUF, &pool, sizeof(pool)) ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &wait, sizeof(wait)) ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &wait, sizeof(wait))) {
		destroy(sock);
		return NULL;
	}
	if (!roll(4))
		setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &send_memory, sizeof(send_memory));
	if (roll(4))
		set_large(&sock->end, LARGE_BYTES, roll(2) ? OFFER_ABOVE : HOMA_MAX_MESSAGE_LENGTH);
	setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &(int){ roll(2) }, sizeof(int));
	/* Its predecessor may still hold the port. */
	for (int i = 0; i < 5 && bind(fd, &any.any, sizeof(any)); i++)
		sleep_ms(WAIT_MS);
	pthread_mutex_init(&sock->pool_lock, NULL);
	sock->users = 1;
	return sock;
}

static struct shared *get(int slot)
{
	struct shared *sock;

	pthread_mutex_lock(&slots_lock);
	if (!slots[slot])
		slots[slot] = create(slot);
	sock = slots[slot];
	if (sock)
		sock->users++;
	pthread_mutex_unlock(&slots_lock);
	return sock;
}

/* A spoiled socket stays in use for a few more calls. */
static void put(int slot, struct shared *sock)
{
	bool last;

	pthread_mutex_lock(&slots_lock);
	if (slots[slot] == sock && sock->spoiled && !roll(3)) {
		slots[slot] = NULL;
		sock->users--;
	}
	last = !--sock->users;
	pthread_mutex_unlock(&slots_lock);
	if (last)
		destroy(sock);
}

static u64 send_with(struct shared *sock, u32 flags)
{
	union address to = address_of(sock->end.family, 1 + roll(STRESS_NODES),
				      SERVER_PORT + roll(SLOTS));
	struct homa_sendmsg_args args = { .flags = flags };
	u32 length = random_length();

	if (send_args(&sock->end, &to, pattern(length), length, &args, 0))
		return 0;
	sock->last_id = args.id;
	return args.id;
}

static void handle(struct shared *sock, const struct message *message)
{
	struct homa_sendmsg_args args = { .id = message->args.id };
	u32 length = random_length();

	if (message->length < 0) {
		totals->failures += !!message->args.id;
		return;
	}
	pthread_mutex_lock(&sock->pool_lock);
	if (!sock->unmapped) {
		check_bytes(&sock->end, message, 0, pattern(message->length));
		totals->messages++;
	}
	pthread_mutex_unlock(&sock->pool_lock);
	give_back(&sock->end, message);
	if (!roll(4))
		ioctl(sock->end.fd, HOMAIOCTIMELEFT,
		      &(struct homa_time_left_args){ args.id, .peer.in6 = message->from.in6 });
	if (args.id % 2 && roll(20))
		send_args(&sock->end, &message->from, pattern(length), length, &args, 0);
}

static void do_send(struct shared *sock)
{
	send_with(sock, 0);
}

static void do_receive(struct shared *sock)
{
	struct message message;

	receive(&sock->end, &message, 0, roll(2) ? 0 : MSG_DONTWAIT);
	handle(sock, &message);
}

static void do_call(struct shared *sock)
{
	struct homa_wait_args wait = { .timeout_ns = WAIT_MS * 1000000L };
	u64 id = send_with(sock, HOMA_SENDMSG_PRIVATE);
	struct message message;

	wait.recv.id = id;
	message.length = ioctl(sock->end.fd, HOMAIOCWAIT, &wait);
	message.args = wait.recv;
	handle(sock, &message);
	if (id && message.length < 0 && roll(2))
		abort_rpc(&sock->end, id, 0);
}

/* Returns its cookie, or 0. */
static u64 take_landing(struct shared *sock)
{
	for (int i = 0; i < LANDINGS; i++)
		if (!atomic_exchange(&sock->lent[i], true))
			return i + 1;
	return 0;
}

static bool lend(struct shared *sock, struct homa_send_op *op)
{
	u32 length = random_length();
	struct iovec data = { (void *)pattern(length), length };

	op->data = (uintptr_t)(roll(8) ? &data : large->parts);
	op->data_count = 1;
	op->flags |= roll(2) ? HOMA_SEND_ZEROCOPY : HOMA_SEND_PIECEMEAL;
	return !submit(&sock->end, op);
}

static void take_offer(struct shared *sock, const struct homa_event *offer)
{
	u64 cookie = offer->id % 2 && roll(8) ? take_landing(sock) : 0;
	struct homa_accept_args args = {
		offer->id, cookie, cookie ? (uintptr_t)&sock->landings[cookie - 1] : 0, !!cookie,
		offer->peer,
	};

	if (ioctl(sock->end.fd, HOMAIOCACCEPT, &args) && cookie)
		sock->lent[cookie - 1] = false;
}

static void check_placed(struct shared *sock, const struct homa_event *event)
{
	struct iovec got = { sock->landings[event->completion_cookie - 1].iov_base, event->length };

	CHECK_EQ(matching_bytes(&got, 1, event->length == LARGE_BYTES ? large->bytes :
				pattern(event->length)), event->length);
	totals->placed++;
}

static void handle_event(struct shared *sock, const struct homa_event *event)
{
	struct homa_send_op op = { .id = event->id, .peer = event->peer };
	struct message message = { event->length, { .id = event->id } };

	if (event->error) {
		totals->failures++;
	} else if (event->kind == HOMA_EVENT_OFFER) {
		take_offer(sock, event);
	} else if (event->kind == HOMA_EVENT_PLACED) {
		check_placed(sock, event);
		/* Nobody waits for a piecemeal response, which must end with its client. */
		if (event->id % 2)
			lend(sock, &op);
	} else if (event->kind == HOMA_EVENT_POOL) {
		message.from.in6 = event->peer.in6;
		message.args.num_bpages = howmany(event->length, HOMA_BPAGE_SIZE);
		memcpy(message.args.bpage_offsets, event->bpage_offsets,
		       sizeof(event->bpage_offsets));
		handle(sock, &message);
	}
	if (event->completion_cookie && (event->error || event->kind == HOMA_EVENT_PLACED))
		sock->lent[event->completion_cookie - 1] = false;
}

static void do_exchange(struct shared *sock)
{
	struct homa_event event;

	if (!get_event(&sock->end, NULL, &event, roll(2) * WAIT_MS))
		handle_event(sock, &event);
}

static void do_lend(struct shared *sock)
{
	union address to = address_of(sock->end.family, 1 + roll(STRESS_NODES),
				      SERVER_PORT + roll(SLOTS));
	u64 cookie = roll(2) ? take_landing(sock) : 0;
	struct homa_send_op op = request_op(to, large, NULL, roll(2) * HOMA_SEND_PRIVATE);
	struct homa_event event;

	op.completion_cookie = cookie;
	op.into = cookie ? (uintptr_t)&sock->landings[cookie - 1] : 0;
	op.into_count = !!cookie;
	op.timeout_ns = roll(2) * roll(5 * WAIT_MS * 1000000);
	if (!lend(sock, &op)) {
		if (cookie)
			sock->lent[cookie - 1] = false;
		return;
	}
	sock->last_id = op.id;
	if (!(op.flags & (HOMA_SEND_PRIVATE | HOMA_SEND_PIECEMEAL)))
		return;
	while (!get_event(&sock->end, &op, &event, 5 * WAIT_MS))
		handle_event(sock, &event);
	if (!abort_rpc(&sock->end, op.id, 0) && !get_event(&sock->end, &op, &event, WAIT_MS))
		handle_event(sock, &event);
}

static void do_poll(struct shared *sock)
{
	poll(&(struct pollfd){ sock->end.fd, POLLIN }, 1, WAIT_MS);
}

static void do_info(struct shared *sock)
{
	struct homa_rpc_info rpcs[16];

	ioctl(sock->end.fd, HOMAIOCINFO, &(struct homa_info){ (uintptr_t)rpcs, sizeof(rpcs) });
}

static void do_abort(struct shared *sock)
{
	abort_rpc(&sock->end, roll(8) ? sock->last_id : 0, roll(2) * ECANCELED);
}

static void do_signal(struct shared *sock)
{
	interrupt(threads[roll(THREADS)]);
}

static void do_rebind(struct shared *sock)
{
	bind_to(&sock->end, 1 + roll(STRESS_NODES), SERVER_PORT + roll(SLOTS + 1));
	sock->spoiled = true;
}

/* The child has only this thread, so it must take no lock. */
static void do_fork(struct shared *sock)
{
	struct homa_event event;
	struct message message;
	pid_t parent = getpid(), child = _Fork();

	if (child < 0)
		return;
	if (!child && (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent))
		_exit(0);
	while (!child) {
		send_with(sock, 0);
		receive(&sock->end, &message, 0, 0);
		/* It dies holding whatever it is offered. */
		get_event(&sock->end, NULL, &event, 0);
	}
	sleep_ms(roll(2 * WAIT_MS));
	kill(child, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
}

static void do_unmap(struct shared *sock)
{
	pthread_mutex_lock(&sock->pool_lock);
	sock->unmapped = true;
	/* A true hole could be filled by another mapping. */
	map_memory(sock->end.pool, POOL_BYTES, PROT_NONE, MAP_FIXED | MAP_PRIVATE);
	pthread_mutex_unlock(&sock->pool_lock);
	sock->spoiled = true;
}

/* No event will return the landings. */
static void do_recall(struct shared *sock)
{
	ioctl(sock->end.fd, HOMAIOCRECALL);
	sock->spoiled = true;
}

static void do_drain(struct shared *sock)
{
	ioctl(sock->end.fd, HOMAIOCDRAIN);
	sock->spoiled = true;
}

static void do_sibling(struct shared *sock)
{
	int fd = ioctl(sock->end.fd, HOMAIOCSIBLING);

	sleep_ms(roll(WAIT_MS));
	if (fd >= 0)
		close(fd);
}

static void do_shutdown(struct shared *sock)
{
	shutdown(sock->end.fd, SHUT_RDWR);
	sock->spoiled = true;
}

/* Closes it under the other threads, without freeing its number for reuse. */
static void do_close(struct shared *sock)
{
	dup2(null_fd, sock->end.fd);
	sock->spoiled = true;
}

static const struct action {
	const char *name;
	void (*run)(struct shared *sock);
	u32 weight;
} actions[] = {
	{ "receive", do_receive, 100 },
	{ "exchange", do_exchange, 120 },
	{ "send", do_send, 50 },
	{ "lend", do_lend, 20 },
	{ "call", do_call, 30 },
	{ "poll", do_poll, 10 },
	{ "info", do_info, 10 },
	{ "abort", do_abort, 10 },
	{ "signal", do_signal, 10 },
	{ "rebind", do_rebind, 2 },
	{ "fork", do_fork, 2 },
	{ "unmap", do_unmap, 2 },
	{ "recall", do_recall, 2 },
	{ "drain", do_drain, 2 },
	{ "sibling", do_sibling, 2 },
	{ "shutdown", do_shutdown, 2 },
	{ "close", do_close, 2 },
};

_Static_assert(ARRAY_SIZE(actions) <= STRESS_ACTIONS, "room in the tally");

static int pick_action(void)
{
	u32 total = 0, choice;
	int i;

	for (size_t n = 0; n < ARRAY_SIZE(actions); n++)
		total += actions[n].weight;
	choice = roll(total);
	for (i = 0; choice >= actions[i].weight; i++)
		choice -= actions[i].weight;
	return i;
}

static void *work(void *seed)
{
	dice = *(u64 *)seed;
	pthread_barrier_wait(&all_started);
	/* Only matters while failslab's task-filter is set. */
	if (!access(MAKE_IT_FAIL, F_OK))
		OK(write_file(MAKE_IT_FAIL, "1"));
	pthread_barrier_wait(&all_started);
	for (;;) {
		int slot = roll(SLOTS), action = pick_action();
		struct shared *sock = get(slot);

		if (!sock)
			continue;
		actions[action].run(sock);
		totals->actions[action]++;
		put(slot, sock);
	}
	return NULL;
}

void stress_worker(u64 seed, struct tally *tally)
{
	u64 seeds[THREADS];

	totals = tally;
	large = woven(LARGE_BYTES, 1);
	null_fd = OK(open("/dev/null", O_RDWR));
	pthread_barrier_init(&all_started, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++) {
		seeds[i] = random_next(&seed);
		threads[i] = spawn(work, &seeds[i]);
	}
	pthread_barrier_wait(&all_started);
	pthread_barrier_wait(&all_started);
	tally->workers++;
	for (;;)
		pause();
}

bool stress_complete(const struct tally *tally)
{
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		if (!tally->actions[i])
			return false;
	return tally->messages && tally->failures && tally->placed;
}

void stress_report(const struct tally *tally)
{
	char text[400];
	int used = 0;

	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		used += snprintf(text + used, sizeof(text) - used, ", %ld %s", tally->actions[i],
				 actions[i].name);
	note("%ld messages checked in pools and %ld in place, %ld RPCs failed%s", tally->messages,
	     tally->placed, tally->failures, text);
}
