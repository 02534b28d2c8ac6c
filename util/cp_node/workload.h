/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Distributions of request lengths. */
#ifndef CP_WORKLOAD_H
#define CP_WORKLOAD_H

#include <stdint.h>

struct cdf_point {
	int length;
	double fraction;	/* of messages that are no longer */
};

struct workload {
	const struct cdf_point *points;	/* NULL: every message has @length */
	int count;
	int length;
};

/* Takes w1 to w5, "starve" or a byte count. Returns -1 for anything else. */
int workload_parse(struct workload *workload, const char *text);

/* The length at @fraction, from 0 to 1, of the distribution. */
int workload_length(const struct workload *workload, double fraction);

/* Lengths that span the distribution, for @index from 0 to count - 1. */
int workload_step(const struct workload *workload, int index);

/* The mean of @cost over all messages. */
double workload_mean(const struct workload *workload,
		     int64_t (*cost)(int length, const void *arg), const void *arg);

#endif
