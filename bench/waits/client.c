// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <arpa/inet.h>
#include <errno.h>
#include <string.h>

#include "samples.h"
#include "node.h"
#include "waits.h"

#define MAX_SERVERS	64
#define WARM_UP_CALLS	10
#define POLL_LENGTH	100

static union homa_addr servers[MAX_SERVERS];
static int server_count;

static struct homa_socket *sock;
static struct homa_msg response;
static struct samples samples;
static int64_t epoch;

static union {
	struct order order;
	char bytes[HOMA_MAX_MESSAGE_LENGTH];
} request;

static void add_server(const char *address, int port)
{
	struct sockaddr_in *server = &servers[server_count].in4;

	errno = EINVAL;
	must(++server_count < MAX_SERVERS && inet_pton(AF_INET, address, &server->sin_addr),
	     address);
	server->sin_family = AF_INET;
	server->sin_port = htons(port);
}

static void record(int64_t due, int length, int error)
{
	struct sample sample = { due - epoch, due - epoch, now_ns() - epoch,
				 length, response.length, 0, error };

	samples_add(&samples, &sample);
}

/* Returns an errno, or 0. */
static int call(int length, struct order order)
{
	struct iovec iov = { &request, length };

	request.order = order;
	return homa_call(sock, &servers[0].sa, &iov, 1, &response, -1) ? errno : 0;
}

static void open_polls(const struct options *o)
{
	struct iovec iov = { &request, POLL_LENGTH };

	request.order = (struct order) { epoch + o->poll_ns, o->poll_bytes };
	for (int i = 0; i < o->polls; i++)
		must(!homa_send(sock, &servers[i % server_count].sa, &iov, 1, 0, NULL, 0), "send");
}

static void time_calls(const struct options *o)
{
	for (int i = -WARM_UP_CALLS; i < o->count; i++) {
		int64_t due;
		int error;

		if (o->slow_ns && i % 4 == 0) {
			errno = call(POLL_LENGTH, (struct order) { now_ns() + o->slow_ns, 100 });
			must(!errno, "slow call");
		}
		due = now_ns();
		error = call(o->length, (struct order) { 0, o->reply_bytes ?: o->length });
		if (i >= 0)
			record(due, o->length, error);
	}
}

/* The polls' samples follow the others, and are timed from when they were answered. */
void run_client(const struct options *o)
{
	int64_t lead = node.start_at - clock_ns(CLOCK_REALTIME);
	struct timespec wait = to_timespec(lead);
	FILE *file = fopen(node.samples, "w");

	epoch = now_ns() + lead;
	must(file, node.samples);
	sock = homa_open(AF_INET, 0, 0);
	must(sock, "open");
	for (char *rest = node.servers; rest;)
		add_server(strsep(&rest, ","), node.port);
	must(!nanosleep(&wait, NULL), "--start-at");

	open_polls(o);
	time_calls(o);
	errno = ETIME;
	must(!o->polls || now_ns() < epoch + o->poll_ns, "the calls outlasted the polls");
	for (int i = 0; i < o->polls; i++)
		record(epoch + o->poll_ns, POLL_LENGTH, homa_recv(sock, &response, 0) ? errno : 0);
	samples_write(&samples, file);
	must(!fclose(file), node.samples);
	samples_log_summary(&samples, "waits");
}
