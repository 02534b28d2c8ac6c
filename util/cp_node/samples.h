/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finished RPCs, and the reports made from them. */
#ifndef CP_SAMPLES_H
#define CP_SAMPLES_H

#include <stdint.h>
#include <stdio.h>

/* Times are in ns from the end of the warm-up. */
struct sample {
	int64_t due, sent, done;
	int request, response;	/* bytes */
	int server;
	int error;		/* an errno, or 0 */
};

struct samples {
	struct sample *items;
	uint64_t count;		/* ever added */
	uint64_t capacity;
	uint64_t limit;		/* if set, only this many are kept */
};

void samples_add(struct samples *samples, const struct sample *sample);

/* Appends those of @from numbered *@cursor and up, and moves the cursor on. */
void samples_take(struct samples *to, const struct samples *from,
		  uint64_t *cursor);

/* The rest take samples of which none were dropped. */
void samples_log_rates(const struct samples *samples, const char *exp,
		       double seconds);
void samples_write_times(const struct samples *samples, FILE *file);
void samples_write(const struct samples *samples, FILE *file);

/* Reorders @samples. Returns how many of them failed. */
uint64_t samples_log_summary(struct samples *samples, const char *exp);

#endif
