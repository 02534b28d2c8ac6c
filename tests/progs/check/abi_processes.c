// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* One socket in several processes: no message is ever put together from two pools. */
#include <linux/filter.h>

#include "abi.h"

#define LENGTH		600000
#define CALLS		12
#define POOL_AT		((void *)0x200000000)
#define CANARY		0x5a

static void set_pool_at(struct endpoint *end, void *pool)
{
	struct homa_rcvbuf_args args = { (uintptr_t)pool, POOL_BYTES };

	CHECK(pool != MAP_FAILED);
	end->pool = pool;
	end->pool_bytes = POOL_BYTES;
	OK(setsockopt(end->fd, IPPROTO_HOMA, SO_HOMA_RCVBUF, &args, sizeof(args)));
}

static struct pair open_pair_with(void *pool)
{
	struct pair pair = { .to = address_of(AF_INET, LOOPBACK, SERVER_PORT) };

	host_bare(1);
	set_mtu("lo", 1500);
	pair.client = open_client(AF_INET);
	pair.server = open_bare(AF_INET);
	set_pool_at(&pair.server, pool);
	OK(bind_to(&pair.server, LOOPBACK, SERVER_PORT));
	return pair;
}

/* The link is slow enough that workers are woken for parts of each request. */
static void serve_with_workers(int sharing, int receive_limit)
{
	struct pair pair = open_pair_with(map_memory(NULL, POOL_BYTES, WRITABLE, sharing));

	set_sysctl("link_mbps", 100);
	if (receive_limit)
		set_int(&pair.server, SOL_SOCKET, SO_RCVBUF, receive_limit);
	for (int i = 0; i < 2; i++) {
		if (OK(fork()))
			continue;
		start_echo(&pair.server);
		pause();
	}
	for (int i = 0; i < CALLS; i++)
		echo(&pair.client, pair.to, LENGTH);
}

TEST(forked_workers_share_a_shared_pool)
{
	serve_with_workers(MAP_SHARED, 0);
}

TEST(forked_workers_each_use_their_copy_of_a_private_pool)
{
	serve_with_workers(MAP_PRIVATE, 0);
}

TEST(so_they_do_when_a_message_is_longer_than_so_rcvbuf)
{
	serve_with_workers(MAP_PRIVATE, LENGTH / 4);
}

/* Together they hold more than the pool. */
TEST(a_dead_workers_buffers_come_back)
{
	struct pair pair = open_pair_with(map_memory(NULL, POOL_BYTES, WRITABLE, MAP_PRIVATE));

	for (int i = 0; i < 2 * POOL_BYTES / LENGTH; i++) {
		pid_t worker;

		request(&pair.client, pair.to, LENGTH, i);
		worker = OK(fork());
		if (!worker) {
			take(&pair.server, LENGTH, i);
			_exit(0);
		}
		reap(worker);
	}
}

/* Nobody is told that there is something to read until the space has come back. */
TEST(they_come_back_for_a_reader_that_only_polls)
{
	struct pair pair = open_pair_with(map_memory(NULL, POOL_BYTES, WRITABLE, MAP_PRIVATE));
	const int length = 15 * HOMA_BPAGE_SIZE, fitting = POOL_BYTES / length;
	pid_t worker = OK(fork());

	for (int i = 0; i < fitting; i++) {
		if (worker)
			request(&pair.client, pair.to, length, 1);
		else
			take(&pair.server, length, 1);
	}
	if (!worker)
		_exit(0);
	reap(worker);
	request(&pair.client, pair.to, length, 2);
	WAIT_FOR(poll_now(&pair.server) & POLLIN);
	take(&pair.server, length, 2);
}

static void release_in_child(const struct endpoint *end, const struct message *held)
{
	pid_t child = OK(fork());

	if (!child) {
		OK(give_back(end, held));
		_exit(0);
	}
	reap(child);
}

/* A new worker's first read takes back what dead ones held. */
static void start_another_worker(const struct endpoint *end)
{
	pid_t worker = OK(fork());
	struct message message;

	if (!worker) {
		CHECK_ERRNO(receive(end, &message, 0, MSG_DONTWAIT), EAGAIN);
		_exit(0);
	}
	reap(worker);
}

/* If it came back twice, that would free the next message's space. */
TEST(a_buffer_that_a_worker_left_to_another_process_comes_back_once)
{
	struct message *held = map_memory(NULL, sizeof(*held), WRITABLE, MAP_SHARED);

	for (int i = 0; i < 4; i++) {
		void *pool = map_memory(NULL, POOL_BYTES, WRITABLE, MAP_PRIVATE);
		struct pair pair = open_pair_with(pool);
		bool by_owner = i % 2, late = i / 2;
		pid_t worker;

		request(&pair.client, pair.to, HOMA_BPAGE_SIZE, 1);
		worker = OK(fork());
		if (!worker) {
			*held = take(&pair.server, HOMA_BPAGE_SIZE, 1);
			_exit(0);
		}
		reap(worker);
		if (late)
			start_another_worker(&pair.server);
		if (by_owner)
			OK(give_back(&pair.server, held));
		else
			release_in_child(&pair.server, held);
		request(&pair.client, pair.to, HOMA_BPAGE_SIZE, 2);
		*held = take(&pair.server, HOMA_BPAGE_SIZE, 2);
		start_another_worker(&pair.server);
		CHECK_EQ(socket_info(&pair.server).bpool_avail_bytes, POOL_BYTES - HOMA_BPAGE_SIZE);
		release_in_child(&pair.server, held);
		CHECK_EQ(socket_info(&pair.server).bpool_avail_bytes, POOL_BYTES);
	}
}

