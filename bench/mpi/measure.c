// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The MPI scenario's program. Prints lines of "time TEST BYTES SECONDS".
 * usage: measure STEPS
 */
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <time.h>

#define WORLD		MPI_COMM_WORLD
#define MOST_RANKS	8
#define BULK_BYTES	1000000		/* to each other rank, in each step */
#define MOST_SAMPLES	100000
#define SHORT_NAP	0.0001
#define LONG_NAP	0.001
#define PAUSE		0.005		/* between small all-reduces */

static char out[MOST_RANKS * BULK_BYTES], in[MOST_RANKS * BULK_BYTES];
static int rank, ranks;
static double began;	/* the operation now waited for */

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

/*
 * Open MPI calls this when it has nothing to do. All ranks share one emulated
 * CPU, so one that spun would take time from the others and from the switch.
 * Waking is slow to emulate, so naps grow to a twentieth of the wait so far.
 */
int sched_yield(void)
{
	double nap = MIN(MAX((now() - began) / 20, SHORT_NAP), LONG_NAP);

	return nanosleep(&(struct timespec) { .tv_nsec = nap * 1e9 }, NULL);
}

static void ping_pong(int bytes)
{
	if (rank == 0)
		MPI_Send(out, bytes, MPI_BYTE, 1, 0, WORLD);
	if (rank <= 1)
		MPI_Recv(in, bytes, MPI_BYTE, !rank, 0, WORLD, MPI_STATUS_IGNORE);
	if (rank == 1)
		MPI_Send(out, bytes, MPI_BYTE, 0, 0, WORLD);
}

static void all_reduce(int bytes)
{
	MPI_Allreduce(out, in, bytes / sizeof(int), MPI_INT, MPI_SUM, WORLD);
}

static void all_to_all(int bytes)
{
	MPI_Alltoall(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, WORLD);
}

/* The second barrier starts with every rank awake. */
static void synchronize(void)
{
	MPI_Barrier(WORLD);
	began = now();
	MPI_Barrier(WORLD);
}

/* The mean of rounds in a row, after one that opens congestion windows. */
static void time_rounds(const char *name, void (*round)(int), int bytes)
{
	int rounds = bytes < 100000 ? 10 : bytes < BULK_BYTES ? 2 : 1;
	double start, mine, slowest;

	round(bytes);
	synchronize();
	start = now();
	for (int i = 0; i < rounds; i++) {
		began = now();
		round(bytes);
	}
	mine = (now() - start) / rounds;
	MPI_Reduce(&mine, &slowest, 1, MPI_DOUBLE, MPI_MAX, 0, WORLD);
	if (!rank)
		printf("time %s %d %.6f\n", name, bytes, slowest);
}

/* Small all-reduces, a pause apart, until every rank's bulk has moved. */
static int step(double *samples, int count)
{
	MPI_Request requests[2 * MOST_RANKS], *next = requests;

	for (int i = 1; i < ranks; i++) {
		MPI_Irecv(in + i * BULK_BYTES, BULK_BYTES, MPI_BYTE,
			  (rank + ranks - i) % ranks, 1, WORLD, next++);
		MPI_Isend(out + i * BULK_BYTES, BULK_BYTES, MPI_BYTE,
			  (rank + i) % ranks, 1, WORLD, next++);
	}
	for (int all_done = 0; !all_done;) {
		double resume = now() + PAUSE;
		int done;

		began = 0;
		do {
			MPI_Testall(next - requests, requests, &done,
				    MPI_STATUSES_IGNORE);
		} while (!done && now() < resume);
		while (now() < resume)
			sched_yield();
		began = now();
		MPI_Allreduce(&done, &all_done, 1, MPI_INT, MPI_MIN, WORLD);
		if (!all_done && count < MOST_SAMPLES)
			samples[count++] = now() - began;
	}
	return count;
}

static double idle_seconds(void)
{
	FILE *file = fopen("/proc/uptime", "r");
	double idle = 0;

	if (!file || fscanf(file, "%*f %lf", &idle) != 1)
		MPI_Abort(WORLD, 1);
	if (file)
		fclose(file);
	return idle;
}

static void time_steps(int steps)
{
	static double samples[MOST_SAMPLES], all[MOST_RANKS * MOST_SAMPLES];
	double start, idle;
	int count = 0;

	synchronize();
	idle = idle_seconds();
	start = now();
	for (int i = 0; i < steps; i++)
		count = step(samples, count);
	if (!rank) {
		printf("time step %d %.6f\n", (ranks - 1) * BULK_BYTES,
		       (now() - start) / steps);
		printf("time idle 0 %.6f\n", (idle_seconds() - idle) / steps);
	}
	MPI_Gather(samples, count, MPI_DOUBLE, all, count, MPI_DOUBLE, 0, WORLD);
	for (int i = 0; !rank && i < count * ranks; i++)
		printf("time loaded %zu %.6f\n", sizeof(int), all[i]);
}

int main(int argc, char **argv)
{
	static const int sizes[] = { 8, 1000, 16000, 250000 };
	int steps = argc == 2 ? atoi(argv[1]) : 0;

	prctl(PR_SET_TIMERSLACK, 1);
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &ranks);
	if (steps < 1 || ranks < 2 || ranks > MOST_RANKS) {
		fprintf(stderr, "usage: measure STEPS, on 2 to %d ranks\n", MOST_RANKS);
		MPI_Abort(WORLD, 2);
	}
	memset(out, 0, sizeof(out));
	memset(in, 0, sizeof(in));
	all_to_all(16000);
	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
		time_rounds("ping-pong", ping_pong, sizes[i]);
		time_rounds("all-reduce", all_reduce, sizes[i]);
		time_rounds("all-to-all", all_to_all, sizes[i]);
	}
	time_rounds("ping-pong", ping_pong, 4 * BULK_BYTES);
	time_steps(steps);
	return MPI_Finalize();
}
