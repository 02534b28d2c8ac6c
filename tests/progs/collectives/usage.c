// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* How programs start, end, fork, use threads and get things wrong. */
#include <arpa/inet.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "assertions.h"
#include "homa.h"
#include "job.h"
#include "pattern.h"
#include "wire.h"

#define LONG		(1 << 18)
#define SENDS		60
#define THREADS		3
#define MOST_SENDS	4096

static int32_t data[LONG];

static void add_ranks(struct homa_group *group, int32_t *numbers, size_t count, int rank, int size)
{
	for (size_t i = 0; i < count; i++)
		numbers[i] = rank + i;
	OK(homa_all_reduce(group, numbers, numbers, count, HOMA_INT32, HOMA_SUM, NULL));
	for (size_t i = 0; i < count; i++)
		CHECK_EQ(numbers[i], size * (size - 1) / 2 + size * i);
}

static void add(const struct rank *self)
{
	add_ranks(self->group, data, 60000, self->rank, self->size);
}

static int meet(const struct rank *self, int rank, int size)
{
	struct sockaddr_in root = { AF_INET, htons(5000), { inet_addr("10.0.0.1") }, {} };

	return homa_group_meet(self->group, (struct sockaddr *)&root, rank, size);
}

static void meet_late_root(const struct rank *self)
{
	usleep(self->rank ? 0 : 200000);
	OK(meet(self, self->rank, self->size));
	add(self);
	CHECK_ERRNO(meet(self, self->rank, self->size), EISCONN);
}

static void meet_without_one(const struct rank *self)
{
	homa_group_set_timeout(self->group, self->rank == 1 ? 3000 : 60000);
	if (self->rank != 2)
		job_failed(self->group, meet(self, self->rank, self->size), ETIMEDOUT, 2,
			   "did not come");
}

static void meet_twice(const struct rank *self)
{
	job_failed(self->group, meet(self, !!self->rank, self->size), EPROTO, 1, "came twice");
}

static void *abort_soon(void *group)
{
	usleep(100000);
	homa_group_abort(group);
	return NULL;
}

static void meet_nobody(const struct rank *self)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, abort_soon, self->group));
	CHECK_ERRNO(meet(self, self->rank, self->size + 1), ECANCELED);
	pthread_join(thread, NULL);
}

static void an_abort_ends_a_meeting(void)
{
	job_start(2, false, meet_nobody);
	job_finish();
}

static void ranks_meet_or_say_who_did_not(void)
{
	void (*runs[])(const struct rank *) = { meet_late_root, meet_without_one, meet_twice };

	for (int i = 0; i < 3; i++) {
		job_start(i == 2 ? 3 : 5, false, runs[i]);
		job_finish();
	}
}

static void join_late(const struct rank *self)
{
	struct homa_name names[MOST_RANKS];

	job_names(self, self->group, names);
	CHECK_ERRNO(homa_barrier(self->group, NULL), ENOTCONN);
	usleep(self->rank ? 0 : 300000);
	OK(homa_group_join(self->group, names, self->size));
	add(self);
}

static void messages_wait_for_a_rank_to_join(void)
{
	job_start(4, false, join_late);
	job_finish();
}

static void join_other_families(const struct rank *self)
{
	char address[] = { 'f', 'd', '0', '0', ':', ':', '1' + self->rank, 0 };
	struct homa_group *six = homa_group_open(address, NULL, 0);
	struct homa_group *mixed = homa_group_open(NULL, self->rank ? six : self->group, 0);
	struct homa_name names[MOST_RANKS];

	CHECK(!homa_group_open("eth9", NULL, 0) && errno == ENODEV);
	job_names(self, six, names);
	OK(homa_group_join(six, names, self->size));
	add_ranks(six, data, LONG, self->rank, self->size);
	job_names(self, mixed, names);
	job_failed(mixed, homa_group_join(mixed, names, self->size), EPROTO, 0, "IPv4 and IPv6");
	OK(homa_group_close(six));
	CHECK_ERRNO(homa_group_close(mixed), EPROTO);

	job_names(self, self->group, names);
	names[!self->rank].bytes[0]++;
	job_failed(self->group, homa_group_join(self->group, names, self->size), EPROTO,
		   !self->rank, "use one release");
}

