// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>

#include "arrivals.h"
#include "base.h"
#include "load.h"
#include "transport.h"

#define REPLY_BYTES		50
#define UNLOADED_REPEATS	2

struct client {
	int host;
	struct options options;
	struct arrivals arrivals;
	struct arrival next;
	struct event due;
	struct samples samples;
};

struct call {
	struct homa_rpc at_client, at_server;
	struct client *client;
	struct arrival arrival;
};

static struct client *clients;
static s64 warm_at_ns;
static long unanswered;

static s64 since_warm_ns(void)
{
	return ktime_get_ns() - warm_at_ns;
}

/* The warm-up sends the longest request, from which the hosts learn the most. */
static bool next_unloaded(struct client *client)
{
	struct arrival *next = &client->next;

	if (since_warm_ns() < 0)
		next->length = workload_step(&config.workload, config.workload.count - 1);
	else if (!arrivals_next(&client->arrivals, next))
		return false;
	next->due = since_warm_ns() + 1;
	next->server = config.hosts - 2;
	return true;
}

static void plan_next(struct client *client)
{
	if (config.unloaded ? next_unloaded(client) :
			      arrivals_next(&client->arrivals, &client->next))
		event_set(&client->due, (warm_at_ns + client->next.due) * PS_PER_NS);
}

static void read_request(struct homa_rpc *rpc)
{
	transport_reply(rpc, REPLY_BYTES);
}

static void read_reply(struct homa_rpc *rpc)
{
	struct call *call = container_of(rpc, struct call, at_client);
	struct sample sample = {
		.due = call->arrival.due,
		.sent = call->arrival.due,
		.done = since_warm_ns(),
		.request = call->at_server.rx.received,
		.response = rpc->rx.received,
		.server = call->arrival.server,
	};

	if (sample.due >= 0)
		samples_add(&call->client->samples, &sample);
	if (config.unloaded)
		plan_next(call->client);
	unanswered--;
	free(call);
}

/* A client numbers its servers from 0, and skips its own host. */
static void send_request(struct event *due)
{
	struct client *client = container_of(due, struct client, due);
	struct call *call = zalloc(1, sizeof(*call));
	int server = client->next.server + (client->next.server >= client->host);

	call->client = client;
	call->arrival = client->next;
	call->at_client.read = read_reply;
	call->at_server.read = read_request;
	unanswered++;
	transport_request(&call->at_client, client->host, &call->at_server, server,
			  call->arrival.length);
	if (!config.unloaded)
		plan_next(client);
}

static void client_start(struct client *client, int host)
{
	struct options *o = &client->options;

	o->id = host;
	o->ports = 1;
	o->seed = config.seed;
	o->workload = config.workload;
	o->one_way = true;
	o->reply_bytes = REPLY_BYTES;
	o->wire_mtu = config.mtu;
	o->warmup = config.warmup;
	o->duration = config.seconds;
	if (config.unloaded)
		o->unloaded = UNLOADED_REPEATS;
	else	/* to six places, as bench/workloads.py gives it to cp_node */
		o->gbps = round(config.share * config.mbps * 1e3) / 1e6;

	client->host = host;
	client->due.fire = send_request;
	arrivals_init(&client->arrivals, o, 0, config.hosts - 1);
	plan_next(client);
}

void load_start(void)
{
	warm_at_ns = ktime_get_ns() + ceil(config.warmup * NSEC_PER_SEC);
	clients = zalloc(config.hosts, sizeof(*clients));
	for (int host = 0; host < (config.unloaded ? 1 : config.hosts); host++)
		client_start(&clients[host], host);
}

long load_unanswered(void)
{
	return unanswered;
}

const struct samples *load_samples(int host)
{
	return &clients[host].samples;
}
