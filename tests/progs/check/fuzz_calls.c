// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* System calls that are nearly right, on a host with only a loopback device. */
#include <sys/sendfile.h>
#include <sys/uio.h>

#include "exchange.h"
#include "fuzz.h"

#include <linux/sockios.h>

#define SOCKETS		4
#define FIRST_PORT	5000
#define PAGE		4096
#define SCRATCH_BYTES	(256 * PAGE)

static struct endpoint ends[SOCKETS];
static struct message last[SOCKETS];
static u64 last_sent[SOCKETS];
static struct homa_event last_event[SOCKETS];
static struct homa_send_op last_op[SOCKETS];
static long successes, failures, events[HOMA_EVENT_SENT + 1];

/* Every message that is lent or placed uses this. */
static struct buffer *scratch;

/* A writable page, a read-only page and a hole */
static u8 *arena;

static void *maybe_bad(void *good, size_t size)
{
	u8 *straddling = arena + PAGE - roll(MIN(size, PAGE) + 1);

	switch (roll(32)) {
	case 0:
		return NULL;
	case 1:
		return (void *)-PAGE;
	case 2:
		return arena + 2 * PAGE - roll(size + 1) % PAGE;
	case 3:
		if (good)
			memcpy(straddling, good, arena + PAGE - straddling);
		return straddling;
	}
	return good;
}

static u64 maybe_awkward(u64 good)
{
	return roll(16) ? good : awkward_number();
}

static union address some_address(int i)
{
	int port = roll(8) ? FIRST_PORT + roll(SOCKETS) : roll(3) * 20000;
	union address address = address_of(ends[i].family, roll(16) ? LOOPBACK : 9, port);

	if (!roll(16))
		address = (union address){ .in6 = { ends[i].family, htons(port) } };
	if (!roll(16))
		((u8 *)&address)[roll(sizeof(address))] = roll(256);
	address.any.sa_family = maybe_awkward(address.any.sa_family);
	return address;
}

static long call_sendmsg(int i)
{
	bool replying = roll(2) && last[i].args.id % 2;
	union address to = replying ? last[i].from : some_address(i);
	struct homa_sendmsg_args args = {
		maybe_awkward(replying ? last[i].args.id : 0), maybe_awkward(0),
		maybe_awkward(roll(2)), maybe_awkward(0),
	};
	struct iovec parts[3];
	struct msghdr header = {
		maybe_bad(&to, sizeof(to)), maybe_awkward(sizeof(to)), parts, 1 + roll(3),
		maybe_bad(&args, sizeof(args)), maybe_awkward(0),
	};
	long result;

	for (int n = 0; n < 3; n++) {
		parts[n].iov_len = roll(50) ? roll(roll(8) ? 1000 : 40000) : awkward_number();
		parts[n].iov_base = maybe_bad((void *)pattern(0), parts[n].iov_len % PAGE);
	}
	result = sendmsg(ends[i].fd, &header, maybe_awkward(0) | MSG_NOSIGNAL);
	if (!result && !replying)
		last_sent[i] = args.id;
	return result;
}

static struct homa_recvmsg_args some_recv_args(int i)
{
	struct homa_recvmsg_args args = last[i].args;

	args.id = maybe_awkward(roll(4) ? 0 : last_sent[i]);
	args.num_bpages = maybe_awkward(args.num_bpages);
	args.reserved = maybe_awkward(0);
	args.bpage_offsets[0] = maybe_awkward(args.bpage_offsets[0]);
	return args;
}

static long call_recvmsg(int i)
{
	struct message message = { .args = some_recv_args(i) };
	struct msghdr header = {
		.msg_name = maybe_bad(&message.from, sizeof(message.from)),
		.msg_namelen = roll(8) ? sizeof(message.from) : roll(sizeof(message.from)),
		.msg_control = maybe_bad(&message.args, sizeof(message.args)),
		.msg_controllen = maybe_awkward(sizeof(message.args)),
	};
	long result = recvmsg(ends[i].fd, &header, maybe_awkward(0));

	if (result >= 0)
		last[i] = message;
	else if (roll(2))
		last[i].args.num_bpages = 0;
	return result;
}

