// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <malloc.h>
#include <search.h>

#include "host.h"

/* No case needs so many between two resets. */
#define NAPS_MAX	1000000

struct host host;
FILE *host_stderr;

static unsigned short random_state[3];
static char printed[1 << 18];

void host_reset(unsigned int new_seed)
{
	CHECK_EQ(host.own_heap, 0);
	host = (struct host) {};
	seed = new_seed;
	random_state[0] = 0x330e;
	random_state[1] = new_seed;
	random_state[2] = new_seed >> 16;
	if (host_stderr)
		fclose(host_stderr);
	host_stderr = fmemopen(printed, sizeof(printed), "w+");
	CHECK(host_stderr);
}

void host_nap(int ms)
{
	if (++host.naps > NAPS_MAX)
		FAIL("the provider waits for ever");
	host.now_ms += ms;
	if (host.on_nap)
		host.on_nap();
}

size_t heap_in_use(void)
{
	return __sanitizer_get_current_allocated_bytes() - host.own_heap;
}

void *host_allocate(size_t size)
{
	void *memory = malloc(size);

	CHECK(memory);
	host.own_heap += size;
	return memory;
}

void host_free(void *memory)
{
	host.own_heap -= malloc_usable_size(memory);
	free(memory);
}

int times_printed(const char *text)
{
	int count = 0;

	fflush(host_stderr);
	for (const char *at = strstr(printed, text); at; at = strstr(at + 1, text))
		count++;
	return count;
}

unsigned int below(unsigned int limit)
{
	return erand48(random_state) * limit;
}

bool chance(int percent)
{
	return percent && (int)below(100) < percent;
}

bool run_seeds(void (*run)(unsigned int), unsigned int count)
{
	const char *only = getenv("SEED"), *more = getenv("SEEDS");

	if (more)
		count = strtoul(more, NULL, 0);
	if (only)
		run(strtoul(only, NULL, 0));
	for (unsigned int i = 1; !only && i <= count; i++)
		run(i);
	return !only;
}

int host_clock_gettime(clockid_t clock, struct timespec *now)
{
	now->tv_sec = host.now_ms / 1000;
	now->tv_nsec = host.now_ms % 1000 * 1000000;
	return 0;
}

ssize_t host_getrandom(void *buf, size_t size, unsigned int flags)
{
	for (size_t i = 0; i < size; i++)
		((unsigned char *)buf)[i] = below(256);
	return size;
}

void *host_malloc(size_t size)
{
	return chance(host.oom_percent) ? NULL : malloc(size);
}

void *host_calloc(size_t count, size_t size)
{
	return chance(host.oom_percent) ? NULL : calloc(count, size);
}

void *host_realloc(void *memory, size_t size)
{
	return chance(host.oom_percent) ? NULL : realloc(memory, size);
}

void *host_tsearch(const void *key, void **tree, int (*compare)(const void *, const void *))
{
	return chance(host.oom_percent) ? tfind(key, tree, compare) : tsearch(key, tree, compare);
}

int host_epoll_wait(int fd, struct epoll_event *events, int count, int ms)
{
	int ready = epoll_wait(fd, events, count, 0);

	if (!ready && ms)
		host_nap(1);
	return ready;
}

__attribute__((no_sanitize("address", "undefined")))
void __sanitizer_cov_trace_pc(void)
{
	host.steps++;
}
