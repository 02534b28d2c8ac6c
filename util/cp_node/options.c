// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base.h"
#include "message.h"
#include "options.h"

enum kind { SWITCH, INT, REAL, TEXT };

struct flag {
	const char *name;
	int roles;
	enum kind kind;
	size_t offset;
	double min, max;	/* of the value, or of a text's length */
	const char *help;
};

#define BOTH		(CLIENT | SERVER)
#define AT(field)	offsetof(struct options, field)

static const struct flag flags[] = {
	{ "--protocol", BOTH, TEXT, AT(protocol), 1, TEXT_MAX - 1,
	  "homa or tcp" },
	{ "--servers", CLIENT, TEXT, AT(servers), 1, LIST_MAX - 1,
	  "host names, addresses, or N for nodeN, with commas between" },
	{ "--first-server", CLIENT, INT, AT(first_server), 0, 1e6,
	  "without --servers: the first nodeN (1)" },
	{ "--server-nodes", CLIENT, INT, AT(server_nodes), 1, 1e4,
	  "without --servers: how many nodes (1)" },
	{ "--server-ports", CLIENT, INT, AT(server_ports), 1, 256,
	  "ports on each server (1)" },
	{ "--id", CLIENT, INT, AT(id), -1, 1e6,
	  "this node's number; it is skipped as a server" },
	{ "--workload", CLIENT, TEXT, AT(workload_name), 1, TEXT_MAX - 1,
	  "request bytes (100) up to 2G, w1 to w5, or starve" },
	{ "--gbps", CLIENT, REAL, AT(gbps), 0, 1e4,
	  "load in Poisson arrivals; 0 sends back to back (0)" },
	{ "--wire-mtu", CLIENT, INT, AT(wire_mtu), 128, 65536,
	  "count responses and Homa's headers at this MTU in --gbps" },
	{ "--client-max", CLIENT, INT, AT(client_max), 1, 1e7,
	  "most RPCs outstanding (1); raise it for an open loop" },
	{ "--burst", CLIENT, INT, AT(burst), 1, 65536,
	  "send this many at once, over all servers, then wait for all" },
	{ "--unloaded", CLIENT, INT, AT(unloaded), 0, 1e6,
	  "time each of the workload's sizes this often, one RPC at a time" },
	{ "--one-way", CLIENT, SWITCH, AT(one_way), 0, 0,
	  "ask for short responses" },
	{ "--reply-bytes", BOTH, INT, AT(reply_bytes), MIN_LENGTH, MAX_LENGTH,
	  "length of a short response (up to 100); set it at both ends" },
	{ "--duration", BOTH, REAL, AT(duration), 0, 1e7,
	  "seconds to run; a client then drains and prints a summary" },
	{ "--count", CLIENT, INT, AT(count), 1, 2e9,
	  "likewise, after this many requests from each port" },
	{ "--warmup", CLIENT, REAL, AT(warmup), 0, 1e7,
	  "seconds of the same load beforehand, not measured (0)" },
	{ "--start-at", CLIENT, REAL, AT(start_at), 0, 9e9,
	  "Unix time at which to begin, so that hosts start together" },
	{ "--seed", CLIENT, INT, AT(seed), 0, 2e9,
	  "with --id, fixes times, sizes and servers (random)" },
	{ "--samples", CLIENT, TEXT, AT(samples), 1, LIST_MAX - 1,
	  "file that gets a line for each RPC when the run ends" },
	{ "--cc", BOTH, TEXT, AT(cc), 1, 15, "TCP congestion control" },
	{ "--pool", CLIENT, INT, AT(pool), 1, 4096,
	  "TCP connections to each server port (1)" },
	{ "--ports", BOTH, INT, AT(ports), 1, 256, "independent ports (1)" },
	{ "--first-port", BOTH, INT, AT(first_port), 1, 65535,
	  "the servers' lowest port (Homa 4000, TCP 5000)" },
	{ "--port-receivers", CLIENT, INT, AT(port_receivers), 0, 256,
	  "receiving threads for each port; with 0 the sender waits (1)" },
	{ "--port-threads", SERVER, INT, AT(port_threads), 1, 256,
	  "threads for each port (1)" },
	{ "--pin", SERVER, INT, AT(pin), -1, CPU_SETSIZE - 1,
	  "run the threads on this core" },
	{ "--buf-bpages", BOTH, INT, AT(buf_bpages), 1, 65535,
	  "size of a Homa socket's pool, in 64 KB pages (1000)" },
	{ "--exp", BOTH, TEXT, AT(exp), 1, TEXT_MAX - 1,
	  "name in the log (PROTOCOL_WORKLOAD)" },
	{ "--ipv6", BOTH, SWITCH, AT(ipv6), 0, 0, "use IPv6" },
	{ "--verify", BOTH, SWITCH, AT(verify), 0, 0,
	  "check every byte received in messages of over 1M" },
	{ "--iovec", BOTH, SWITCH, AT(ignored), 0, 0, "no effect" },
	{ "--no-trunc", CLIENT, SWITCH, AT(ignored), 0, 0, "no effect" },
};