static long call_ioctl(int i)
{
	struct homa_wait_args wait = { some_recv_args(i), roll(2) * roll(100000) };
	struct homa_abort_args abort = {
		maybe_awkward(last_sent[i]), roll(2) ? roll(600) : awkward_number(),
		maybe_awkward(0),
	};
	struct homa_info info = { (uintptr_t)arena + roll(PAGE), awkward_number() };
	struct homa_time_left_args left = {
		maybe_awkward(last[i].args.id), .peer.in6 = last[i].from.in6, !roll(30),
	};
	const struct {
		unsigned long command;
		void *arg;
	} choices[] = {
		{ HOMAIOCWAIT, &wait }, { HOMAIOCRELEASE, &wait.recv.num_bpages },
		{ HOMAIOCABORT, &abort }, { HOMAIOCINFO, &info }, { HOMAIOCRECALL },
		{ HOMAIOCTIMELEFT, &left },
		{ SIOCINQ, arena }, { SIOCOUTQ, arena }, { _IOWR('h', roll(256), u64), arena },
	};
	int n = roll(ARRAY_SIZE(choices));

	/* Stale bytes in the arena could make a wait endless. */
	return ioctl(ends[i].fd, choices[n].command, n ? maybe_bad(choices[n].arg, 32) : &wait);
}

/* Some lengths are awkward, so a buffer that may be written lies just before a hole. */
static u64 some_parts(struct iovec parts[2], bool written)
{
	for (int n = 0; n < 2; n++) {
		parts[n].iov_len = written ? roll(4) ? scratch->length : roll(40000) :
				   roll(30) ? roll(roll(2) ? 1000 : 40000) : scratch->length;
		parts[n].iov_base = scratch->bytes + scratch->length - parts[n].iov_len;
		if (!roll(30))
			parts[n].iov_base = roll(2) ? arena + PAGE : (void *)-PAGE;
		if (!roll(50))
			parts[n].iov_len = awkward_number();
	}
	return roll(30) ? (uintptr_t)parts : (uintptr_t)arena + 2 * PAGE - roll(16);
}

static struct homa_send_op some_op(int i, struct iovec data[2], struct iovec into[2])
{
	bool replying = roll(4) && last_event[i].id % 2;
	struct homa_send_op op = {
		.id = maybe_awkward(replying ? last_event[i].id : 0),
		.data = some_parts(data, false),
		.into = some_parts(into, true),
		.data_count = roll(50) ? 1 + roll(2) : roll(2) * (MAX_PARTS + 1),
		.into_count = roll(replying ? 30 : 2) == 1 ? 1 + roll(2) : 0,
		.flags = maybe_awkward(roll(8) & ~(replying || roll(2) ? HOMA_SEND_PRIVATE : 0)),
		.peer.in6 = replying ? last_event[i].peer.in6 : some_address(i).in6,
		.reserved = !roll(30),
		.timeout_ns = roll(replying ? 30 : 3) ? 0 : maybe_awkward(roll(10000000)),
	};

	return op;
}

static long call_accept(int i)
{
	struct iovec into[2];
	struct homa_accept_args args = {
		maybe_awkward(last_event[i].id), 0, some_parts(into, true),
		roll(30) ? roll(3) : MAX_PARTS + 1 + roll(2) * ~0U / 2, last_event[i].peer,
	};

	return ioctl(ends[i].fd, HOMAIOCACCEPT, roll(30) ? (u8 *)&args : arena + 2 * PAGE - 8);
}

/* Stale bytes in the arena could name any memory, so only the events may lie there. */
static long call_exchange(int i)
{
	struct iovec data[2][2], into[2][2];
	struct homa_send_op ops[2] = { some_op(i, data[0], into[0]), some_op(i, data[1], into[1]) };
	struct homa_event got[2] = {};
	struct homa_exchange_args args = {
		.num_sends = roll(2) * roll(3),
		.num_releases = last_event[i].kind == HOMA_EVENT_POOL && last_event[i].length,
		.num_events = roll(3),
		.flags = roll(30) ? roll(2) : awkward_number(),
		.sends = (uintptr_t)(roll(30) ? ops : BAD_POINTER),
		.releases = (uintptr_t)maybe_bad(last_event[i].bpage_offsets, sizeof(u32)),
		.events = (uintptr_t)maybe_bad(got, sizeof(got)),
		.only = (uintptr_t)(roll(4) ? NULL : maybe_bad(roll(2) ? ops : &last_op[i], 64)),
		.timeout_ns = roll(2) * roll(100000),
	};
	long result = ioctl(ends[i].fd, HOMAIOCEXCHANGE, &args);

	if (args.num_sends)
		last_op[i] = ops[0];
	if (args.num_sends && !(ops[0].id % 2))
		last_sent[i] = ops[0].id;
	last_event[i].length = 0;
	for (int n = 0; n < 2 && got[n].id; n++) {
		CHECK_IN(got[n].kind, HOMA_EVENT_POOL, HOMA_EVENT_SENT);
		events[got[n].kind] += !got[n].error;
		last_event[i] = got[n];
		if (got[n].kind == HOMA_EVENT_OFFER && roll(4))
			call_accept(i);
	}
	return result;
}

