/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_HISTOGRAM_H
#define HOMACTL_HISTOGRAM_H

#include <stdint.h>
#include <json.h>

/* A histogram is a row with a "name", "buckets" of counts, and their total time in "value". */

uint64_t bucket_count(struct json_object *histogram, size_t bucket);
uint64_t histogram_count(struct json_object *histogram);

/* A bucket's times are below this many nanoseconds. The last has no bound, and gives 0. */
uint64_t bucket_bound(struct json_object *histogram, size_t bucket);

/* Returns a new row, as -j shows it, of what @now adds to @before, which may be NULL. */
struct json_object *histogram_increase(struct json_object *before, struct json_object *now);

/* These take arrays of such rows. */
void print_histogram_summaries(struct json_object *rows);
void print_histogram_buckets(struct json_object *rows);

#endif /* HOMACTL_HISTOGRAM_H */