/* cperf relies on id and server_ports carrying over to later commands. */
static struct options defaults = {
	.protocol = "homa",
	.workload_name = "100",
	.ports = 1,
	.buf_bpages = 1000,
	.port_threads = 1,
	.pin = -1,
	.client_max = 1,
	.port_receivers = 1,
	.first_server = 1,
	.server_nodes = 1,
	.server_ports = 1,
	.id = -1,
	.pool = 1,
	.seed = -1,
};

void options_help(enum role side)
{
	static const char * const values[] = { "", " N", " X", " TEXT" };

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		const struct flag *flag = &flags[i];

		if (flag->roles & side)
			printf("  %s%-*s %s\n", flag->name,
			       18 - (int)strlen(flag->name), values[flag->kind],
			       flag->help);
	}
}

static const struct flag *find_flag(const char *word, enum role side)
{
	size_t length = strcspn(word, "=");

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		if (flags[i].roles & side && strlen(flags[i].name) == length &&
		    !strncmp(flags[i].name, word, length))
			return &flags[i];
	return NULL;
}

static int set_value(void *field, const struct flag *flag, const char *text)
{
	double value;
	char *end;

	if (!text || !*text || !strncmp(text, "--", 2))
		return log_error("%s needs a value", flag->name);
	if (flag->kind == TEXT) {
		if (strlen(text) > flag->max)
			return log_error("%s takes at most %.0f characters",
					 flag->name, flag->max);
		memcpy(field, text, strlen(text) + 1);
		return 0;
	}
	value = flag->kind == INT ? parse_scaled(text, &end) : strtod(text, &end);
	if (*end || !(value >= flag->min && value <= flag->max) ||
	    (flag->kind == INT && value != floor(value)))
		return log_error("%s takes a %snumber from %.0f to %.0f, not '%s'",
				 flag->name,
				 flag->kind == INT ? "whole " : "",
				 flag->min, flag->max, text);
	if (flag->kind == INT)
		*(int *)field = value;
	else
		*(double *)field = value;
	return 0;
}

static int check(const struct options *o, enum role side)
{
	int last_port = o->first_port - 1 +
			(side == SERVER ? o->ports : o->server_ports);
	int port_limit = o->tcp ? 65535 : HOMA_MIN_DEFAULT_PORT - 1;

	if (!o->tcp && strcasecmp(o->protocol, "homa"))
		return log_error("--protocol takes homa or tcp, not '%s'",
				 o->protocol);
	if (last_port > port_limit)
		return log_error("--first-port: server ports end at %d",
				 port_limit);
	if (!o->tcp && (*o->cc || o->pool > 1))
		return log_error("%s needs --protocol tcp",
				 *o->cc ? "--cc" : "--pool");
	if (!!o->gbps + !!o->burst + !!o->unloaded > 1)
		return log_error("choose one of --gbps, --burst and --unloaded");
	if (o->gbps && o->gbps < 0.000001)
		return log_error("--gbps takes 0, or at least 0.000001");
	if (*o->samples && !options_run_ends(o))
		return log_error("--samples needs --duration, --count or --unloaded");
	return 0;
}

int options_parse(struct options *o, enum role side, char **words)
{
	*o = defaults;
	while (*words) {
		const char *word = *words++, *value = strchr(word, '=');
		const struct flag *flag = find_flag(word, side);
		void *field;

		if (!flag)
			return log_error("unknown %s flag '%s'; try 'help'",
					 side == CLIENT ? "client" : "server",
					 word);
		field = (char *)o + flag->offset;
		if (flag->kind == SWITCH && value)
			return log_error("%s takes no value", flag->name);
		if (flag->kind == SWITCH)
			*(bool *)field = true;
		else if (set_value(field, flag, value ? value + 1 : *words++))
			return -1;
	}

	if (workload_parse(&o->workload, o->workload_name))
		return log_error("--workload takes bytes up to 2G, w1 to w5 or starve, not '%s'",
				 o->workload_name);
	o->tcp = !strcasecmp(o->protocol, "tcp");
	o->one_way |= !!o->reply_bytes;
	if (!o->first_port)
		o->first_port = o->tcp ? 5000 : 4000;
	if (!*o->exp)
		snprintf(o->exp, sizeof(o->exp), "%s_%s", o->protocol,
			 o->workload_name);
	if (check(o, side))
		return -1;

	defaults.id = o->id;
	defaults.server_ports = side == SERVER ? o->ports : o->server_ports;
	return 0;
}
