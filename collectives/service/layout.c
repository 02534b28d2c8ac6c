// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli.h"
#include "layout.h"
#include "plan.h"
#include "rows.h"

/* About what a host's link carries while a message crosses the core. */
#define CROSSING_BYTES	12288

struct seat {
	int rack;
	const char *host;
	int rank;
};

/* How a job lies in its racks. */
struct shape {
	uint64_t size, racks;
	uint64_t width;		/* its ranks in each, or 0 if that varies */
	uint64_t pairs;		/* the most pairs of ranks that one rack's uplink joins */
	uint64_t sharers;	/* the most jobs that use one of its uplinks */
};

static int compare_seats(const void *left, const void *right)
{
	const struct seat *a = left, *b = right;

	return a->rack - b->rack ?: strverscmp(a->host, b->host) ?: a->rank - b->rank;
}

/* Returns the ranks in order, and counts the job's racks. */
static struct seat *seat_ranks(const struct topology *topology, struct job *job)
{
	struct seat *seats = allocate(job->size, sizeof(*seats));

	for (int rank = 0; rank < job->size; rank++)
		seats[rank] = (struct seat) { topology_rack_of(topology, job->hosts[rank]),
					      job->hosts[rank], rank };
	qsort(seats, job->size, sizeof(*seats), compare_seats);
	job->racks = 1;
	for (int i = 1; i < job->size; i++)
		job->racks += seats[i].rack != seats[i - 1].rack;
	return seats;
}

/* Returns how many seats from @first on are in its rack. */
static int rack_run(const struct job *job, const struct seat *seats, int first)
{
	int end = first;

	while (end < job->size && seats[end].rack == seats[first].rack)
		end++;
	return end - first;
}

static struct shape measure(const struct job *job, const struct seat *seats, const int *crossers)
{
	struct shape shape = { job->size, job->racks, job->size / job->racks, 0, 0 };
	uint64_t run;

	for (int i = 0; i < job->size; i += run) {
		run = rack_run(job, seats, i);
		if (run != shape.width)
			shape.width = 0;
		shape.pairs = MAX(shape.pairs, run * (shape.size - run));
		shape.sharers = MAX(shape.sharers, (uint64_t)crossers[seats[i].rack]);
	}
	return shape;
}

/*
 * Returns the time of each byte of a call, times its ranks, on the slower of a host's link and
 * the job's part of an uplink. The arguments are the bytes on each, in the same units.
 */
static uint64_t cost(const struct shape *shape, int capacity, uint64_t host, uint64_t uplink)
{
	return MAX(host, uplink * shape->sharers / capacity);
}

/* Ends @rule at the size where the @hops that it saves no longer pay for its greater cost. */
static void limit(struct homa_rule *rule, const struct shape *shape, uint64_t hops,
		  uint64_t own_cost, uint64_t next_cost)
{
	if (own_cost > next_cost)
		rule->up_to = MIN(rule->up_to,
				  hops * CROSSING_BYTES * shape->size / (own_cost - next_cost));
}

/* Suits the default rules, which are for one switch, to a job that crosses the core. */
static void cross_racks(struct homa_rule *rules, const struct shape *shape, int capacity)
{
	uint64_t n = shape->size, ring = 2 * (n - 1), hops = ring, uplink = ring;
	uint64_t direct = cost(shape, capacity, ring, 2 * shape->pairs);
	uint64_t exchange = cost(shape, capacity, n * (n - 1), n * shape->pairs);
	struct homa_rule large = { UINT64_MAX, HOMA_RING, 0 };

	if (shape->width > 1) {
		large = (struct homa_rule) { UINT64_MAX, HOMA_TWO_LEVEL, shape->width };
		hops = 2 * (shape->width - 1) + 2 * (shape->racks - 1);
		uplink = 2 * (n - shape->width);
	}
	for (int i = 0; i < HOMA_PLAN_RULES; i++) {
		struct homa_rule *rule = &rules[i];

		if (rule->algorithm == HOMA_RING || rule->up_to == UINT64_MAX)
			*rule = large;
		else if (rule->algorithm == HOMA_EXCHANGE)
			limit(rule, shape, 1, exchange, direct);
		else if (rule->algorithm == HOMA_DIRECT)
			limit(rule, shape, hops - 2, direct, cost(shape, capacity, ring, uplink));
	}
}

static void apply_pin(struct job *job, const struct shape *shape)
{
	const struct plan_pin *pin = &job->pin;
	bool width_fits = pin->width && job->size % pin->width == 0;
	struct homa_rule pinned = {
		UINT64_MAX, pin->has_algorithm ? pin->algorithm : HOMA_TWO_LEVEL, 0,
	};

	if (pinned.algorithm == HOMA_TWO_LEVEL)
		pinned.width = width_fits ? (uint64_t)pin->width : shape->width ?: shape->size;
	for (int i = 0; i < HOMA_PLAN_RULES; i++)
		if (pin->has_algorithm || (width_fits && job->plan.rules[i].up_to == UINT64_MAX))
			job->plan.rules[i] = pinned;
	if (pin->order_size == job->size)
		memcpy(job->plan.order, pin->order, job->size * sizeof(*pin->order));
}

void lay_out_jobs(const struct topology *topology, struct job *jobs, int count)
{
	int *crossers = allocate(count_rows(topology->racks) + 1, sizeof(*crossers));
	struct seat **seats = allocate(count, sizeof(*seats));

	for (int j = 0; j < count; j++) {
		struct job *job = &jobs[j];

		seats[j] = seat_ranks(topology, job);
		for (int i = 0; job->racks > 1 && i < job->size; i += rack_run(job, seats[j], i))
			crossers[seats[j][i].rack]++;
	}
	for (int j = 0; j < count; j++) {
		struct job *job = &jobs[j];
		struct shape shape = measure(job, seats[j], crossers);

		plan_default(&job->plan, job->size);
		for (int i = 0; i < job->size; i++)
			job->plan.order[i] = seats[j][i].rank;
		if (job->racks > 1)
			cross_racks(job->plan.rules, &shape, topology->capacity);
		apply_pin(job, &shape);
		free(seats[j]);
	}
	free(seats);
	free(crossers);
}
