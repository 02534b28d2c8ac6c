// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <assert.h>
#include <errno.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <unistd.h>

#include "address.h"
#include "sim.h"
#include "socket.h"

#define PORTS		65536
#define BUCKETS		1024
#define EVENTS_MAX	32768	/* of one socket */
#define PIECES_MAX	8
#define MESSAGE_COST	1000	/* of send memory, beyond the payload */
#define OFFER_ABOVE	(sizeof(struct header) + EAGER_MAX)

enum stage {
	CALLING,	/* a client, whose response has not started */
	ARRIVING,
	OFFERED,
	PLACING,
	SERVING,
	RESPONDING,
	OVER,		/* only its last event is left */
};

struct loan {
	struct iovec iov[PIECES_MAX];
	int count;
	size_t length;
};

/* What one socket knows of an RPC. */
struct end {
	LIST_ENTRY(end) link;
	struct homa_socket *sock;
	struct end *other;		/* NULL once either has left */
	union homa_addr peer;
	uint64_t id, cookie;
	enum stage stage;
	int error;
	bool doomed;			/* it will time out, but the other does not know */
	int event;			/* its place in sock->events, or -1 */
	size_t charge;
	struct loan from, into;

	/* The incoming message. Without @bytes, it is still in other->from. */
	char *bytes;
	size_t length;
	bool mangled;
	char head[HOMA_HEAD_BYTES];
};

LIST_HEAD(end_list, end);

struct homa_socket {
	union homa_addr name;
	size_t charged;
	int64_t asleep_until;
	bool crashed;
	int fd;
	void *unreleased[2];
	struct end_list ends[BUCKETS];
	struct end *events[EVENTS_MAX];
	int event_count;
};

struct sim sim;

static struct homa_socket *sockets[PORTS];

/* As on separate hosts, two clients use the same ids. */
static uint64_t last_ids[PORTS];

void sim_reset(unsigned int new_seed)
{
	CHECK_EQ(sim.ends, 0);
	sim = (struct sim) { .send_memory = 100000000 };
	host_reset(new_seed);
}

static unsigned int port_of(const void *name)
{
	return ntohs(((const struct sockaddr_in *)name)->sin_port);
}

static bool is_client(const struct end *end)
{
	return !(end->id & 1);
}

static struct loan borrow(const struct iovec *iov, int count)
{
	struct loan loan = { .count = count };

	CHECK_IN(count, 0, PIECES_MAX);
	for (int i = 0; i < count; i++) {
		loan.iov[i] = iov[i];
		loan.length += iov[i].iov_len;
	}
	return loan;
}

static void gather(char *to, const struct loan *from, size_t length)
{
	for (const struct iovec *piece = from->iov; length; piece++) {
		size_t bytes = MIN(piece->iov_len, length);

		if (bytes)
			to = mempcpy(to, piece->iov_base, bytes);
		length -= bytes;
	}
}

static void scatter(const struct loan *to, const char *from, size_t length)
{
	for (const struct iovec *piece = to->iov; length; piece++) {
		size_t bytes = MIN(piece->iov_len, length);

		if (bytes)
			memcpy(piece->iov_base, from, bytes);
		from += bytes;
		length -= bytes;
	}
}

/* The sanitizer objects if the loan has been freed. */
static void touch(const struct loan *loan)
{
	for (int i = 0; i < loan->count; i++) {
		const volatile char *bytes = loan->iov[i].iov_base;

		if (loan->iov[i].iov_len)
			(void)(bytes[0] + bytes[loan->iov[i].iov_len - 1]);
	}
}

static bool has_event(const struct end *end)
{
	if (end->doomed || end->stage == ARRIVING || end->stage == OVER)
		return true;
	return end->stage == PLACING && (!sim.hold_above || end->length <= sim.hold_above);
}