static void ipv6_works_but_not_mixed_with_ipv4(void)
{
	job_interface = "eth0";
	job_start(3, false, join_other_families);
	job_finish();
}

/* A tag's messages differ in length, so they would fail in any other order. */
static size_t length_of_send(int index)
{
	return index % 4 ? (size_t)index : 300000U - index;
}

static void send_in_order(const struct rank *self)
{
	struct homa_work *works[SENDS];
	int seen = 0;

	for (int i = 0; i < SENDS && self->rank == 1; i++)
		OK(homa_send_to(self->group, pattern(i), length_of_send(i), 0, i % 3, &works[i]));
	for (int tag = 2; tag >= 0 && self->rank == 0; tag--) {
		for (int i = tag; i < SENDS; i += 3) {
			OK(homa_receive_from(self->group, data, length_of_send(i), 1, tag, NULL));
			CHECK(!memcmp(data, pattern(i), length_of_send(i)));
		}
	}
	if (self->rank)
		OK(homa_send_to(self->group, &self->rank, 4, 0, 7, NULL));
	for (int i = 1; i < self->size && self->rank == 0; i++) {
		int from = homa_receive_from(self->group, data, 4, HOMA_ANY_RANK, 7, NULL);

		CHECK_EQ(from, data[0]);
		seen |= 1 << from;
	}
	CHECK_EQ(seen, self->rank ? 0 : (1 << self->size) - 2);
}

static void sends_match_by_tag_and_in_order(void)
{
	job_run(4, send_in_order);
}

/* In the kernel these would pass the socket's limit on unread memory. Only some are received. */
static void flood(const struct rank *self)
{
	struct homa_work *work;

	for (int i = 0; i < MOST_SENDS && self->rank; i++)
		OK(homa_send_to(self->group, pattern(i), 60000, 0, i % 500, &work));
	if (self->rank)
		CHECK_ERRNO(homa_send_to(self->group, data, 4, 0, 0, &work), ENOBUFS);
	OK(homa_barrier(self->group, NULL));
	for (int i = 7; i < MOST_SENDS && !self->rank; i += 500) {
		OK(homa_receive_from(self->group, data, 60000, 1, 7, NULL));
		CHECK(!memcmp(data, pattern(i), 60000));
	}
	OK(homa_barrier(self->group, NULL));
	job_sync();
	homa_group_abort(self->group);
}

static void unreceived_sends_are_limited_and_block_no_collective(void)
{
	job_run(2, flood);
}

/* Rank 0 waits outside the library for the others, who need its part. */
static void compute(const struct rank *self)
{
	struct homa_work *work;

	data[LONG - 1] = 1;
	if (!self->rank) {
		OK(homa_all_reduce(self->group, data, data, LONG, HOMA_INT32, HOMA_SUM, &work));
		CHECK_ERRNO(homa_work_wait(work, 0), EINPROGRESS);
		CHECK_ERRNO(homa_work_wait(work, 100), EINPROGRESS);
	}
	job_sync();
	if (self->rank)
		OK(homa_all_reduce(self->group, data, data, LONG, HOMA_INT32, HOMA_SUM, NULL));
	job_sync();
	while (!self->rank && homa_work_wait(work, 0))
		usleep(1000);
	CHECK_EQ(data[LONG - 1], self->size);
}

static void calls_go_on_while_nobody_waits(void)
{
	job_run(3, compute);
}

static void *add_often(void *arg)
{
	int32_t *numbers = malloc(sizeof(data));
	const struct rank *self = arg;

	for (int i = 0; i < 30; i++)
		add_ranks(self->group, numbers, 1 << i % 17, self->rank, self->size);
	OK(homa_group_close(self->group));
	free(numbers);
	return NULL;
}

