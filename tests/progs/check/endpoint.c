// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Homa sockets without libhoma, so that the tests see the ABI itself. */
#include "../kit/raw.h"
#include "host.h"

struct endpoint open_bare(int family)
{
	return (struct endpoint){ OK(socket(family, SOCK_DGRAM, IPPROTO_HOMA)), family };
}

void add_pool(struct endpoint *end, size_t bytes)
{
	end->pool = map_memory(NULL, bytes, WRITABLE, MAP_PRIVATE | MAP_NORESERVE);
	CHECK(end->pool != MAP_FAILED);
	end->pool_bytes = bytes;
	OK(raw_set_pool(end->fd, end->pool, bytes));
}

struct endpoint open_client(int family)
{
	struct endpoint end = open_bare(family);

	add_pool(&end, POOL_BYTES);
	set_timeout(&end, SO_RCVTIMEO, PATIENCE_MS);
	return end;
}

struct endpoint open_server(int family, int port)
{
	union address any = { .in6 = { .sin6_family = family, .sin6_port = htons(port) } };
	struct endpoint end = open_client(family);

	OK(bind(end.fd, &any.any, sizeof(any)));
	return end;
}

void close_endpoint(struct endpoint *end)
{
	OK(close(end->fd));
	if (end->pool)
		munmap(end->pool, end->pool_bytes);
}

int bind_to(const struct endpoint *end, int node, int port)
{
	union address address = address_of(end->family, node, port);

	return bind(end->fd, &address.any, sizeof(address));
}

int local_port(const struct endpoint *end)
{
	union address address = {};
	socklen_t length = sizeof(address);

	OK(getsockname(end->fd, &address.any, &length));
	return port_of(&address);
}

void set_int(const struct endpoint *end, int level, int name, int value)
{
	OK(setsockopt(end->fd, level, name, &value, sizeof(value)));
}

void set_timeout(const struct endpoint *end, int name, long ms)
{
	struct timeval time = { ms / 1000, ms % 1000 * 1000 };

	OK(setsockopt(end->fd, SOL_SOCKET, name, &time, sizeof(time)));
}

int poll_now(const struct endpoint *end)
{
	struct pollfd fd = { end->fd, POLLIN | POLLRDNORM | POLLOUT | POLLWRNORM };

	OK(poll(&fd, 1, 0));
	return fd.revents;
}

long unread_bytes(const struct endpoint *end)
{
	u32 memory[9];
	socklen_t length = sizeof(memory);

	OK(getsockopt(end->fd, SOL_SOCKET, SO_MEMINFO, memory, &length));
	return memory[0];
}

struct homa_info socket_info(const struct endpoint *end)
{
	struct homa_info info = {};

	OK(ioctl(end->fd, HOMAIOCINFO, &info));
	return info;
}

/* All zeros if there is no such RPC. */
struct homa_rpc_info rpc_info(const struct endpoint *end, u64 id)
{
	struct homa_rpc_info rpcs[64];
	struct homa_info info = { (uintptr_t)rpcs, sizeof(rpcs) };

	OK(ioctl(end->fd, HOMAIOCINFO, &info));
	CHECK(info.num_rpcs <= ARRAY_SIZE(rpcs));
	for (u32 i = 0; i < info.num_rpcs; i++)
		if (rpcs[i].id == id)
			return rpcs[i];
	return (struct homa_rpc_info){};
}

int abort_rpc(const struct endpoint *end, u64 id, int error)
{
	return ioctl(end->fd, HOMAIOCABORT, &(struct homa_abort_args){ id, error });
}

static int send_parts(const struct endpoint *end, const union address *to, struct iovec *parts,
		      size_t count, struct homa_sendmsg_args *args, int flags)
{
	struct msghdr header = raw_send_header(to, sizeof(*to), parts, count, args);

	return sendmsg(end->fd, &header, flags);
}

int send_args(const struct endpoint *end, const union address *to, const void *data,
	      size_t length, struct homa_sendmsg_args *args, int flags)
{
	return send_parts(end, to, &(struct iovec){ (void *)data, length }, 1, args, flags);
}