static void list_event(struct end *end, bool listed)
{
	struct homa_socket *sock = end->sock;

	if (listed && end->event < 0) {
		CHECK(sock->event_count < EVENTS_MAX);
		end->event = sock->event_count++;
		sock->events[end->event] = end;
		sim.events++;
	} else if (!listed && end->event >= 0) {
		sock->events[end->event] = sock->events[--sock->event_count];
		sock->events[end->event]->event = end->event;
		end->event = -1;
		sim.events--;
	}
}

static void enter(struct end *end, enum stage stage)
{
	end->stage = stage;
	list_event(end, has_event(end));
}

static struct end_list *bucket_of(struct homa_socket *sock, uint64_t id)
{
	return &sock->ends[id / 2 % BUCKETS];
}

static struct end *new_end(struct homa_socket *sock, uint64_t id, const void *peer)
{
	struct end *end = host_allocate(sizeof(*end));

	*end = (struct end) { .sock = sock, .id = id, .event = -1 };
	address_import(&end->peer, sock->name.sa.sa_family, peer);
	LIST_INSERT_HEAD(bucket_of(sock, id), end, link);
	sim.ends++;
	return end;
}

static struct end *find(struct homa_socket *sock, uint64_t id, const union homa_addr *peer)
{
	struct end *end;

	LIST_FOREACH(end, bucket_of(sock, id), link)
		if (end->id == id && (is_client(end) || !address_compare(&end->peer, peer)))
			break;
	return end;
}

static void destroy(struct end *end)
{
	touch(&end->from);
	touch(&end->into);
	end->sock->charged -= end->charge;
	list_event(end, false);
	LIST_REMOVE(end, link);
	host_free(end->bytes);
	host_free(end);
	sim.ends--;
}

static void fetch(struct end *end, const struct loan *from)
{
	if (end->bytes)
		return;
	end->bytes = host_allocate(end->length);
	gather(end->bytes, from, end->length);
	if (end->mangled)
		memcpy(end->bytes, end->head, MIN(end->length, sizeof(end->head)));
}

/* A server hears of a failure only if it has an offer or a loan. */
static void stop(struct end *end, int error)
{
	if (end->stage == OVER)
		return;
	end->error = error;
	if (is_client(end) || end->stage == OFFERED || end->into.count || end->from.count)
		enter(end, OVER);
	else
		destroy(end);
}

/* Whether all of @end's message may have come before its sender left. */
static bool may_be_whole(const struct end *end)
{
	if (end->stage == PLACING)
		return has_event(end);
	return end->stage == ARRIVING && end->length <= OFFER_ABOVE;
}

/* @end gives up. The other fails with @error, unless it has the whole message. */
static void leave(struct end *end, int error)
{
	struct end *other = end->other;

	if (!other)
		return;
	end->other = NULL;
	other->other = NULL;
	if (end->stage == RESPONDING && !end->from.count)
		return;
	if (may_be_whole(other) && chance(50))
		fetch(other, &end->from);
	else
		stop(other, error);
}

static bool is_unread(const struct end *end)
{
	return !is_client(end) && end->stage < SERVING;
}

static void visit_ends(struct homa_socket *sock, void (*visit)(struct end *end))
{
	for (int i = 0; i < BUCKETS; i++) {
		struct end *end, *next;

		for (end = LIST_FIRST(&sock->ends[i]); end; end = next) {
			next = LIST_NEXT(end, link);
			visit(end);
		}
	}
}

/* Leaving can destroy any end of a socket that calls itself, so start again each time. */
static void leave_all(struct homa_socket *sock)
{
	for (int i = 0; i < BUCKETS; i++) {
		struct end *end = LIST_FIRST(&sock->ends[i]);

		while (end) {
			struct end *next = LIST_NEXT(end, link);

			if (end->other) {
				leave(end, is_unread(end) ? ENOTCONN : ECONNRESET);
				next = LIST_FIRST(&sock->ends[i]);
			}
			end = next;
		}
	}
	if (!sock->crashed)
		sockets[port_of(&sock->name)] = NULL;
}

