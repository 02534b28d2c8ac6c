// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "team.h"

#define MOST_BYTES	32	/* from each process, in a gather */

struct barrier {
	atomic_int arrived;
	atomic_int opened;
};

/* It starts as zeros. */
static struct {
	struct barrier both;
	atomic_int signals;
	struct {
		struct barrier barrier;
		char gathered[2][MOST_HOSTS * MOST_BYTES];
	} jobs[MOST_JOBS];
} *shared;

struct team team;

void team_join(int job, int hosts)
{
	int fd = open("/run/ranks-team", O_RDWR | O_CREAT, 0600);
	char name[HOST_NAME_MAX + 1];

	if (job < 0 || job >= MOST_JOBS || hosts < 2 || hosts > MOST_HOSTS)
		errx(2, "there may be %d jobs, on 2 to %d hosts", MOST_JOBS, MOST_HOSTS);
	if (gethostname(name, sizeof(name)) || sscanf(name, "node%d", &team.host) != 1 ||
	    team.host < 0 || team.host >= hosts)
		errx(2, "this is not one of the fabric's first %d hosts", hosts);
	if (fd < 0 || ftruncate(fd, sizeof(*shared)))
		err(1, "/run/ranks-team");
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (shared == MAP_FAILED)
		err(1, "mmap");
	close(fd);
	team.job = job;
	team.hosts = hosts;
}

static void wait_at(struct barrier *barrier, int processes)
{
	int opened = barrier->opened;

	if (++barrier->arrived == processes) {
		barrier->arrived = 0;
		barrier->opened++;
		syscall(SYS_futex, &barrier->opened, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
	}
	while (barrier->opened == opened)
		syscall(SYS_futex, &barrier->opened, FUTEX_WAIT, opened, NULL, NULL, 0);
}

void team_wait(void)
{
	wait_at(&shared->jobs[team.job].barrier, team.hosts);
}

void team_wait_for_both(void)
{
	wait_at(&shared->both, MOST_JOBS * team.hosts);
}

/* Gathers take turns with two buffers, since a process may be one ahead of another. */
void team_gather(const void *mine, size_t size, int place, void *all)
{
	static unsigned int turn;
	char *gathered = shared->jobs[team.job].gathered[turn++ % 2];

	if (size > MOST_BYTES)
		errx(1, "cannot gather %zu bytes", size);
	memcpy(gathered + place * size, mine, size);
	team_wait();
	memcpy(all, gathered, team.hosts * size);
}

double team_max(double value)
{
	double all[MOST_HOSTS];

	team_gather(&value, sizeof(value), team.host, all);
	for (int host = 0; host < team.hosts; host++)
		value = MAX(value, all[host]);
	return value;
}

void team_signal(void)
{
	shared->signals++;
}

int team_signals(void)
{
	return shared->signals;
}