long recv_args(const struct endpoint *end, struct message *message, int flags)
{
	struct msghdr header = raw_receive_header(&message->from, sizeof(message->from),
						  &message->args);

	message->length = recvmsg(end->fd, &header, flags);
	return message->length;
}

long receive(const struct endpoint *end, struct message *message, u64 id, int flags)
{
	*message = (struct message){ .args.id = id };
	return recv_args(end, message, flags);
}

int give_back(const struct endpoint *end, const struct message *message)
{
	struct homa_release_args args = { message->args.num_bpages };

	memcpy(args.bpage_offsets, message->args.bpage_offsets, sizeof(args.bpage_offsets));
	return ioctl(end->fd, HOMAIOCRELEASE, &args);
}

u64 request(const struct endpoint *end, union address to, size_t length, u32 tag)
{
	struct homa_sendmsg_args args = { .completion_cookie = tag };

	CHECK_EQ(send_args(end, &to, pattern(tag), length, &args, 0), 0);
	return args.id;
}

u64 request_private(const struct endpoint *end, union address to, size_t length, u32 tag)
{
	struct homa_sendmsg_args args = { .completion_cookie = tag, .flags = HOMA_SENDMSG_PRIVATE };

	CHECK_EQ(send_args(end, &to, pattern(tag), length, &args, 0), 0);
	return args.id;
}

void reply(const struct endpoint *end, const struct message *to, size_t length, u32 tag)
{
	struct homa_sendmsg_args args = { .id = to->args.id };

	CHECK_EQ(send_args(end, &to->from, pattern(tag), length, &args, 0), 0);
}

static int parts_of(const struct endpoint *end, const struct message *message,
		    struct iovec parts[HOMA_MAX_BPAGES])
{
	int count = raw_parts(parts, end->pool, &message->args, message->length);

	CHECK_EQ(message->args.num_bpages, count);
	for (int i = 0; i < count; i++)
		CHECK_IN(message->args.bpage_offsets[i], 0, end->pool_bytes - parts[i].iov_len);
	return count;
}

/* Compares a message with @expected, both from byte @from of the first bpage on. */
void check_bytes(const struct endpoint *end, const struct message *message, size_t from,
		 const u8 *expected)
{
	struct iovec parts[HOMA_MAX_BPAGES] = {};
	int count = parts_of(end, message, parts);

	parts[0].iov_base = (u8 *)parts[0].iov_base + from;
	parts[0].iov_len -= from;
	CHECK_EQ(from + matching_bytes(parts, count, expected + from), message->length);
}

/* Receives the next message, which must be pattern(tag). */
struct message take(const struct endpoint *end, size_t length, u32 tag)
{
	struct message message;

	if (receive(end, &message, 0, 0) != (long)length)
		FAIL("message %u: expected %zu bytes, got %ld (%m)", tag, length, message.length);
	check_bytes(end, &message, 0, pattern(tag));
	return message;
}

static void *serve_echo(void *arg)
{
	const struct endpoint *server = arg;
	struct message message = {};

	for (;;) {
		struct iovec parts[HOMA_MAX_BPAGES];
		struct homa_sendmsg_args args = {};

		message.args.id = 0;
		if (recv_args(server, &message, 0) < 0) {
			if (errno == ESHUTDOWN)
				break;
			if (errno != EAGAIN)
				FAIL("echo server: %m");
			continue;
		}
		args.id = message.args.id;
		/* If this fails, the client says so. */
		send_parts(server, &message.from, parts, parts_of(server, &message, parts),
			   &args, 0);
	}
	free(arg);
	return NULL;
}

/* Echoes requests in another thread until the socket is shut down. */
void start_echo(struct endpoint *server)
{
	struct endpoint *copy = malloc(sizeof(*copy));

	CHECK(copy);
	*copy = *server;
	pthread_detach(spawn(serve_echo, copy));
}

void echo(const struct endpoint *client, union address to, size_t length)
{
	static atomic_uint tags;
	u32 tag = ++tags;
	struct message response;
	u64 id = request_private(client, to, length, tag);

	CHECK_EQ(receive(client, &response, id, 0), length);
	CHECK_EQ(response.args.completion_cookie, tag);
	check_bytes(client, &response, 0, pattern(tag));
	OK(give_back(client, &response));
}