static void time_out(struct end *end)
{
	stop(end, ETIMEDOUT);
}

void sim_crash(const struct node *node)
{
	struct homa_socket *sock = sockets[port_of(&node->name)];

	if (!sock)
		return;
	leave_all(sock);
	visit_ends(sock, time_out);
	sock->crashed = true;
	sock->asleep_until = 0;
}

void sim_sleep(const struct node *node, int64_t until_ms)
{
	sockets[port_of(&node->name)]->asleep_until = until_ms;
}

static void review(struct end *end)
{
	enter(end, end->stage);
}

void sim_let_go(void)
{
	sim.hold_above = 0;
	for (int port = 0; port < PORTS; port++)
		if (sockets[port])
			visit_ends(sockets[port], review);
}

int socket_probe(int family)
{
	return 0;
}

int socket_open(struct endpoint *ep)
{
	unsigned int port = port_of(&ep->name);

	if (!port)
		for (port = HOMA_MIN_DEFAULT_PORT; sockets[port]; port++)
			;
	if (sockets[port])
		return EADDRINUSE;
	ep->name.in4.sin_port = htons(port);
	ep->send_memory = sim.send_memory;
	ep->sock = memset(host_allocate(sizeof(*ep->sock)), 0, sizeof(*ep->sock));
	ep->sock->name = ep->name;
	ep->sock->fd = OK(eventfd(0, 0));
	sockets[port] = ep->sock;
	return 0;
}

void socket_wait(struct homa_socket *sock, int ms)
{
	host_nap(ms);
}

void socket_disown(struct homa_socket *sock)
{
	FAIL("the simulation does not fork");
}

int homa_fd(const struct homa_socket *sock)
{
	return sock->fd;
}

static void empty_pool(struct homa_socket *sock)
{
	for (size_t i = 0; i < COUNT(sock->unreleased); i++) {
		host_free(sock->unreleased[i]);
		sock->unreleased[i] = NULL;
	}
}

void homa_close(struct homa_socket *sock)
{
	if (!sock)
		return;
	leave_all(sock);
	visit_ends(sock, destroy);
	empty_pool(sock);
	close(sock->fd);
	host_free(sock);
}

/* Starts @out on its way from @end to the other. */
static void transmit(struct end *end, const struct homa_out *out)
{
	struct loan from = borrow(out->iov, out->iovcnt);
	struct end *to = end->other;

	CHECK(from.length);
	end->charge = MESSAGE_COST;
	if (out->flags) {
		end->from = from;
	} else {
		CHECK(from.length <= HOMA_MAX_MESSAGE_LENGTH);
		end->charge += from.length;
		sim.copied_bytes += from.length;
	}
	end->sock->charged += end->charge;
	if (!to)
		return;
	to->length = from.length;
	gather(to->head, &from, MIN(from.length, sizeof(to->head)));
	to->mangled = sim.mangle;
	if (sim.mangle)
		sim.mangle(is_client(end), to->head, &to->length);
	if (!out->flags)
		fetch(to, &from);
	if (chance(sim.fail_percent)) {
		struct end *victim = chance(75) == is_client(end) ? end : to;

		victim->doomed = true;
		review(victim);
	}
	enter(to, to->into.count ? PLACING : ARRIVING);
}

static void send_request(struct homa_socket *sock, struct homa_out *out)
{
	struct homa_socket *server = sockets[port_of(out->to)];
	struct end *end;

	out->id = last_ids[port_of(&sock->name)] += 2;
	end = new_end(sock, out->id, out->to);
	end->cookie = out->cookie;
	end->into = borrow(out->into, out->intocnt);
	if (server && !sock->crashed && !address_compare(&server->name, &end->peer)) {
		end->other = new_end(server, out->id + 1, &sock->name);
		end->other->other = end;
	}
	transmit(end, out);
	if (!end->other)
		stop(end, sock->crashed ? ETIMEDOUT : ENOTCONN);
	sim.requests++;
}

