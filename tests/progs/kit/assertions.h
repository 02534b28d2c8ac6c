/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The assertions of every test program. Any thread or forked child may use them. */
#ifndef KIT_ASSERTIONS_H
#define KIT_ASSERTIONS_H

#include <errno.h>
#include <stdbool.h>

#define __printf(fmt, first)	__attribute__((__format__(__printf__, fmt, first)))
#define __noreturn		__attribute__((__noreturn__))

/* These end the calling process with status 1 when they fail. */
#define FAIL(...)		fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition)	((condition) ? (void)0 : FAIL("not true: %s (%m)", #condition))
#define CHECK_EQ(value, want)	check_equal(__FILE__, __LINE__, #value, value, want)
#define CHECK_IN(value, lo, hi)	check_range(__FILE__, __LINE__, #value, value, lo, hi)
#define CHECK_ERRNO(call, want)	check_errno(__FILE__, __LINE__, #call, call, want)
#define OK(call)		check_ok(__FILE__, __LINE__, #call, call)

/* This one fails the case, but lets it go on to show what else is wrong. */
#define FAIL_LATER(...)		fail_later_at(__FILE__, __LINE__, __VA_ARGS__)

/* It prints on standard error, unless the program puts another in its place. */
extern void (*report_failure)(const char *text);

/*
 * A case runs between these. The second says whether every assertion held, also
 * in children whose status nobody collects.
 */
void assertions_begin(void);
bool assertions_held(void);

/* Runs a case between those two, and returns only if it passed. */
void run_checked(void (*run)(void));

__noreturn __printf(3, 4) void fail_at(const char *file, int line, const char *format, ...);
__printf(3, 4) void fail_later_at(const char *file, int line, const char *format, ...);
long check_ok(const char *file, int line, const char *text, long result);
void check_errno(const char *file, int line, const char *text, long result, int expected);
void check_range(const char *file, int line, const char *text, long long value,
		 long long low, long long high);
void check_equal(const char *file, int line, const char *text, long long value,
		 long long expected);

#endif
