/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Logging, clocks, memory and threads. */
#ifndef CP_BASE_H
#define CP_BASE_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof((a)[0]))
#define NS_PER_SEC	1000000000LL

/* Parts of the lines that clients and servers log every second. */
#define RATES		"%.2f Kops/sec, %.2f Gbps %s, %.2f Gbps %s"
#define MEAN_LENGTH	"avg. req. length %.1f bytes"

static inline double gbps(double bytes, double seconds)
{
	return bytes * 8 / 1e9 / seconds;
}

extern bool log_verbose;

int log_open(const char *path);
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Also tells stderr, if the log is a file. Returns -1. */
int log_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

int64_t clock_ns(clockid_t clock);
struct timespec to_timespec(int64_t ns);

static inline int64_t now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

/* Like strtod(), but takes the decimal suffixes k, M and G. */
double parse_scaled(const char *text, char **end);

/* These end the program if they fail. */
void *zalloc(size_t count, size_t size);
void *resize(void *array, size_t count, size_t size);
pthread_t thread_start(void *(*function)(void *), void *arg);

/* From now on, any other thread that wakes takes this one's CPU at once. */
void thread_give_way(void);

#endif
