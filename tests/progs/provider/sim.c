// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "address.h"
#include "provider.h"
#include "sim.h"
#include "socket.h"

#define SOCKETS_MAX	64
#define MESSAGE_COST	1000	/* of send memory, beyond the payload */

struct homa_socket {
	union homa_addr name;
	size_t charged;
	size_t sent[SOCKETS_MAX];	/* messages to each socket, by slot */
	int slot;
	int fd;
};

enum stage { REQUESTED, SERVING, ANSWERED };

struct sim_rpc {
	LIST_ENTRY(sim_rpc) link;
	struct homa_socket *client;	/* NULL once it has given up */
	struct homa_socket *server;	/* NULL once it has gone */
	union homa_addr from;
	uint64_t id, cookie;
	enum stage stage;
	enum wire_type type;
	size_t index;
	int error;
	char *bytes;			/* on their way */
	size_t length;
	size_t client_charge, server_charge;
};

struct sim sim;

LIST_HEAD(sim_rpc_list, sim_rpc);

static struct sim_rpc_list rpcs;
static struct homa_socket *sockets[SOCKETS_MAX];
static uint64_t last_id;
static unsigned short random_state[3];

void sim_reset(unsigned int new_seed)
{
	CHECK_EQ(sim.rpcs, 0);
	sim = (struct sim) { .send_memory = 100000000 };
	seed = new_seed;
	random_state[0] = 0x330e;
	random_state[1] = new_seed;
	random_state[2] = new_seed >> 16;
}

unsigned int below(unsigned int limit)
{
	return erand48(random_state) * limit;
}

bool chance(int percent)
{
	return percent && (int)below(100) < percent;
}

int sim_clock_gettime(clockid_t clock, struct timespec *now)
{
	now->tv_sec = sim.now_ms / 1000;
	now->tv_nsec = sim.now_ms % 1000 * 1000000;
	return 0;
}

ssize_t sim_getrandom(void *buf, size_t size, unsigned int flags)
{
	for (size_t i = 0; i < size; i++)
		((unsigned char *)buf)[i] = below(256);
	return size;
}

void *sim_malloc(size_t size)
{
	return chance(sim.oom_percent) ? NULL : malloc(size);
}

int get_info(const char *host, const char *port, uint64_t flags,
	     const struct fi_info *hints, struct fi_info **info)
{
	return provider.getinfo(FI_VERSION(1, 5), host, port, flags, hints, info);
}

int open_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric)
{
	return provider.fabric(attr, fabric, NULL);
}

int socket_probe(int family)
{
	return 0;
}

int socket_open(struct endpoint *ep)
{
	int slot = 0;

	while (sockets[slot])
		CHECK(++slot < SOCKETS_MAX);
	if (!ep->name.in4.sin_port)
		ep->name.in4.sin_port = htons(HOMA_MIN_DEFAULT_PORT + slot);
	ep->send_memory = sim.send_memory;
	ep->sock = calloc(1, sizeof(*ep->sock));
	CHECK(ep->sock);
	ep->sock->name = ep->name;
	ep->sock->slot = slot;
	ep->sock->fd = eventfd(0, 0);
	sockets[slot] = ep->sock;
	return 0;
}

int homa_fd(const struct homa_socket *sock)
{
	return sock->fd;
}

static char *unload(struct sim_rpc *rpc)
{
	char *bytes = rpc->bytes;

	if (bytes)
		sim.bytes_in_flight -= rpc->length;
	rpc->bytes = NULL;
	return bytes;
}

static void destroy(struct sim_rpc *rpc)
{
	if (rpc->server)
		rpc->server->charged -= rpc->server_charge;
	free(unload(rpc));
	LIST_REMOVE(rpc, link);
	free(rpc);
	sim.rpcs--;
}

/* A request that is on its way may arrive even so. */
static void abandon(struct sim_rpc *rpc)
{
	rpc->client->charged -= rpc->client_charge;
	rpc->client = NULL;
	if (!rpc->server || rpc->stage != REQUESTED || chance(50))
		destroy(rpc);
}

void socket_close(struct homa_socket *sock)
{
	struct sim_rpc *rpc, *next;

	for (rpc = LIST_FIRST(&rpcs); rpc; rpc = next) {
		next = LIST_NEXT(rpc, link);
		if (rpc->server == sock) {
			rpc->server = NULL;
			if (rpc->stage != ANSWERED)
				rpc->error = ENOTCONN;
		}
		if (rpc->client == sock)
			abandon(rpc);
		else if (!rpc->client && !rpc->server)
			destroy(rpc);
	}
	sockets[sock->slot] = NULL;
	close(sock->fd);
	free(sock);
}

static bool refuses(const struct homa_socket *sock, int flags)
{
	CHECK_EQ(flags, MSG_DONTWAIT);
	errno = EAGAIN;
	return sock->charged >= sim.send_memory || chance(sim.refuse_percent);
}

