// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "assertions.h"

/* During a case, this is in memory that its children share. */
static _Atomic bool *failed;

static void print_failure(const char *text)
{
	fprintf(stderr, "%s\n", text);
}

void (*report_failure)(const char *text) = print_failure;

void assertions_begin(void)
{
	int flags = MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE;
	/* cppcheck-suppress invalidFunctionArg */
	void *shared = mmap(NULL, sizeof(*failed), PROT_READ | PROT_WRITE, flags, -1, 0);

	CHECK(shared != MAP_FAILED);
	failed = shared;
}

bool assertions_held(void)
{
	return !*failed;
}

void run_checked(void (*run)(void))
{
	assertions_begin();
	run();
	if (!assertions_held())
		FAIL("the case ran to its end, but an assertion had failed");
}

static void record(const char *file, int line, const char *format, va_list args)
{
	char reason[400], text[500];

	vsnprintf(reason, sizeof(reason), format, args);
	snprintf(text, sizeof(text), "%s:%d: %s", file, line, reason);
	if (failed)
		*failed = true;
	report_failure(text);
}

void fail_at(const char *file, int line, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	record(file, line, format, args);
	va_end(args);
	exit(EXIT_FAILURE);
}

void fail_later_at(const char *file, int line, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	record(file, line, format, args);
	va_end(args);
}

long check_ok(const char *file, int line, const char *text, long result)
{
	if (result < 0)
		fail_at(file, line, "%s gave %s", text, strerrorname_np(errno));
	return result;
}

void check_errno(const char *file, int line, const char *text, long result, int expected)
{
	if (result != -1)
		fail_at(file, line, "%s gave %ld, not %s", text, result, strerrorname_np(expected));
	if (errno != expected)
		fail_at(file, line, "%s gave %s, not %s", text, strerrorname_np(errno),
			strerrorname_np(expected));
}

void check_range(const char *file, int line, const char *text, long long value,
		 long long low, long long high)
{
	if (value < low || value > high)
		fail_at(file, line, "%s is %lld, not %lld to %lld", text, value, low, high);
}

void check_equal(const char *file, int line, const char *text, long long value,
		 long long expected)
{
	if (value != expected)
		fail_at(file, line, "%s is %lld, not %lld%s%s", text, value, expected,
			value == -1 ? "; errno " : "", value == -1 ? strerrorname_np(errno) : "");
}
