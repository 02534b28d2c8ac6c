// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Buffers that are lent to the kernel, what becomes of them, and the memory that it takes. */
#include <sys/resource.h>

#include "large.h"

#define TAG		9
#define PAGE		4096

static struct listener *server, *client;

static void start(void)
{
	duo_start(AF_INET);
	server = listen_to(&duo.server);
	client = listen_to(&duo.client);
}

static void answer_briefly(const struct homa_event *request)
{
	struct homa_send_op op = reply_op(request, blank(1), 0);

	OK(submit(&duo.server, &op));
}

static void finish_call(const struct buffer *into, u32 tag)
{
	struct homa_event placed = hear(server, HOMA_EVENT_PLACED, 0);

	CHECK_EQ(placed.length, into->length);
	buffer_check(into, into->length, tag);
	answer_briefly(&placed);
	hear(client, HOMA_EVENT_POOL, 0);
}

/* Returns where it will land. */
static struct buffer *lend(const struct buffer *data)
{
	struct homa_send_op op = request_op(duo.to, data, NULL, HOMA_SEND_ZEROCOPY);
	struct homa_event offer;

	OK(submit(&duo.client, &op));
	return hear_and_accept(server, &offer);
}

static void unmap(struct buffer *buffer)
{
	/* A true hole could be filled by another mapping. */
	CHECK(map_memory(buffer->bytes, buffer->mapped, PROT_NONE, MAP_PRIVATE | MAP_FIXED) !=
	      MAP_FAILED);
}

static void unmap_source(struct buffer *data, struct buffer *into)
{
	unmap(data);
}

static void truncate_source(struct buffer *data, struct buffer *into)
{
	OK(ftruncate(data->file, 0));
}

static void unmap_destination(struct buffer *data, struct buffer *into)
{
	unmap(into);
}

/* The harmed message fails at both ends, and a second one that is under way does not. */
static void harm_halfway(void (*harm)(struct buffer *data, struct buffer *into))
{
	struct buffer *data = buffer_in_file(ENDLESS), *into, *other;
	struct homa_send_op op;
	struct homa_event offer;

	start();
	slow_down();
	weave(data->bytes, 0, MEGABYTE, TAG);
	into = lend(data);
	await_halfway(into);
	op = request_op(duo.to, woven(LEAST_LARGE, 1), NULL, HOMA_SEND_ZEROCOPY);
	OK(submit(&duo.client, &op));
	offer = hear(server, HOMA_EVENT_OFFER, 0);
	harm(data, into);
	speed_up();
	hear(client, 0, harm == unmap_destination ? ANY_ERROR : EFAULT);
	hear(server, 0, harm == unmap_destination ? EFAULT : ANY_ERROR);

	other = blank(offer.length);
	OK(accept_offer(&duo.server, &offer, other, 0));
	finish_call(other, 1);
	check_nothing_left();
	CHECK(!buffer_is_held(data));
}

TEST(an_unmapped_source_fails_only_its_message)
{
	harm_halfway(unmap_source);
}

TEST(a_truncated_source_fails_only_its_message)
{
	harm_halfway(truncate_source);
}

TEST(an_unmapped_destination_fails_only_its_message)
{
	harm_halfway(unmap_destination);
}

TEST(a_changed_source_spoils_only_its_message)
{
	struct buffer *data = woven(1500000, TAG), *into, *other;
	struct homa_event placed;

	start();
	slow_down();
	into = lend(data);
	await_halfway(into);
	memset(data->bytes + MEGABYTE, SCRIBBLE, 1000);
	/* This is shorter, so it finishes first. */
	other = lend(woven(LEAST_LARGE, 1));
	finish_call(other, 1);
	speed_up();
	placed = hear(server, HOMA_EVENT_PLACED, 0);
	/* It was not copied, so the change shows. */
	CHECK(!memcmp(into->bytes, data->bytes, data->length));
	answer_briefly(&placed);
	hear(client, HOMA_EVENT_POOL, 0);
	check_nothing_left();
}

/* The child scribbles on its copies, and waits on both sockets as if they were its own. */
TEST(a_fork_in_flight_harms_nothing)
{
	struct buffer *data = woven(1500000, TAG), *into;
	struct homa_event event;
	pid_t child;

	start();
	slow_down();
	into = lend(data);
	await_halfway(into);
	CHECK(pinned_pages());
	child = OK(fork());
	if (!child) {
		buffer_set(data, SCRIBBLE);
		buffer_set(into, 0);
		get_event(&duo.client, NULL, &event, 50);
		get_event(&duo.server, NULL, &event, 50);
		buffer_check(into, 0, 0);
		exit(EXIT_SUCCESS);
	}
	reap(child);
	speed_up();
	finish_call(into, TAG);
	check_nothing_left();
}

static void abort_and_scribble(const struct homa_send_op *op, struct buffer *data)
{
	OK(abort_rpc(&duo.client, op->id, 0));
	expect_event(&duo.client, NULL, 0, ECANCELED);
	buffer_set(data, SCRIBBLE);
}

