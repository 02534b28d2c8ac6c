// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Time, seeded randomness, threads and files. */
#include <stdarg.h>
#include <time.h>

#include "check.h"

long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

long now_ms(void)
{
	return now_us() / 1000;
}

void sleep_ms(long ms)
{
	struct timespec left = { ms / 1000, ms % 1000 * 1000000 };

	while (nanosleep(&left, &left))
		;
}

long env_number(const char *name, long otherwise)
{
	const char *text = getenv(name);
	char *end;
	long value;

	if (!text || !*text)
		return otherwise;
	value = strtol(text, &end, 0);
	if (*end || value < 0)
		FAIL("%s must be a whole number, not \"%s\"", name, text);
	return value;
}

u64 random_start(u64 salt)
{
	return (u64)env_number("HOMA_SEED", 1) << 32 ^ salt;
}

u32 random_below(u64 *state, u32 limit)
{
	return random_next(state) % limit;
}

void *map_memory(void *at, size_t bytes, int protection, int flags)
{
	/* cppcheck-suppress invalidFunctionArg */
	return mmap(at, bytes, protection, flags | MAP_ANONYMOUS, -1, 0);
}

/* system() blocks SIGCHLD in its own thread, which would make it interrupt another's call. */
pthread_t spawn(void *(*run)(void *), void *arg)
{
	sigset_t child, before;
	pthread_t thread;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	pthread_sigmask(SIG_BLOCK, &child, &before);
	CHECK_EQ(pthread_create(&thread, NULL, run, arg), 0);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return thread;
}

void reap(pid_t child)
{
	int status;

	OK(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)));
	CHECK_EQ(status, 0);
}

static void *make_call(void *arg)
{
	struct blocked *blocked = arg;

	blocked->tid = gettid();
	blocked->result = blocked->call(blocked->arg);
	blocked->error = errno;
	return NULL;
}

static bool asleep(int tid)
{
	char path[64], *stat;
	bool sleeping;

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", tid);
	if (access(path, F_OK))
		FAIL("a call that should have blocked has returned");
	stat = read_file(path);
	sleeping = strstr(stat, ") S ");
	free(stat);
	return sleeping;
}

void block_in(struct blocked *blocked, long (*call)(void *), void *arg)
{
	*blocked = (struct blocked){ .call = call, .arg = arg };
	blocked->thread = spawn(make_call, blocked);
	WAIT_FOR(blocked->tid && asleep(blocked->tid));
}

long blocked_result(struct blocked *blocked)
{
	WAIT_FOR(!pthread_tryjoin_np(blocked->thread, NULL));
	errno = blocked->error;
	return blocked->result;
}

static void ignore(int signal)
{
}

void interrupt(pthread_t thread)
{
	struct sigaction action = { .sa_handler = ignore, .sa_flags = SA_RESTART };

	OK(sigaction(SIGUSR1, &action, NULL));
	pthread_kill(thread, SIGUSR1);
}

int write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY), result, error;

	if (fd < 0)
		FAIL("%s: %m", path);
	result = write(fd, text, strlen(text));
	error = errno;
	close(fd);
	errno = error;
	return result;
}

char *read_file(const char *path)
{
	FILE *file = fopen(path, "r");
	char *text = NULL;
	size_t size = 0;

	if (!file)
		FAIL("%s: %m", path);
	if (getdelim(&text, &size, '\0', file) < 0) {
		free(text);
		text = strdup("");
	}
	fclose(file);
	return text;
}

/* The number that follows the first @label in a file. */
long read_number(const char *path, const char *label)
{
	char *text = read_file(path);
	const char *found = strstr(text, label);
	long value;

	if (!found)
		FAIL("%s has no \"%s\"", path, label);
	value = strtol(found + strlen(label), NULL, 10);
	free(text);
	return value;
}

long unreclaimable_bytes(void)
{
	return 1024 * read_number("/proc/meminfo", "SUnreclaim:");
}

void shell(const char *format, ...)
{
	char command[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(command, sizeof(command), format, args);
	va_end(args);
	if (system(command))
		FAIL("failed: %s", command);
}