static long call_sockopt(int i)
{
	static const int levels[] = { IPPROTO_HOMA, IPPROTO_HOMA, SOL_SOCKET, SOL_IP, SOL_IPV6 };
	int level = levels[roll(ARRAY_SIZE(levels))];
	int name = level == IPPROTO_HOMA ? roll(4) ? SO_HOMA_RCVBUF + roll(3) : SO_HOMA_LARGE :
		   roll(80);
	u64 value[32] = { roll(2) ? 1 : awkward_number(), awkward_number() };
	socklen_t length = roll(4) ? 4U << roll(3) : roll(sizeof(value));

	if (roll(2))
		return getsockopt(ends[i].fd, level, name, maybe_bad(value, length), &length);
	if (level == IPPROTO_HOMA && name == SO_HOMA_RCVBUF)
		value[0] = (uintptr_t)maybe_bad(ends[i].pool, 0) + !roll(4);
	return setsockopt(ends[i].fd, level, name, maybe_bad(value, 0), length);
}

static long call_other(int i)
{
	union address address = some_address(i);
	socklen_t length = roll(4) ? sizeof(address) : roll(sizeof(address));
	int fd = ends[i].fd;

	switch (roll(10)) {
	case 0:
		return bind(fd, &address.any, length);
	case 1:
		return connect(fd, &address.any, length);
	case 2:
		return getsockname(fd, &address.any, &length) |
		       getpeername(fd, &address.any, &length);
	case 3:
		return listen(fd, 1) & accept(fd, NULL, NULL);
	case 4:
		return sendto(fd, arena, 10, MSG_NOSIGNAL, &address.any, length);
	case 5:
		return read(fd, arena, 100) & writev(fd, &(struct iovec){ arena, 100 }, 1);
	case 6:
		return sendfile(fd, ends[roll(SOCKETS)].fd, NULL, 100);
	case 7:
		return munmap(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0), PAGE);
	case 8:
		return roll(4) ? poll_now(&ends[i]) : shutdown(fd, roll(4));
	default:
		return mprotect(ends[i].pool, POOL_BYTES, roll(4) ? WRITABLE : PROT_READ);
	}
}

static void reopen(int i)
{
	if (ends[i].fd)
		close_endpoint(&ends[i]);
	ends[i] = open_bare(roll(2) ? AF_INET : AF_INET6);
	OK(fcntl(ends[i].fd, F_SETFL, O_NONBLOCK));
	if (roll(8))
		add_pool(&ends[i], POOL_BYTES);
	if (roll(4))
		OK(set_large(&ends[i], 1ULL << 40, roll(2) ? 1000 : HOMA_MAX_MESSAGE_LENGTH));
	bind_to(&ends[i], LOOPBACK, FIRST_PORT + i);
	last_event[i] = (struct homa_event){};
	last[i] = (struct message){};
}

static void step(void)
{
	static long (*const calls[])(int i) = {
		call_sendmsg, call_sendmsg, call_recvmsg, call_recvmsg, call_recvmsg,
		call_ioctl, call_sockopt, call_other, call_exchange, call_exchange, call_exchange,
		call_exchange, call_accept,
	};
	int i = roll(SOCKETS);

	if (!ends[i].fd || !roll(150))
		reopen(i);
	if (calls[roll(ARRAY_SIZE(calls))](i) < 0)
		failures++;
	else
		successes++;
}

TEST_FAMILIES(bad_system_calls_harm_nobody)
{
	struct endpoint server;

	host_bare(1);
	arena = map_memory(NULL, 3 * PAGE, WRITABLE, MAP_PRIVATE);
	OK(mprotect(arena + PAGE, PAGE, PROT_READ));
	OK(mprotect(arena + 2 * PAGE, PAGE, PROT_NONE));
	scratch = blank(SCRATCH_BYTES + PAGE);
	scratch->length = SCRATCH_BYTES;
	OK(mprotect(scratch->bytes + SCRATCH_BYTES, PAGE, PROT_NONE));
	server = open_server(variant, SERVER_PORT);
	start_echo(&server);
	fuzz(variant, step);
	note("%ld calls succeeded and %ld failed", successes, failures);
	CHECK(successes > failures / 10 && failures > successes / 10);
	note("%ld, %ld, %ld and %ld events of each kind", events[0], events[1], events[2],
	     events[3]);
	CHECK(events[HOMA_EVENT_OFFER] && events[HOMA_EVENT_PLACED] && metric("zerocopy_bytes"));
	for (int i = 0; i < SOCKETS; i++)
		close_endpoint(&ends[i]);
	WAIT_FOR(!live_rpcs());
	WAIT_FOR(!pinned_pages());
}