static void fork_beside_threads(const struct rank *self)
{
	struct homa_name names[MOST_RANKS];
	struct rank siblings[THREADS];
	pthread_t threads[THREADS];
	int status;

	for (int i = 0; i < THREADS; i++) {
		siblings[i] = *self;
		siblings[i].group = homa_group_open(NULL, self->group, 0);
		job_names(self, siblings[i].group, names);
		OK(homa_group_join(siblings[i].group, names, self->size));
		CHECK(!pthread_create(&threads[i], NULL, add_often, &siblings[i]));
	}
	for (int i = 0; i < 5; i++) {
		if (!OK(fork())) {
			CHECK_ERRNO(homa_barrier(self->group, NULL), EBADF);
			OK(homa_group_close(self->group));
			_exit(0);
		}
		OK(wait(&status));
		CHECK_EQ(status, 0);
		add(self);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void *open_often(void *arg)
{
	for (int i = 0; i < 30; i++) {
		struct homa_group *group = homa_group_open(NULL, NULL, 0);

		CHECK(group);
		OK(homa_group_close(group));
	}
	return NULL;
}

static void fork_beside_opens(const struct rank *self)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, open_often, NULL));
	while (pthread_tryjoin_np(thread, NULL)) {
		if (!OK(fork()))
			_exit(0);
		OK(wait(NULL));
	}
}

static void groups_open_and_close_beside_forks(void)
{
	job_run(1, fork_beside_opens);
}

static void threads_share_a_socket_and_children_disturb_nothing(void)
{
	job_run(3, fork_beside_threads);
}

/* Rank 0 has all that it needs while rank 1 is stopped, and cannot read its part. */
static void exit_at_once(const struct rank *self)
{
	struct homa_work *work;

	data[0] = !self->rank;
	if (self->rank) {
		OK(homa_broadcast(self->group, data, 60000, 0, &work));
		job_sync();
		raise(SIGSTOP);
		OK(homa_work_wait(work, -1));
		CHECK_EQ(data[0], 1);
		return;
	}
	job_sync();
	usleep(100000);
	OK(homa_broadcast(self->group, data, 60000, 0, NULL));
	(job_flags ? _exit : exit)(0);
}

static void a_rank_may_exit_after_its_last_call(void)
{
	siginfo_t stopped;

	for (job_flags = 0; job_flags <= HOMA_GROUP_CONFIRM; job_flags++) {
		job_start(2, true, exit_at_once);
		OK(waitid(P_ALL, 0, &stopped, WSTOPPED));
		sleep(1);
		OK(kill(stopped.si_pid, SIGCONT));
		job_finish();
	}
}

static void misuse(const struct rank *self)
{
	struct iovec blocks[2] = { { data, 4 }, { data, 4 } }, none[2] = {};
	struct homa_group *group = self->group;
	static struct homa_plan plan;
	char *bytes = (char *)data;

	CHECK(!homa_group_open(NULL, group, 2) && errno == EINVAL);
	CHECK_ERRNO(homa_all_reduce(group, data, data, 1, 99, HOMA_SUM, NULL), EINVAL);
	CHECK_ERRNO(homa_all_reduce(group, data, data, 1, HOMA_FLOAT32, HOMA_XOR, NULL), EINVAL);
	CHECK_ERRNO(homa_all_reduce(group, NULL, data, 1, HOMA_INT32, HOMA_SUM, NULL), EINVAL);
	CHECK_ERRNO(homa_all_reduce(group, data, bytes + 9, 1, HOMA_INT32, HOMA_SUM, NULL), EINVAL);
	CHECK_ERRNO(homa_all_reduce(group, data, data + 1, 2, HOMA_INT32, HOMA_SUM, NULL), EINVAL);
	CHECK_ERRNO(homa_all_reduce(group, data, data, SIZE_MAX / 4 + 2, HOMA_INT32, HOMA_SUM,
				    NULL), EINVAL);
	CHECK_ERRNO(homa_all_gather(group, data + !self->rank, data, 4, NULL), EINVAL);
	CHECK_ERRNO(homa_broadcast(group, data, 4, 2, NULL), EINVAL);
	CHECK_ERRNO(homa_broadcast(group, data, 4, -1, NULL), EINVAL);
	CHECK_ERRNO(homa_broadcast(group, data, SIZE_MAX, 0, NULL), EINVAL);
	CHECK_ERRNO(homa_all_to_all(group, data, data, 4, NULL), EINVAL);
	CHECK_ERRNO(homa_all_to_all_uneven(group, blocks, none, NULL), EINVAL);
	CHECK_ERRNO(homa_all_to_all_uneven(group, blocks, blocks, NULL), EINVAL);
	CHECK_ERRNO(homa_send_to(group, data, 4, HOMA_ANY_RANK, 0, NULL), EINVAL);
	CHECK_ERRNO(homa_group_set_plan(group, &plan, NULL), EINVAL);
	add(self);
}