static void send_response(struct homa_socket *sock, struct homa_out *out)
{
	struct end *end = find(sock, out->request->id, &out->request->peer);

	CHECK(out->request->id & 1 && !out->intocnt);
	CHECK(!end || end->stage == SERVING);
	if (!end || !end->other) {
		if (end)
			destroy(end);
		out->flags = 0;
		return;
	}
	end->cookie = out->cookie;
	enter(end, RESPONDING);
	transmit(end, out);
}

static int refuse_with(int error)
{
	errno = error;
	return -1;
}

int homa_exchange(struct homa_socket *sock, struct homa_out *out, int *nout,
		  struct homa_msg *in, int nin, int flags)
{
	CHECK(*nout == 1 && !nin && flags == MSG_DONTWAIT);
	CHECK(!(out->flags & ~MSG_ZEROCOPY) && !out->timeout_ns && !out->reserved);
	CHECK(!out->to != !out->request);
	*nout = 0;
	if (sock->charged >= sim.send_memory || chance(sim.refuse_percent))
		return refuse_with(EAGAIN);
	if (chance(host.oom_percent))
		return refuse_with(ENOMEM);
	if (chance(sim.reject_percent))
		return refuse_with(ENETUNREACH);
	if (out->to)
		send_request(sock, out);
	else
		send_response(sock, out);
	*nout = 1;
	return 0;
}

int homa_refuse(struct homa_socket *sock, const struct homa_msg *msg)
{
	struct end *end = find(sock, msg->id, &msg->peer);

	if (!end)
		return 0;
	leave(end, is_unread(end) && !chance(sim.vague_percent) ? EMSGSIZE : ECONNRESET);
	if (end->from.count || end->into.count)
		stop(end, ECANCELED);
	else
		destroy(end);
	return 0;
}

int64_t homa_time_left(struct homa_socket *sock, const struct homa_msg *request)
{
	struct end *end = find(sock, request->id, &request->peer);

	return end && end->other ? HOMA_NO_DEADLINE : 0;
}

int homa_accept(struct homa_socket *sock, const struct homa_msg *offer,
		const struct iovec *iov, int iovcnt, uint64_t cookie)
{
	struct end *end = find(sock, offer->id, &offer->peer);
	struct loan into = borrow(iov, iovcnt);

	CHECK(iovcnt);
	if (chance(host.oom_percent))
		return refuse_with(ENOMEM);
	if (!end || end->stage == OVER)
		return refuse_with(ECONNRESET);
	CHECK_EQ(end->stage, OFFERED);
	if (into.length < end->length) {
		homa_refuse(sock, offer);
		return refuse_with(EMSGSIZE);
	}
	end->into = into;
	if (!is_client(end))
		end->cookie = cookie;
	enter(end, PLACING);
	return 0;
}

int homa_abort(struct homa_socket *sock, uint64_t id, int error)
{
	struct end *end = find(sock, id, &sock->name);

	CHECK(end && is_client(end) && error > 0);
	leave(end, ECONNRESET);
	stop(end, error);
	return 0;
}

static int report_end(struct end *end, struct homa_msg *msg)
{
	int error = end->error;

	if (!is_client(end))
		msg->kind = end->from.count ? HOMA_SENT : HOMA_PLACED;
	msg->error = error;
	destroy(end);
	return error ? refuse_with(error) : 0;
}

static void offer(struct end *end, struct homa_msg *msg)
{
	static_assert(sizeof(msg->iov) >= sizeof(end->head), "it holds the head");

	msg->kind = HOMA_OFFER;
	memcpy(msg->iov, end->head, sizeof(end->head));
	enter(end, OFFERED);
}

