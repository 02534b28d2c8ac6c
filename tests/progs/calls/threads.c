// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Several threads on one socket */
#include <pthread.h>
#include <stdatomic.h>

#include "calls.h"

#define THREADS		4
#define ROUNDS		6

static pthread_barrier_t all_busy, all_answered;
static atomic_int responses[THREADS * ROUNDS];
static atomic_int next_tag;

/* Unless every request wakes a thread of its own, the barrier never opens. */
static void *serve_in_step(void *unused)
{
	struct homa_msg request = {};

	for (int i = 0; i < ROUNDS; i++) {
		CHECK(!homa_recv(server, &request, 0));
		pthread_barrier_wait(&all_busy);
		echo(&request);
	}
	return NULL;
}

/* In step too: a thread that ran ahead would leave the last rounds short. */
static void *call(void *unused)
{
	for (int i = 0; i < ROUNDS; i++) {
		send_request(next_tag++);
		responses[receive_response()]++;
		pthread_barrier_wait(&all_answered);
	}
	return NULL;
}

static void share_sockets(void)
{
	pthread_t threads[2 * THREADS];

	CHECK(!pthread_barrier_init(&all_busy, NULL, THREADS));
	CHECK(!pthread_barrier_init(&all_answered, NULL, THREADS));
	for (int i = 0; i < 2 * THREADS; i++)
		CHECK(!pthread_create(&threads[i], NULL,
				      i < THREADS ? serve_in_step : call, NULL));
	for (int i = 0; i < 2 * THREADS; i++)
		CHECK(!pthread_join(threads[i], NULL));
	for (int tag = 0; tag < THREADS * ROUNDS; tag++)
		CHECK(responses[tag] == 1);
}

const struct test_case thread_tests[] = {
	{ "four threads serve one socket at once, and four share a client", share_sockets },
	{}
};
