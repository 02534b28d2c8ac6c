// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The buffer pool. */
#include "abi.h"

static int set_pool(const struct endpoint *end, void *start, u64 length)
{
	struct homa_rcvbuf_args args = { (uintptr_t)start, length };

	return setsockopt(end->fd, IPPROTO_HOMA, SO_HOMA_RCVBUF, &args, sizeof(args));
}

static struct homa_rcvbuf_args get_pool(const struct endpoint *end)
{
	struct homa_rcvbuf_args args = { 1, 1 };
	socklen_t length = sizeof(args);

	OK(getsockopt(end->fd, IPPROTO_HOMA, SO_HOMA_RCVBUF, &args, &length));
	return args;
}

static long pool_free(const struct endpoint *end)
{
	return socket_info(end).bpool_avail_bytes;
}

TEST(the_pool_is_checked_and_set_once)
{
	u8 *region = map_memory(NULL, POOL_BYTES, WRITABLE, MAP_PRIVATE);
	long least = 2000000 + HOMA_BPAGE_SIZE;
	struct endpoint end = open_bare(AF_INET);

	CHECK_ERRNO(set_pool(&end, region + 8, least), EINVAL);
	CHECK_ERRNO(set_pool(&end, region, least - 1), EINVAL);
	CHECK_ERRNO(set_pool(&end, region, (4ULL << 30) + HOMA_BPAGE_SIZE), EINVAL);
	CHECK_ERRNO(set_pool(&end, (void *)4096, least), EFAULT);
	CHECK_ERRNO(setsockopt(end.fd, IPPROTO_HOMA, SO_HOMA_RCVBUF, region, 8), EINVAL);
	CHECK_ERRNO(setsockopt(end.fd, IPPROTO_HOMA, SO_HOMA_RCVBUF, BAD_POINTER, 16), EFAULT);
	CHECK_EQ(get_pool(&end).start, 0);
	CHECK_EQ(get_pool(&end).length, 0);

	OK(set_pool(&end, region, least));
	CHECK_ERRNO(set_pool(&end, region, POOL_BYTES), EINVAL);
	CHECK_EQ(get_pool(&end).start, (uintptr_t)region);
	CHECK_EQ(get_pool(&end).length, least - least % HOMA_BPAGE_SIZE);
	CHECK_EQ(pool_free(&end), get_pool(&end).length);
}

TEST(held_messages_never_overlap)
{
	static const int lengths[] = { 1, 65535, 100, 65536, 40000, 65537, 40000, 1000000, 7 };
	struct message held[ARRAY_SIZE(lengths)];
	struct pair pair = open_pair(AF_INET);

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		request(&pair.client, pair.to, lengths[i], i);
		held[i] = take(&pair.server, lengths[i], i);
		for (u32 page = 0; page + 1 < held[i].args.num_bpages; page++)
			CHECK_EQ(held[i].args.bpage_offsets[page] % HOMA_BPAGE_SIZE, 0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		check_bytes(&pair.server, &held[i], 0, pattern(i));
		OK(give_back(&pair.server, &held[i]));
	}
	/* Short messages may keep a bpage open for the next ones. */
	CHECK_IN(pool_free(&pair.server), POOL_BYTES - HOMA_BPAGE_SIZE, POOL_BYTES);
}

TEST(recvmsg_takes_buffers_even_when_it_fails)
{
	struct pair pair = open_pair(AF_INET);
	struct message held, message;

	request(&pair.client, pair.to, 3 * HOMA_BPAGE_SIZE, 1);
	held = take(&pair.server, 3 * HOMA_BPAGE_SIZE, 1);
	CHECK_EQ(pool_free(&pair.server), POOL_BYTES - 3 * HOMA_BPAGE_SIZE);

	message = (struct message){ .args.num_bpages = 1 };
	message.args.bpage_offsets[0] = held.args.bpage_offsets[2];
	CHECK_ERRNO(recv_args(&pair.server, &message, MSG_DONTWAIT), EAGAIN);
	CHECK_EQ(message.args.num_bpages, 0);
	CHECK_EQ(pool_free(&pair.server), POOL_BYTES - 2 * HOMA_BPAGE_SIZE);

	/* Entries before a bad one are taken, and those after it are not. */
	message.args = (struct homa_recvmsg_args){
		.num_bpages = 3,
		.bpage_offsets = {
			held.args.bpage_offsets[0], POOL_BYTES, held.args.bpage_offsets[1],
		},
	};
	CHECK_ERRNO(recv_args(&pair.server, &message, MSG_DONTWAIT), EINVAL);
	CHECK_EQ(message.args.num_bpages, 0);
	CHECK_EQ(pool_free(&pair.server), POOL_BYTES - HOMA_BPAGE_SIZE);
}