/* Takes over @bytes. The bpages of a message need not be adjacent. */
static void put_in_pool(struct homa_socket *sock, char *bytes, struct homa_msg *msg)
{
	size_t first = MIN(msg->length, HOMA_BPAGE_SIZE), rest = msg->length - first;

	sock->unreleased[0] = bytes;
	msg->iov[msg->iovcnt++] = (struct iovec) { bytes, first };
	if (rest) {
		sock->unreleased[1] = memcpy(host_allocate(rest), bytes + first, rest);
		memset(bytes + first, 0, rest);
		msg->iov[msg->iovcnt++] = (struct iovec) { sock->unreleased[1], rest };
	}
	sim.pooled_bytes += msg->length;
}

static void deliver(struct end *end, struct homa_msg *msg)
{
	struct end *other = end->other;

	fetch(end, other ? &other->from : NULL);
	if (end->stage == PLACING) {
		msg->kind = HOMA_PLACED;
		scatter(&end->into, end->bytes, end->length);
		host_free(end->bytes);
		end->into = (struct loan) {};
		sim.placed_bytes += end->length;
	} else {
		put_in_pool(end->sock, end->bytes, msg);
	}
	end->bytes = NULL;
	if (!is_client(end)) {
		enter(end, SERVING);
		return;
	}
	destroy(end);
	if (other) {
		other->other = NULL;
		stop(other, 0);
	}
}

/* Returns false if the failure has no event. */
static bool fail_now(struct end *end, int error)
{
	bool reported = is_client(end) || end->stage == OFFERED || end->stage == OVER ||
			end->into.count || end->from.count;

	/* Half of the message is already in the buffer. */
	if (end->stage == PLACING && end->other) {
		fetch(end, &end->other->from);
		scatter(&end->into, end->bytes, MIN(end->length, end->into.length) / 2);
	}
	leave(end, ECONNRESET);
	stop(end, error);
	return reported;
}

static struct end *next_event(struct homa_socket *sock)
{
	if (host.now_ms < sock->asleep_until || chance(sim.delay_percent))
		return NULL;
	while (sock->event_count) {
		struct end *end = sock->events[below(sock->event_count)];

		if (end->stage == PLACING && end->length > end->into.length)
			fail_now(end, EMSGSIZE);
		if (!end->doomed || fail_now(end, ETIMEDOUT))
			return end;
	}
	return NULL;
}

int homa_recv(struct homa_socket *sock, struct homa_msg *msg, int flags)
{
	struct end *end;

	CHECK_EQ(flags, MSG_DONTWAIT);
	homa_release(sock, msg);
	end = next_event(sock);
	*msg = (struct homa_msg) {};
	if (!end)
		return refuse_with(EAGAIN);
	msg->id = end->id;
	msg->cookie = end->cookie;
	msg->peer = end->peer;
	if (end->stage == OVER)
		return report_end(end, msg);
	msg->length = end->length;
	if (end->stage == ARRIVING && !is_client(end) && sim.on_request) {
		struct header header;

		memcpy(&header, end->head, sizeof(header));
		header = header_swap(header);
		sim.on_request(&end->peer.in6, &sock->name.in6, &header);
	}
	if (end->stage == ARRIVING && end->length > OFFER_ABOVE)
		offer(end, msg);
	else
		deliver(end, msg);
	return 0;
}

size_t homa_length(const struct homa_msg *msg)
{
	return msg->length;
}

size_t homa_copy(const struct homa_msg *msg, size_t offset, void *dest,
		 size_t length)
{
	struct iovec head = { (void *)msg->iov, HOMA_HEAD_BYTES };
	struct loan from = msg->kind == HOMA_OFFER ? borrow(&head, 1) :
						     borrow(msg->iov, msg->iovcnt);

	CHECK_EQ(offset, 0);
	length = MIN(length, from.length);
	gather(dest, &from, length);
	return length;
}

int homa_release(struct homa_socket *sock, struct homa_msg *msg)
{
	CHECK(sock->unreleased[0] == (msg->iovcnt ? msg->iov[0].iov_base : NULL));
	empty_pool(sock);
	msg->iovcnt = 0;
	msg->length = 0;
	return 0;
}
