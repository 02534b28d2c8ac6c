/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Test cases and what they all use. Every case runs in a process of its own. */
#ifndef CHECK_H
#define CHECK_H

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/homa.h>

#include "../kit/assertions.h"
#include "../kit/pattern.h"

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define __constructor		__attribute__((__constructor__))

/* Only a failure waits this long, so it can suit the slowest emulator. */
#define PATIENCE_MS		60000
#define CASE_SECONDS		240

#define NOBODY			65534
#define MEGABYTE		1000000L

enum company {
	SHARED,		/* runs beside other cases */
	ALONE,		/* changes or measures the whole machine */
};

/* A case that is added several times finds its variant here. */
extern int variant;

void add_case(const char *suite, const char *name, void (*run)(void),
	      int which, enum company company);

#define ADD_CASE(run, id, name, which, company)				\
	static __constructor void id(void)				\
	{								\
		add_case(SUITE, name, run, which, company);		\
	}

#define DEFINE_CASE(name, company)					\
	static void test_##name(void);					\
	ADD_CASE(test_##name, add_##name, #name, 0, company)		\
	static void test_##name(void)

#define TEST(name)		DEFINE_CASE(name, SHARED)
#define TEST_ALONE(name)	DEFINE_CASE(name, ALONE)

/* Runs twice, with the address family as its variant. */
#define TEST_FAMILIES(name)						\
	static void test_##name(void);					\
	ADD_CASE(test_##name, add4_##name, #name "_ipv4", AF_INET, SHARED) \
	ADD_CASE(test_##name, add6_##name, #name "_ipv6", AF_INET6, SHARED) \
	static void test_##name(void)

__noreturn void skip(const char *reason);
__printf(1, 2) void note(const char *format, ...);

#define WAIT_FOR(condition)						\
	do {								\
		long give_up = now_ms() + PATIENCE_MS;			\
									\
		while (!(condition)) {					\
			if (now_ms() > give_up)				\
				FAIL("never true: %s", #condition);	\
			sleep_ms(20);					\
		}							\
	} while (0)

long now_us(void);
long now_ms(void);
void sleep_ms(long ms);
long env_number(const char *name, long otherwise);

/* Generators start from HOMA_SEED, plus a salt. */
u64 random_start(u64 salt);
u32 random_below(u64 *state, u32 limit);

#define WRITABLE	(PROT_READ | PROT_WRITE)

void *map_memory(void *at, size_t bytes, int protection, int flags);

pthread_t spawn(void *(*run)(void *), void *arg);
void reap(pid_t child);

/* A system call that is left blocked in another thread. */
struct blocked {
	long (*call)(void *arg);
	void *arg;
	pthread_t thread;
	atomic_int tid;
	long result;
	int error;
};

void block_in(struct blocked *blocked, long (*call)(void *), void *arg);
long blocked_result(struct blocked *blocked);
void interrupt(pthread_t thread);

int write_file(const char *path, const char *text);
char *read_file(const char *path);
long read_number(const char *path, const char *label);
long unreclaimable_bytes(void);
__printf(1, 2) void shell(const char *format, ...);

#endif