TEST(the_release_ioctl_takes_each_buffer_once)
{
	struct homa_release_args many = { HOMA_MAX_BPAGES + 1 }, reserved = { 0, 1 };
	struct pair pair = open_pair(AF_INET);
	struct message held;

	request(&pair.client, pair.to, 2 * HOMA_BPAGE_SIZE, 1);
	held = take(&pair.server, 2 * HOMA_BPAGE_SIZE, 1);
	request(&pair.client, pair.to, HOMA_BPAGE_SIZE, 2);
	WAIT_FOR(pool_free(&pair.server) == POOL_BYTES - 3 * HOMA_BPAGE_SIZE);
	CHECK_ERRNO(ioctl(pair.server.fd, HOMAIOCRELEASE, &many), EINVAL);
	CHECK_ERRNO(ioctl(pair.server.fd, HOMAIOCRELEASE, &reserved), EINVAL);
	CHECK_ERRNO(ioctl(pair.server.fd, HOMAIOCRELEASE, BAD_POINTER), EFAULT);
	CHECK_ERRNO(give_back((struct endpoint[]){ open_bare(AF_INET) }, &held), EINVAL);
	OK(give_back(&pair.server, &held));
	CHECK_ERRNO(give_back(&pair.server, &held), EINVAL);
	CHECK_EQ(pool_free(&pair.server), POOL_BYTES - HOMA_BPAGE_SIZE);
	take(&pair.server, HOMA_BPAGE_SIZE, 2);
}

TEST(a_full_pool_resumes_shortest_first)
{
	struct pair pair = open_pair(AF_INET);
	struct message held[4], message;
	u64 longer, shorter;

	for (int i = 0; i < 4; i++) {
		request(&pair.client, pair.to, 1000000, i);
		held[i] = take(&pair.server, 1000000, i);
	}
	longer = request(&pair.client, pair.to, 900000, 5) + 1;
	shorter = request(&pair.client, pair.to, 800000, 6) + 1;
	WAIT_FOR(rpc_info(&pair.server, longer).flags & HOMA_RPC_BUF_STALL);
	WAIT_FOR(rpc_info(&pair.server, shorter).flags & HOMA_RPC_BUF_STALL);
	CHECK_ERRNO(receive(&pair.server, &message, 0, MSG_DONTWAIT), EAGAIN);
	OK(give_back(&pair.server, &held[0]));
	take(&pair.server, 800000, 6);
	CHECK(rpc_info(&pair.server, longer).flags & HOMA_RPC_BUF_STALL);
	OK(give_back(&pair.server, &held[1]));
	take(&pair.server, 900000, 5);
}

TEST(a_response_waits_for_a_late_pool)
{
	struct pair pair = open_pair(AF_INET);
	struct endpoint client = open_bare(AF_INET);
	struct message held;

	request(&client, pair.to, 100, 1);
	held = take(&pair.server, 100, 1);
	reply(&pair.server, &held, 5000, 2);
	WAIT_FOR(metric("packets_rcvd_DATA") >= 2);
	add_pool(&client, POOL_BYTES);
	set_timeout(&client, SO_RCVTIMEO, PATIENCE_MS);
	take(&client, 5000, 2);
}

TEST(an_unwritable_pool_loses_only_that_rpc)
{
	struct pair pair = open_pair(AF_INET);
	u64 id = request(&pair.client, pair.to, 100, 1);
	struct message message = take(&pair.server, 100, 1);

	OK(mprotect(pair.client.pool, POOL_BYTES, PROT_READ));
	reply(&pair.server, &message, 2 * HOMA_BPAGE_SIZE, 2);
	CHECK_ERRNO(receive(&pair.client, &message, 0, 0), EFAULT);
	CHECK_EQ(message.args.id, id);
	WAIT_FOR(pool_free(&pair.client) == POOL_BYTES);
	OK(mprotect(pair.client.pool, POOL_BYTES, WRITABLE));
	start_echo(&pair.server);
	echo(&pair.client, pair.to, 5000);
}
