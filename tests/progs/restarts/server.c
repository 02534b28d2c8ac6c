// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* One process of the server, which enters in the ledger each request that it runs. */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "restarts.h"

#define WORK_US		20000

static struct homa_socket *sock;
static atomic_bool draining;

static void drain(int signo)
{
	OK(homa_drain(sock));
	draining = true;
}

static void run(const struct homa_msg *request)
{
	struct iovec response;
	struct order order;

	CHECK_EQ(homa_copy(request, 0, &order, sizeof(order)), sizeof(order));
	CHECK(has_body(request, sizeof(order), order.number));
	ledger->runs[order.number]++;
	ledger->drained += draining;
	ledger->drained_large += draining && request->length > HOMA_MAX_MESSAGE_LENGTH;
	usleep(WORK_US);
	response = (struct iovec){ body(order.number), order.response_length };
	OK(TEMP_FAILURE_RETRY(homa_reply(sock, request, &response, 1, 0)));
}

static void *work(void *served)
{
	struct homa_msg request = {};

	while (!TEMP_FAILURE_RETRY(homa_recv(sock, &request, 0))) {
		run(&request);
		++*(atomic_uint *)served;
	}
	CHECK(errno == ESHUTDOWN && !request.id);
	return NULL;
}

void serve(int generation, bool drains)
{
	struct sockaddr_in any = { .sin_family = AF_INET, .sin_port = htons(PORT) };
	pthread_t other;

	sock = homa_open(AF_INET, 0, 0);
	CHECK(sock && !homa_take_large(sock, 0));
	OK(setsockopt(homa_fd(sock), SOL_SOCKET, SO_REUSEPORT, &(int){ 1 }, sizeof(int)));
	OK(bind(homa_fd(sock), (struct sockaddr *)&any, sizeof(any)));
	if (drains)
		signal(SIGTERM, drain);
	ledger->bound[generation] = true;

	CHECK(!pthread_create(&other, NULL, work, &ledger->served[generation]));
	work(&ledger->served[generation]);
	pthread_join(other, NULL);
}