/* Returns what the message costs in send memory. */
static size_t load(struct sim_rpc *rpc, const struct iovec *iov, int count)
{
	size_t length = 0;
	char *end;

	for (int i = 0; i < count; i++)
		length += iov[i].iov_len;
	CHECK(length && length <= HOMA_MAX_MESSAGE_LENGTH);
	rpc->bytes = malloc(length);
	CHECK(rpc->bytes);
	end = rpc->bytes;
	for (int i = 0; i < count; i++)
		end = mempcpy(end, iov[i].iov_base, iov[i].iov_len);
	if (rpc->stage == REQUESTED)
		rpc->type = ((struct prefix *)rpc->bytes)->type;
	if (sim.mangle)
		sim.mangle(rpc->stage == REQUESTED, rpc->bytes, &length);
	rpc->length = length;
	sim.bytes_in_flight += length;
	sim.peak_bytes_in_flight = MAX(sim.peak_bytes_in_flight,
				       sim.bytes_in_flight);
	if (chance(sim.fail_percent))
		rpc->error = ETIMEDOUT;
	return length + MESSAGE_COST;
}

static bool is_message(const struct sim_rpc *rpc)
{
	return rpc->type == WIRE_EAGER || rpc->type == WIRE_ANNOUNCE;
}

int homa_send(struct homa_socket *sock, const struct sockaddr *to,
	      const struct iovec *iov, int iovcnt, uint64_t cookie,
	      uint64_t *id, int flags)
{
	struct sim_rpc *rpc;

	if (refuses(sock, flags))
		return -1;
	rpc = calloc(1, sizeof(*rpc));
	CHECK(rpc);
	last_id += 2;
	rpc->id = last_id;
	rpc->cookie = cookie;
	rpc->client = sock;
	rpc->from = sock->name;
	rpc->client_charge = load(rpc, iov, iovcnt);
	sock->charged += rpc->client_charge;
	for (int i = 0; i < SOCKETS_MAX; i++)
		if (sockets[i] && !address_compare(&sockets[i]->name, (void *)to))
			rpc->server = sockets[i];
	if (!rpc->server)
		rpc->error = ENOTCONN;
	else if (is_message(rpc))
		rpc->index = sock->sent[rpc->server->slot]++;
	LIST_INSERT_HEAD(&rpcs, rpc, link);
	sim.rpcs++;
	*id = rpc->id;
	return 0;
}

static struct sim_rpc *find(uint64_t id)
{
	struct sim_rpc *rpc;

	LIST_FOREACH(rpc, &rpcs, link)
		if (rpc->id == id)
			break;
	return rpc;
}

int homa_reply(struct homa_socket *sock, const struct homa_msg *request,
	       const struct iovec *iov, int iovcnt, int flags)
{
	struct sim_rpc *rpc = find(request->id - 1);

	if (refuses(sock, flags))
		return -1;
	if (!rpc)
		return 0;
	CHECK(rpc->server == sock && rpc->stage == SERVING);
	CHECK(!address_compare(&request->peer, &rpc->from));
	rpc->stage = ANSWERED;
	rpc->server_charge = load(rpc, iov, iovcnt);
	sock->charged += rpc->server_charge;
	if (rpc->type == WIRE_PULL)
		sim.pulled_bytes += rpc->length - sizeof(struct prefix);
	if (!rpc->client)
		destroy(rpc);
	return 0;
}

int homa_abort(struct homa_socket *sock, uint64_t id, int error)
{
	struct sim_rpc *rpc = find(id);

	CHECK(rpc && rpc->client == sock && !error);
	abandon(rpc);
	return 0;
}

static bool is_news_for_client(const struct sim_rpc *rpc)
{
	return rpc->error || (rpc->stage == ANSWERED &&
			      !(sim.hold_payload && rpc->type == WIRE_PULL));
}

static struct sim_rpc *pick(const struct homa_socket *sock)
{
	struct sim_rpc *rpc, *picked = NULL;
	int seen = 0;

	LIST_FOREACH(rpc, &rpcs, link)
		if (((rpc->client == sock && is_news_for_client(rpc)) ||
		     (rpc->server == sock && rpc->stage == REQUESTED)) &&
		    !below(++seen))
			picked = rpc;
	return picked;
}

static void hand_over(struct sim_rpc *rpc, struct homa_msg *msg)
{
	msg->length = rpc->length;
	msg->iov[0].iov_base = unload(rpc);
	msg->iovcnt = 1;
}

int homa_recv(struct homa_socket *sock, struct homa_msg *msg, int flags)
{
	struct sim_rpc *rpc = chance(sim.delay_percent) ? NULL : pick(sock);
	int error;

	CHECK_EQ(flags, MSG_DONTWAIT);
	homa_release(sock, msg);
	msg->id = 0;
	errno = EAGAIN;
	if (!rpc)
		return -1;
	if (rpc->server == sock && rpc->stage == REQUESTED) {
		hand_over(rpc, msg);
		msg->id = rpc->id + 1;
		msg->peer = rpc->from;
		rpc->stage = SERVING;
		if (sim.on_message && is_message(rpc))
			sim.on_message(&rpc->from.in6, &sock->name.in6, rpc->index);
		return 0;
	}
	error = rpc->error;
	msg->id = rpc->id;
	msg->cookie = rpc->cookie;
	if (!error)
		hand_over(rpc, msg);
	abandon(rpc);
	errno = error;
	return error ? -1 : 0;
}

size_t homa_copy(const struct homa_msg *msg, size_t offset, void *dest,
		 size_t length)
{
	if (offset >= msg->length)
		return 0;
	length = MIN(length, msg->length - offset);
	memcpy(dest, (char *)msg->iov[0].iov_base + offset, length);
	return length;
}

int homa_release(struct homa_socket *sock, struct homa_msg *msg)
{
	if (msg->iovcnt)
		free(msg->iov[0].iov_base);
	msg->iovcnt = 0;
	msg->length = 0;
	return 0;
}