/* Drop the packets whose bytes 4 to 7, which hold DATA's offset, are @limit or more. */
static void accept_only_below(struct endpoint *end, u32 limit)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 4),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, limit, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, 0),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
	};
	struct sock_fprog program = { ARRAY_SIZE(code), code };

	OK(setsockopt(end->fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)));
}

TEST(a_message_begun_in_one_private_pool_arrives_whole_in_another)
{
	struct pair pair = open_pair_with(map_memory(NULL, POOL_BYTES, WRITABLE, MAP_PRIVATE));
	struct message message;
	pid_t child = OK(fork());

	if (!child) {
		raise(SIGSTOP);
		take(&pair.server, 1000000, 1);
		_exit(0);
	}
	OK(waitpid(child, NULL, WUNTRACED));
	set_sysctl("timeout_ticks", 600000);
	accept_only_below(&pair.server, 300000);
	request(&pair.client, pair.to, 1000000, 1);
	WAIT_FOR(poll_now(&pair.server) & POLLIN);
	CHECK_ERRNO(receive(&pair.server, &message, 0, MSG_DONTWAIT), EAGAIN);
	accept_only_below(&pair.server, UINT32_MAX);
	kill(child, SIGCONT);
	reap(child);
}

/* The pool's addresses hold something else here, which must stay as it is. */
static void check_refused(int fd)
{
	u8 *canary = map_memory(POOL_AT, POOL_BYTES, WRITABLE, MAP_PRIVATE | MAP_FIXED);
	struct endpoint end = { fd, AF_INET };
	struct message message;

	memset(canary, CANARY, POOL_BYTES);
	CHECK_ERRNO(receive(&end, &message, 0, 0), EFAULT);
	for (int i = 0; i < POOL_BYTES; i += 64)
		CHECK_EQ(canary[i], CANARY);
}

static __constructor void after_exec(void)
{
	long fd = env_number("HOMA_INHERITED_FD", 0);

	if (fd) {
		check_refused(fd);
		_exit(0);
	}
}

TEST(after_exec_the_pool_is_gone_and_the_message_stays)
{
	for (int shared = 0; shared < 2; shared++) {
		int flags = MAP_FIXED | (shared ? MAP_SHARED : MAP_PRIVATE);
		struct pair pair = open_pair_with(map_memory(POOL_AT, POOL_BYTES, WRITABLE, flags));
		char setting[40];
		pid_t child;

		request(&pair.client, pair.to, 1000, 1);
		snprintf(setting, sizeof(setting), "HOMA_INHERITED_FD=%d", pair.server.fd);
		child = OK(fork());
		if (!child)
			OK(execle("/proc/self/exe", "check", NULL, (char *[]){ setting, NULL }));
		reap(child);
		take(&pair.server, 1000, 1);
	}
}

/* Sends @fd, or with -1 receives one. */
static int pass_descriptor(int channel, int fd)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(fd))];
	} control = { { CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr header = { .msg_control = &control, .msg_controllen = sizeof(control) };

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	OK(fd < 0 ? recvmsg(channel, &header, 0) : sendmsg(channel, &header, 0));
	memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	return fd;
}

TEST(a_passed_socket_works_only_with_the_pools_own_memory)
{
	int memory = OK(memfd_create("pool", 0)), channel[2];

	OK(ftruncate(memory, POOL_BYTES));
	OK(socketpair(AF_UNIX, SOCK_DGRAM, 0, channel));
	for (int shared = 0; shared < 2; shared++) {
		int flags = MAP_FIXED | (shared ? MAP_SHARED : MAP_PRIVATE);
		struct endpoint passed = { -1, AF_INET, NULL, POOL_BYTES };
		pid_t child = OK(fork());
		struct pair pair;

		if (!child) {
			passed.fd = pass_descriptor(channel[1], -1);
			check_refused(passed.fd);
			passed.pool = mmap(POOL_AT, POOL_BYTES, WRITABLE, flags, memory, 0);
			if (shared)
				take(&passed, LENGTH, 1);
			_exit(0);
		}
		pair = open_pair_with(mmap(POOL_AT, POOL_BYTES, WRITABLE, flags, memory, 0));
		request(&pair.client, pair.to, LENGTH, 1);
		pass_descriptor(channel[0], pair.server.fd);
		reap(child);
		if (!shared)
			take(&pair.server, LENGTH, 1);
	}
}
