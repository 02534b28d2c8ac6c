// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <ctype.h>
#include <errno.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base.h"

bool log_verbose;

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static FILE *log_file;	/* NULL: stdout */

int log_open(const char *path)
{
	FILE *file = NULL;

	if (strcmp(path, "-")) {
		file = fopen(path, "w");
		if (!file)
			return log_error("--file %s: %m", path);
	}
	pthread_mutex_lock(&log_lock);
	if (log_file)
		fclose(log_file);
	log_file = file;
	pthread_mutex_unlock(&log_lock);
	return 0;
}

static void log_write(bool error, const char *format, va_list args)
{
	int saved_errno = errno;
	struct timespec now;
	char text[1024];
	FILE *file;

	vsnprintf(text, sizeof(text), format, args);
	clock_gettime(CLOCK_REALTIME, &now);

	pthread_mutex_lock(&log_lock);
	file = log_file ? log_file : stdout;
	fprintf(file, "%010lld.%09ld %s%s\n", (long long)now.tv_sec,
		now.tv_nsec, error ? "ERROR: " : "", text);
	fflush(file);
	if (error && log_file)
		fprintf(stderr, "cp_node: %s\n", text);
	pthread_mutex_unlock(&log_lock);
	errno = saved_errno;
}

void log_line(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	log_write(false, format, args);
	va_end(args);
}

int log_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	log_write(true, format, args);
	va_end(args);
	return -1;
}

int64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

struct timespec to_timespec(int64_t ns)
{
	return (struct timespec){ ns / NS_PER_SEC, ns % NS_PER_SEC };
}

static void *allocated(void *memory)
{
	if (!memory) {
		log_line("FATAL: out of memory");
		exit(1);
	}
	return memory;
}

void *zalloc(size_t count, size_t size)
{
	return allocated(calloc(count ? count : 1, size));
}

void *resize(void *array, size_t count, size_t size)
{
	return allocated(reallocarray(array, count, size));
}

pthread_t thread_start(void *(*function)(void *), void *arg)
{
	pthread_t thread;
	int err = pthread_create(&thread, NULL, function, arg);

	if (err) {
		log_line("FATAL: cannot start a thread: %s", strerror(err));
		exit(1);
	}
	return thread;
}

void thread_give_way(void)
{
	struct sched_param none = {};

	pthread_setschedparam(pthread_self(), SCHED_IDLE, &none);
}

double parse_scaled(const char *text, char **end)
{
	double value = strtod(text, end);
	int suffix = tolower(**end);

	if (!(value > 0 && value < 1e9) || !suffix || !strchr("kmg", suffix))
		return value;
	++*end;
	/* This rounds, since 1.7 has no exact double. */
	return (int64_t)(value * (suffix == 'k' ? 1e3 : suffix == 'm' ? 1e6 : 1e9) + 0.5);
}
