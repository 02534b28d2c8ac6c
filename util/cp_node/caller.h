/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One client port: it issues its requests when they are due, and times them. */
#ifndef CP_CALLER_H
#define CP_CALLER_H

#include "options.h"
#include "samples.h"
#include "targets.h"

struct caller;

struct caller_stats {
	uint64_t outstanding;
	uint64_t sends, backed_up;	/* since they were last read */
};

/* Each reader of a caller's samples sees every one of them once. */
enum reader { FOR_RATES, FOR_DUMP, FOR_SUMMARY, READERS };

/* @options and @targets must outlive the caller. Logs why it returns NULL. */
struct caller *caller_open(const struct options *options,
			   const struct targets *targets, int port);

/* @epoch is the moment, on the monotonic clock, at which the warm-up ends. */
void caller_start(struct caller *caller, int64_t epoch);
void caller_stop_sending(struct caller *caller);

/* Waits until the last request is answered, or has been given up as failed. */
void caller_drain(struct caller *caller);
void caller_close(struct caller *caller);

void caller_take_samples(struct caller *caller, enum reader use,
			 struct samples *to);
void caller_add_stats(struct caller *caller, struct caller_stats *total);

#endif
