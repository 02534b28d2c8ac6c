// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base.h"
#include "message.h"
#include "samples.h"

#define FORMAT_VERSION	1
#define TOTALS		"%.3f s, %.4f Gbps out, %.4f Gbps in"

void samples_add(struct samples *s, const struct sample *sample)
{
	if (s->count == s->capacity && (!s->limit || s->capacity < s->limit)) {
		s->capacity = MAX(2 * s->capacity, 4096);
		if (s->limit)
			s->capacity = MIN(s->capacity, s->limit);
		s->items = resize(s->items, s->capacity, sizeof(*s->items));
	}
	s->items[s->count++ % s->capacity] = *sample;
}

void samples_take(struct samples *to, const struct samples *from,
		  uint64_t *cursor)
{
	if (from->count - *cursor > from->capacity)
		*cursor = from->count - from->capacity;
	for (; *cursor < from->count; ++*cursor)
		samples_add(to, &from->items[*cursor % from->capacity]);
}

struct digest {
	uint64_t answered;
	double bytes_out, bytes_in;
	double p50, p99, p999;	/* microseconds */
};

static int by_value(const void *a, const void *b)
{
	int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;

	return (left > right) - (left < right);
}

static int by_request(const void *a, const void *b)
{
	return ((const struct sample *)a)->request -
	       ((const struct sample *)b)->request;
}

static double percentile_us(const int64_t *sorted, uint64_t count, int permille)
{
	return count ? sorted[howmany(count * permille, 1000) - 1] / 1e3 : 0;
}

static struct digest digest(const struct sample *items, uint64_t count,
			    bool from_due)
{
	int64_t *times = zalloc(count, sizeof(*times));
	struct digest d = {};

	for (uint64_t i = 0; i < count; i++) {
		const struct sample *s = &items[i];

		if (s->error)
			continue;
		times[d.answered++] = s->done - (from_due ? s->due : s->sent);
		d.bytes_out += s->request;
		d.bytes_in += s->response;
	}
	qsort(times, d.answered, sizeof(*times), by_value);
	d.p50 = percentile_us(times, d.answered, 500);
	d.p99 = percentile_us(times, d.answered, 990);
	d.p999 = percentile_us(times, d.answered, 999);
	free(times);
	return d;
}

void samples_log_rates(const struct samples *s, const char *exp, double seconds)
{
	struct digest d = digest(s->items, s->count, false);
	char times[128];

	if (!d.answered)
		return;
	snprintf(times, sizeof(times), "P50 %.2f P99 %.2f P99.9 %.2f", d.p50,
		 d.p99, d.p999);
	log_line("%s clients: " RATES ", RTT (us) %s, " MEAN_LENGTH,
		 exp, d.answered / seconds / 1e3, gbps(d.bytes_out, seconds),
		 "out", gbps(d.bytes_in, seconds), "in", times,
		 d.bytes_out / d.answered);
}

void samples_write_times(const struct samples *s, FILE *file)
{
	fputs("# Response length, and microseconds from send to response\n",
	      file);
	for (uint64_t i = 0; i < s->count; i++) {
		const struct sample *item = &s->items[i];

		if (!item->error)
			fprintf(file, "%8d %12.2f\n", item->response,
				(item->done - item->sent) / 1e3);
	}
}

void samples_write(const struct samples *s, FILE *file)
{
	fprintf(file, "# cp_node samples, format %d\n", FORMAT_VERSION);
	fputs("# due_ns sent_ns done_ns request_bytes response_bytes server errno\n",
	      file);
	for (uint64_t i = 0; i < s->count; i++) {
		const struct sample *item = &s->items[i];

		fprintf(file, "%" PRId64 " %" PRId64 " %" PRId64 " %d %d %d %d\n",
			item->due, item->sent, item->done, item->request,
			item->response, item->server, item->error);
	}
}

static void log_sizes(const struct sample *items, uint64_t count)
{
	struct digest d = digest(items, count, true);

	if (d.answered)
		log_line("%7d - %7d %9" PRIu64 " %12.2f %12.2f %12.2f",
			 items[0].request, items[count - 1].request, d.answered,
			 d.p50, d.p99, d.p999);
}

uint64_t samples_log_summary(struct samples *s, const char *exp)
{
	static const int limits[] = {
		1400, 10000, 100000, 499999, HOMA_MAX_MESSAGE_LENGTH, MAX_LENGTH
	};
	struct digest all = digest(s->items, s->count, true);
	uint64_t first = 0, end = 0;
	int64_t span = 1;

	for (uint64_t i = 0; i < s->count; i++)
		span = MAX(span, s->items[i].done);
	log_line("%s summary: %" PRIu64 " RPCs, %" PRIu64 " failed, " TOTALS,
		 exp, s->count, s->count - all.answered, span / 1e9,
		 all.bytes_out * 8 / span, all.bytes_in * 8 / span);
	if (!all.answered)
		return s->count;

	log_line("%17s %9s %12s %12s %12s  (from when each was due)",
		 "Request bytes", "RPCs", "P50 us", "P99 us", "P99.9 us");
	qsort(s->items, s->count, sizeof(*s->items), by_request);
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++, first = end) {
		while (end < s->count && s->items[end].request <= limits[i])
			end++;
		log_sizes(s->items + first, end - first);
	}
	return s->count - all.answered;
}