static void bad_arguments_harm_nothing(void)
{
	job_run(2, misuse);
}

/* Returns the reply's status, or 0 if there was none. */
static int send_raw(struct homa_socket *sock, const struct wire_name *name,
		    const struct header *header, size_t bytes)
{
	struct sockaddr_in to = { AF_INET, name->port, { name->address.s6_addr32[0] }, {} };
	struct homa_msg msg = {};
	struct reply reply = {};

	memcpy(data, header, sizeof(*header));
	if (!homa_call(sock, (struct sockaddr *)&to, &(struct iovec) { data, bytes }, 1, &msg, -1))
		homa_copy(&msg, 0, &reply, sizeof(reply));
	homa_release(sock, &msg);
	return reply.status;
}

static void hear_strangers(const struct rank *self)
{
	static const struct header impossible[] = {
		{ .type = WIRE_DATA, .from = 2, .number = 1 },
		{ .type = WIRE_DATA, .from = 1, .number = 2 },
		{ .type = WIRE_DATA, .from = 1, .number = 0 },
		{ .type = WIRE_PAYLOAD, .from = 1, .number = 1 },
		{ .type = WIRE_ANNOUNCE, .from = 1, .number = 1, .signature.bytes = 4000 },
		{ .type = 99, .from = 1, .number = 1 },
	};
	struct homa_socket *sock = homa_open(AF_INET, 0, 0);
	struct header header = { .type = WIRE_VERDICT };
	struct wire_name names[2];

	job_names(self, self->group, (void *)names);
	header.key = names[0].key + 1;
	CHECK_EQ(send_raw(sock, names, &header, 1), WIRE_NO_GROUP);
	CHECK_EQ(send_raw(sock, names, &header, 1000), WIRE_NO_GROUP);
	CHECK_EQ(send_raw(sock, names, &header, 500000), 0);
	add(self);

	for (size_t i = 0; i < sizeof(impossible) / sizeof(*impossible); i++) {
		struct homa_group *group = homa_group_open(NULL, self->group, 0);

		job_names(self, group, (void *)names);
		OK(homa_group_join(group, (void *)names, 2));
		job_sync();
		header = impossible[i];
		header.key = names[0].key;
		if (self->rank)
			CHECK_EQ(send_raw(sock, names, &header, 1000), WIRE_FAILED);
		job_sync();
		job_failed(group, homa_barrier(group, NULL), EPROTO, header.from, "protocol");
		job_sync();
		homa_group_close(group);
	}
	homa_close(sock);
}

static void strangers_are_turned_away_and_a_garbled_peer_is_named(void)
{
	job_run(2, hear_strangers);
}

const struct test_case usage_cases[] = {
	CASE(ranks_meet_or_say_who_did_not),
	CASE(an_abort_ends_a_meeting),
	CASE(messages_wait_for_a_rank_to_join),
	CASE(ipv6_works_but_not_mixed_with_ipv4),
	CASE(sends_match_by_tag_and_in_order),
	CASE(unreceived_sends_are_limited_and_block_no_collective),
	CASE(calls_go_on_while_nobody_waits),
	CASE(threads_share_a_socket_and_children_disturb_nothing),
	CASE(groups_open_and_close_beside_forks),
	CASE(a_rank_may_exit_after_its_last_call),
	CASE(bad_arguments_harm_nothing),
	CASE(strangers_are_turned_away_and_a_garbled_peer_is_named),
	{}
};
