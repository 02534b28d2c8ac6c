// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* At most once, with both ends in one place. */
#include "homa/policy/once.h"
#include "seeded.h"

#define MS		((u64)NSEC_PER_MSEC)
#define REQUESTS	64

struct server {
	struct homa_once_host host;
	struct homa_once_server client;
};

static void start(struct server *server, u64 now)
{
	*server = (struct server) {};
	homa_once_host_init(&server->host, 1000, now);
	homa_once_meet(&server->host, &server->client);
}

static void evict(struct server *server, u64 now)
{
	homa_once_forget(&server->host, &server->client, now);
	homa_history_clear(&server->client.history);
	homa_once_meet(&server->host, &server->client);
}

static struct homa_packet data(u64 id, struct homa_incarnation incarnation)
{
	return (struct homa_packet) {
		.type = HOMA_DATA,
		.id = id,
		.incarnation = incarnation,
		.version = HOMA_WIRE_VERSION,
		.extended = true,
	};
}

static void copies_run_once_whatever_the_server_forgets(struct kunit *test)
{
	struct homa_incarnation named[REQUESTS] = {};
	struct homa_once_client client = {};
	struct rnd_state rnd = seeded(1);
	int step, i, taken = 0;
	struct homa_packet pkt;
	struct server server;
	u64 ids[REQUESTS];
	u64 ran = 0;

	start(&server, 1);
	for (step = 0; step < 20000; step++) {
		i = below(&rnd, REQUESTS);
		if (!named[i].high || !below(&rnd, 4)) {
			ids[i] = homa_once_next_id(&server.host, &client);
			named[i] = server.client.incarnation;
			ran &= ~BIT_ULL(i);
		}
		if (!below(&rnd, 200))
			evict(&server, step);
		pkt = data(ids[i], named[i]);
		if (below(&rnd, 2) || homa_once_take(&server.host, &server.client, &pkt, 1, step))
			continue;
		KUNIT_EXPECT_FALSE(test, ran & BIT_ULL(i));
		ran |= BIT_ULL(i);
		taken++;
	}
	KUNIT_EXPECT_GT(test, taken, 2000);
	evict(&server, step);
	KUNIT_EXPECT_EQ(test, atomic_read(&server.host.excess), 0);
}

static void a_refused_request_never_runs(struct kunit *test)
{
	struct homa_packet pkt;
	struct server server;

	start(&server, 1);
	pkt = data(2, server.client.incarnation);
	KUNIT_EXPECT_EQ(test, homa_once_report(&server.host, &server.client, &pkt, true, 1, 2), 0);
	KUNIT_EXPECT_EQ(test, homa_once_report(&server.host, &server.client, &pkt, false, 1, 2),
			HOMA_FLAG_FINISHED | HOMA_FLAG_UNSERVED);
	KUNIT_EXPECT_EQ(test, homa_once_take(&server.host, &server.client, &pkt, 1, 3), -EEXIST);
	evict(&server, 4);
}

static void a_new_incarnation_gets_only_a_first_transmission(struct kunit *test)
{
	struct homa_server_name name = { .identity = 7, .incarnation = { 1, 1 } };
	struct homa_packet answer = data(3, (struct homa_incarnation) { 2, 2 });
	struct homa_recovery recovery = {};
	struct homa_once_request request = { &name, &recovery, 10 * MS };

	answer.type = HOMA_RPC_UNKNOWN;
	answer.identity = 7;
	answer.memory_age_ms = 5;
	KUNIT_EXPECT_EQ(test, homa_once_judge_repeat(&request, &answer, 15 * MS), 0);
	KUNIT_EXPECT_EQ(test, homa_once_judge_repeat(&request, &answer, 16 * MS), -ECONNRESET);
	recovery.resent = true;
	KUNIT_EXPECT_EQ(test, homa_once_judge_repeat(&request, &answer, 15 * MS), -ECONNRESET);
	answer.incarnation = name.incarnation;
	KUNIT_EXPECT_EQ(test, homa_once_judge_repeat(&request, &answer, 99 * MS), 0);
	answer.flags = HOMA_FLAG_FINISHED | HOMA_FLAG_UNSERVED;
	KUNIT_EXPECT_EQ(test, homa_once_judge_repeat(&request, &answer, 99 * MS), -ENOTCONN);
}

static void a_copy_from_another_address_does_not_run(struct kunit *test)
{
	struct homa_packet pkt = data(2, (struct homa_incarnation) {});
	struct homa_once_server moved = { .salt = 2 };
	struct server server;

	start(&server, 0);
	server.client.salt = 1;
	homa_once_meet(&server.host, &moved);
	pkt.incarnation = homa_once_name(&server.host, &server.client, &pkt).incarnation;
	KUNIT_EXPECT_EQ(test, homa_once_take(&server.host, &server.client, &pkt, 2, MS), 0);
	KUNIT_EXPECT_EQ(test, homa_once_take(&server.host, &moved, &pkt, 2, MS), -EEXIST);
	homa_history_clear(&server.client.history);
	homa_history_clear(&moved.history);
}

static struct kunit_case once_cases[] = {
	KUNIT_CASE(copies_run_once_whatever_the_server_forgets),
	KUNIT_CASE(a_copy_from_another_address_does_not_run),
	KUNIT_CASE(a_refused_request_never_runs),
	KUNIT_CASE(a_new_incarnation_gets_only_a_first_transmission),
	{}
};

static struct kunit_suite once_suite = { .name = "once", .test_cases = once_cases };

kunit_test_suite(once_suite);