/* On loopback, the packets in the server's queue are the very ones that were sent. */
TEST(a_freed_buffer_is_not_in_the_receivers_queue)
{
	struct buffer *data = woven(20000, TAG);
	struct homa_event event;
	struct homa_send_op op;

	duo_start(AF_INET);
	op = request_op(duo.to, data, NULL, HOMA_SEND_ZEROCOPY);
	OK(submit(&duo.client, &op));
	WAIT_FOR((get_event(&duo.client, NULL, &event, 0), poll_now(&duo.server) & POLLIN));
	/* The server must not hear of the abort, or it would drop the request. */
	set_link("lo", false);
	abort_and_scribble(&op, data);
	event = expect_event(&duo.server, NULL, HOMA_EVENT_POOL, 0);
	check_pooled(&duo.server, &event, TAG);
	CHECK_EQ(metric("zerocopy_bytes"), data->length);
	set_link("lo", true);
	answer_briefly(&event);
	check_nothing_left();
}

/* The client acknowledges what it has not yet read, or else the server must wait for it. */
TEST(a_freed_response_is_not_in_the_clients_queue)
{
	struct buffer *data = woven(20000, TAG);
	struct homa_event event;
	struct homa_send_op op;

	duo_start(AF_INET);
	request(&duo.client, duo.to, 1, 1);
	event = expect_event(&duo.server, NULL, HOMA_EVENT_POOL, 0);
	op = reply_op(&event, data, HOMA_SEND_ZEROCOPY);
	OK(submit(&duo.server, &op));
	if (get_event(&duo.server, NULL, &event, 2000)) {
		CHECK_EQ(errno, EAGAIN);
	} else {
		check_event(&event, HOMA_EVENT_SENT, 0);
		buffer_set(data, SCRIBBLE);
	}
	event = expect_event(&duo.client, NULL, HOMA_EVENT_POOL, 0);
	check_pooled(&duo.client, &event, TAG);
	if (data->bytes[0] != SCRIBBLE)
		expect_event(&duo.server, NULL, HOMA_EVENT_SENT, 0);
	check_nothing_left();
}

/* Returns how many bytes went without a copy. */
static long send_with_limit(long limit_pages)
{
	struct rlimit limit = { limit_pages * PAGE, RLIM_INFINITY };
	long before = metric("zerocopy_bytes");
	struct buffer *into;

	OK(setrlimit(RLIMIT_MEMLOCK, &limit));
	into = lend(woven(LEAST_LARGE, TAG));
	while (!((volatile u8 *)into->bytes)[into->length - 1]) {
		long pinned = metric("pinned_pages");

		CHECK(pinned - metric("unpinned_pages") <= limit_pages);
		sleep_ms(50);
	}
	finish_call(into, TAG);
	WAIT_FOR(!pinned_pages());
	return metric("zerocopy_bytes") - before;
}

/* There is room for one message at a time, so the second shows that the charge came back. */
TEST(rlimit_memlock_bounds_pinning_but_not_sending)
{
	struct rlimit any = { RLIM_INFINITY, RLIM_INFINITY };

	host_bare(1);
	set_mtu("lo", 9000);
	set_sysctl("link_mbps", 40);
	OK(setrlimit(RLIMIT_MEMLOCK, &any));
	OK(seteuid(NOBODY));
	duo = (struct duo){ open_client(AF_INET), open_server(AF_INET, SERVER_PORT),
			    address_of(AF_INET, LOOPBACK, SERVER_PORT) };
	take_large(&duo.server);
	server = listen_to(&duo.server);
	client = listen_to(&duo.client);
	CHECK_EQ(send_with_limit(0), 0);
	send_with_limit(100);
	for (int i = 0; i < 2; i++)
		CHECK_IN(send_with_limit(400), LEAST_LARGE - LEAST_PINNED, LEAST_LARGE);
	OK(seteuid(0));
	check_nothing_left();
}

static long free_bytes(void)
{
	OK(write_file("/proc/sys/vm/stat_refresh", "1"));
	return 1024 * read_number("/proc/meminfo", "MemFree:");
}

/* Both buffers are untouched, so they take no memory. A message that moved would. */
static void check_stays_small(struct homa_send_op *op, long free_before)
{
	struct homa_event event;
	long sent;

	do {
		sent = metric("packets_sent_DATA");
		CHECK_ERRNO(get_event(&duo.client, op, &event, 500), EAGAIN);
		CHECK_IN(free_before - free_bytes(), -ENDLESS, ENDLESS);
	} while (metric("packets_sent_DATA") > sent);
	note("%ld KB in use", (free_before - free_bytes()) / 1000);
}

TEST_ALONE(little_memory_is_held_while_a_receiver_does_not_read)
{
	struct buffer *data = blank(GIBIBYTE), *into = blank(GIBIBYTE);
	struct homa_event offer;
	struct homa_send_op op;
	long before;

	duo_start(AF_INET);
	before = free_bytes();
	op = request_op(duo.to, data, NULL, HOMA_SEND_PRIVATE);
	send_by(&duo.client, &op, PIECEMEAL);
	check_stays_small(&op, before);
	offer = expect_event(&duo.server, NULL, HOMA_EVENT_OFFER, 0);
	CHECK_EQ(offer.length, GIBIBYTE);
	OK(accept_offer(&duo.server, &offer, into, 0));
	check_stays_small(&op, before);

	/* Neither end takes the other's patience for death. */
	CHECK_ERRNO(get_event(&duo.client, &op, &offer, 10000), EAGAIN);
	OK(abort_rpc(&duo.client, op.id, 0));
	expect_event(&duo.server, NULL, 0, ANY_ERROR);
	check_nothing_left();
}
