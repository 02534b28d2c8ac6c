// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base.h"
#include "endpoint.h"
#include "server.h"

struct server {
	struct server *next;
	struct options options;
	struct endpoint endpoint;
	/* Since they were last logged */
	atomic_ullong requests, bytes_in, bytes_out;
	int thread_count;
	pthread_t threads[];
};

static struct server *servers;

static void make_response(struct server *server, struct header *header)
{
	server->requests++;
	server->bytes_in += header->length;
	header->length = response_length(header->length, header->flags,
					 server->options.reply_bytes);
	header->flags |= HEADER_RESPONSE;
	server->bytes_out += header->length;
}

static void *serve_homa(void *arg)
{
	struct server *server = arg;
	struct endpoint *endpoint = &server->endpoint;
	struct homa_msg request = {};
	struct header header;
	int err;

	while ((err = endpoint_recv_homa(endpoint, &request, &header)) >= 0) {
		if (err) {
			/* Unanswered, the RPC would live for ever. */
			log_error("bad Homa request: %s", strerror(err));
			header = (struct header){ .length = MIN_LENGTH };
		}
		make_response(server, &header);
		err = endpoint_reply_homa(endpoint, &request, &header);
		if (err && err != ESHUTDOWN)
			log_error("cannot reply: %s", homa_strerror(err));
	}
	return NULL;
}

static void tcp_request(void *owner, struct stream *stream,
			struct header *header)
{
	make_response(owner, header);
	stream_send(stream, header);
}

static void tcp_closed(void *owner, struct stream *stream, int error)
{
	if (error == EBADMSG)
		log_error("closed a TCP connection that sent a bad length or wrong bytes");
	else if (log_verbose)
		log_line("a TCP connection ended: %s", strerror(error));
}

static void *serve_tcp(void *arg)
{
	struct server *server = arg;

	while (streams_serve(&server->endpoint.streams))
		;
	return NULL;
}

static int set_core(pthread_t thread, int core)
{
	cpu_set_t cores;

	CPU_ZERO(&cores);
	CPU_SET(core, &cores);
	if (pthread_setaffinity_np(thread, sizeof(cores), &cores))
		return log_error("--pin: core %d is not available", core);
	return 0;
}

static int server_start(const struct options *o, int port)
{
	struct server *server;

	server = zalloc(1, sizeof(*server) +
			   o->port_threads * sizeof(pthread_t));
	server->options = *o;
	server->endpoint.streams.received = tcp_request;
	server->endpoint.streams.closed = tcp_closed;
	server->endpoint.streams.owner = server;
	if (endpoint_open(&server->endpoint, &server->options,
			  o->ipv6 ? AF_INET6 : AF_INET, port)) {
		free(server);
		return -1;
	}
	server->next = servers;
	servers = server;

	while (server->thread_count < o->port_threads) {
		pthread_t thread = thread_start(o->tcp ? serve_tcp : serve_homa,
						server);

		server->threads[server->thread_count++] = thread;
		if (o->pin >= 0 && set_core(thread, o->pin))
			return -1;
	}
	return 0;
}

static void stop_newer_than(const struct server *kept)
{
	while (servers != kept) {
		struct server *server = servers;

		servers = server->next;
		endpoint_interrupt(&server->endpoint);
		for (int i = 0; i < server->thread_count; i++)
			pthread_join(server->threads[i], NULL);
		endpoint_close(&server->endpoint);
		free(server);
	}
}

int servers_start(const struct options *o)
{
	const struct server *older = servers;

	for (int i = 0; i < o->ports; i++) {
		if (server_start(o, o->first_port + i)) {
			stop_newer_than(older);
			return -1;
		}
	}
	log_line("%s server listening on port %d", o->protocol, o->first_port);
	return 0;
}

void servers_stop(void)
{
	stop_newer_than(NULL);
}

static bool is_first_of_experiment(const struct server *server)
{
	const struct server *first = servers;

	while (strcmp(first->options.exp, server->options.exp))
		first = first->next;
	return first == server;
}

void servers_log_rates(double seconds)
{
	for (struct server *first = servers; first; first = first->next) {
		const char *exp = first->options.exp;
		double requests = 0, in = 0, out = 0;

		if (!is_first_of_experiment(first))
			continue;
		for (struct server *s = first; s; s = s->next) {
			if (strcmp(s->options.exp, exp))
				continue;
			requests += atomic_exchange(&s->requests, 0);
			in += atomic_exchange(&s->bytes_in, 0);
			out += atomic_exchange(&s->bytes_out, 0);
		}
		if (requests)
			log_line("%s servers: " RATES ", " MEAN_LENGTH, exp,
				 requests / seconds / 1e3, gbps(in, seconds),
				 "in", gbps(out, seconds), "out", in / requests);
	}
}
