// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Echo over Homa, without libhoma, so that any module with our ABI can run it. */
#include <err.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "../../tests/progs/kit/raw.h"
#include "echo.h"

#define POOL_BYTES	(32 << 20)

/* One of many client sockets; the first has a larger pool. */
#define SMALL_POOL_BYTES	(4 << 20)

struct endpoint {
	int fd;
	unsigned char *pool;
	struct homa_recvmsg_args received;	/* given back by the next call */
};

struct caller {
	__u64 id;
	union homa_addr address;
};

static unsigned char message[HOMA_MAX_MESSAGE_LENGTH];
static struct endpoint clients[ECHO_MAX_PEERS];

static void open_endpoint(struct endpoint *self, const union homa_addr *address, size_t bytes)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE |
		    (bytes == POOL_BYTES ? MAP_POPULATE : 0);

	self->fd = bound_socket(SOCK_DGRAM, IPPROTO_HOMA, address);
	/* cppcheck-suppress invalidFunctionArg */
	self->pool = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
	if (self->pool == MAP_FAILED)
		err(1, "mmap");
	/* A huge page for each of many sockets would fill the guest's memory. */
	madvise(self->pool, bytes, MADV_NOHUGEPAGE);
	if (raw_set_pool(self->fd, self->pool, bytes))
		err(1, "SO_HOMA_RCVBUF");
}

static void transmit(int fd, struct caller *to, struct iovec *parts, int count)
{
	struct homa_sendmsg_args args = { .id = to->id };
	struct msghdr header = raw_send_header(&to->address, sizeof(to->address),
					       parts, count, &args);

	if (sendmsg(fd, &header, 0) < 0)
		err(1, "sendmsg");
}

static int receive(struct endpoint *self, union homa_addr *from)
{
	struct msghdr header = raw_receive_header(from, from ? sizeof(*from) : 0, &self->received);
	int length;

	self->received.id = 0;
	length = recvmsg(self->fd, &header, 0);
	if (length < 0)
		err(1, "recvmsg");
	return length;
}

static void serve(void)
{
	struct caller *held = calloc(opt.hold, sizeof(*held));
	struct iovec parts[HOMA_MAX_BPAGES];
	struct endpoint self = {};

	if (!held)
		err(1, "calloc");
	open_endpoint(&self, &opt.server, POOL_BYTES);
	announce_ready();
	for (long serial = 0;; serial++) {
		struct caller *newest = &held[serial % opt.hold];
		int length = receive(&self, &newest->address);
		int count;

		newest->id = self.received.id;
		if (serial + 1 < opt.hold)
			continue;
		count = raw_parts(parts, self.pool, &self.received, length);
		transmit(self.fd, &held[(serial + 1) % opt.hold], parts, count);
	}
}

static void open_clients(void)
{
	if (!opt.sources)
		open_endpoint(clients, given_source(), POOL_BYTES);
	for (int i = 0; i < opt.sources; i++) {
		union homa_addr source = address_plus(opt.source, i);

		open_endpoint(&clients[i], &source, i ? SMALL_POOL_BYTES : POOL_BYTES);
	}
}

static struct endpoint *client_for(long serial)
{
	return &clients[opt.sources ? serial % opt.sources : 0];
}

static void request(long serial)
{
	struct caller to = { .address = address_plus(opt.server, serial % opt.peers) };
	struct iovec whole = { message, opt.size };

	transmit(client_for(serial)->fd, &to, &whole, 1);
}

static void response(long serial)
{
	int length = receive(client_for(serial), NULL);

	if (length != opt.size)
		errx(1, "sent %d bytes but got %d back", opt.size, length);
}

const struct transport homa_transport = {
	.name = "homa", .serve = serve, .open = open_clients,
	.request = request, .response = response,
};
