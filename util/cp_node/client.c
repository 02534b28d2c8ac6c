// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base.h"
#include "caller.h"
#include "client.h"

struct client {
	struct client *next;
	struct options options;
	struct targets targets;
	FILE *samples_file;
	int caller_count;
	struct caller *callers[];
};

static struct client *clients;

static void close_newest(void)
{
	struct client *client = clients;

	clients = client->next;
	for (int i = 0; i < client->caller_count; i++)
		caller_close(client->callers[i]);
	if (client->samples_file)
		fclose(client->samples_file);
	free(client->targets.items);
	free(client);
}

static int open_and_start(struct client *client)
{
	const struct options *o = &client->options;
	int64_t wait = 0, epoch;

	if (targets_resolve(&client->targets, o))
		return -1;
	if (*o->samples) {
		client->samples_file = fopen(o->samples, "w");
		if (!client->samples_file)
			return log_error("--samples %s: %m", o->samples);
	}
	for (int i = 0; i < o->ports; i++) {
		client->callers[i] = caller_open(o, &client->targets, i);
		if (!client->callers[i])
			return -1;
		client->caller_count++;
	}

	if (o->start_at)
		wait = o->start_at * NS_PER_SEC - clock_ns(CLOCK_REALTIME);
	if (wait < 0)
		return log_error("--start-at passed %.3f s ago", -wait / 1e9);
	epoch = now_ns() + wait + (int64_t)(o->warmup * NS_PER_SEC);
	for (int i = 0; i < o->ports; i++)
		caller_start(client->callers[i], epoch);
	return 0;
}

struct client *client_start(const struct options *o)
{
	struct client *client;

	client = zalloc(1, sizeof(*client) + o->ports * sizeof(void *));
	client->options = *o;
	client->next = clients;
	clients = client;
	if (open_and_start(client)) {
		close_newest();
		return NULL;
	}
	return client;
}

void client_drain(struct client *client)
{
	for (int i = 0; i < client->caller_count; i++)
		caller_drain(client->callers[i]);
}

static void take_samples(struct client *client, enum reader use,
			 struct samples *to)
{
	for (int i = 0; i < client->caller_count; i++)
		caller_take_samples(client->callers[i], use, to);
}

int client_finish(struct client *client)
{
	const struct options *o = &client->options;
	struct samples all = {};
	int err = 0;

	take_samples(client, FOR_SUMMARY, &all);
	if (client->samples_file) {
		samples_write(&all, client->samples_file);
		if (fflush(client->samples_file) ||
		    ferror(client->samples_file))
			err = log_error("--samples %s: %m", o->samples);
	}
	if (samples_log_summary(&all, o->exp))
		err = -1;
	free(all.items);
	/* cperf follows --unloaded with dump_times and then stop. */
	if (!o->unloaded)
		close_newest();
	return err;
}

void clients_stop_sending(void)
{
	for (struct client *client = clients; client; client = client->next)
		for (int i = 0; i < client->caller_count; i++)
			caller_stop_sending(client->callers[i]);
}

void clients_stop(void)
{
	while (clients)
		close_newest();
}

/* The first client in experiment @exp, starting at @client. */
static struct client *find(struct client *client, const char *exp)
{
	while (client && exp && strcmp(client->options.exp, exp))
		client = client->next;
	return client;
}

static void log_experiment(struct client *first, double seconds)
{
	const char *exp = first->options.exp;
	struct caller_stats stats = {};
	struct samples recent = {};

	for (struct client *c = first; c; c = find(c->next, exp)) {
		take_samples(c, FOR_RATES, &recent);
		for (int i = 0; i < c->caller_count; i++)
			caller_add_stats(c->callers[i], &stats);
	}
	samples_log_rates(&recent, exp, seconds);
	free(recent.items);
	if (stats.outstanding)
		log_line("Outstanding client RPCs for %s experiment: %" PRIu64,
			 exp, stats.outstanding);
	if (first->options.tcp && stats.backed_up)
		log_line("Backed-up %s sends: %" PRIu64 "/%" PRIu64 " (%.1f%%)",
			 exp, stats.backed_up, stats.sends,
			 100.0 * stats.backed_up / stats.sends);
}

void clients_log_rates(double seconds)
{
	for (struct client *client = clients; client; client = client->next)
		if (find(clients, client->options.exp) == client)
			log_experiment(client, seconds);
}

int clients_dump_times(const char *path, const char *exp)
{
	FILE *file = fopen(path, "w");
	struct samples all = {};

	if (!file)
		return log_error("dump_times %s: %m", path);
	for (struct client *c = find(clients, exp); c; c = find(c->next, exp))
		take_samples(c, FOR_DUMP, &all);
	samples_write_times(&all, file);
	free(all.items);
	return fclose(file) ? log_error("dump_times %s: %m", path) : 0;
}
