// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>

#include "arrivals.h"
#include "base.h"
#include "message.h"

/* SplitMix64 (Steele, Lea and Flood, 2014), as a number from 0 to under 1. */
static double uniform(uint64_t *state)
{
	uint64_t bits = *state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return ldexp((bits ^ bits >> 31) >> 11, -53);
}

/* The bytes that a request counts toward --gbps. */
static int64_t load_of(int length, const void *arg)
{
	const struct options *o = arg;
	int response = response_length(length, o->one_way ? HEADER_ONE_WAY : 0,
				       o->reply_bytes);

	if (!o->wire_mtu)
		return length;
	return message_wire_bytes(length, o->wire_mtu) +
	       message_wire_bytes(response, o->wire_mtu);
}

static void draw(struct arrivals *a, struct arrival *next)
{
	a->time -= a->mean_gap * log(1 - uniform(&a->random));
	next->due = a->time;
	next->length = workload_length(&a->options->workload,
				       uniform(&a->random));
	next->server = uniform(&a->random) * a->servers;
}

static void begin_measuring(struct arrivals *a)
{
	a->random = a->seed;
	a->time = 0;
	a->index = 0;
	a->mean_gap = a->measured_gap;
}

/*
 * A few seconds of a heavy-tailed workload can be far from its mean. So take
 * as many requests as make up the stated load, and stretch them over the run.
 */
static void fit_to_load(struct arrivals *a, double bytes_per_ns)
{
	double span = a->options->duration * NS_PER_SEC;
	double bytes_left = span * bytes_per_ns;
	struct arrivals trial = *a;
	struct arrival next;
	int64_t count;

	begin_measuring(&trial);
	for (count = 0; ; count++) {
		int64_t bytes;

		draw(&trial, &next);
		bytes = load_of(next.length, a->options);
		if (count && bytes > 2 * bytes_left)
			break;
		bytes_left -= bytes;
	}
	a->measured_gap *= span / trial.time;
	if (count < a->count)
		a->count = count;
}

void arrivals_init(struct arrivals *a, const struct options *o, int port,
		   int servers)
{
	uint64_t seed = o->seed < 0 ? clock_ns(CLOCK_REALTIME) : o->seed;
	double bytes_per_ns = o->gbps / 8 / o->ports;

	*a = (struct arrivals){
		.options = o,
		.servers = servers,
		.seed = (seed << 32 | seed >> 32) ^ ((o->id + 1) << 8 | port),
		.count = o->count ? o->count : INT64_MAX,
	};
	if (o->unloaded)
		a->count = (int64_t)o->unloaded * o->workload.count;
	if (!o->gbps) {
		begin_measuring(a);
		return;
	}

	a->mean_gap = workload_mean(&o->workload, load_of, o) / bytes_per_ns;
	a->measured_gap = a->mean_gap;
	a->random = ~a->seed;
	a->time = -o->warmup * NS_PER_SEC;
	a->index = -1;
	if (o->duration)
		fit_to_load(a, bytes_per_ns);
}

bool arrivals_next(struct arrivals *a, struct arrival *next)
{
	const struct options *o = a->options;

	if (a->index < 0) {
		draw(a, next);
		if (next->due < 0)
			return true;
		begin_measuring(a);
	}
	if (a->index == a->count)
		return false;

	draw(a, next);
	if (o->unloaded) {
		next->length = workload_step(&o->workload,
					     a->index / o->unloaded);
		next->server = 0;
	} else if (o->burst) {
		next->server = a->index % a->servers;
	}
	a->index++;
	return true;
}
