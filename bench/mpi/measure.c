// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The MPI scenario's program.
 * usage: measure SCALE
 * The number of rounds, steps and samples is in proportion to SCALE. Prints
 * "time TEST BYTES SECONDS...", and "idle TEST BYTES SECONDS" for the CPU.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "control.h"

#define WORLD		MPI_COMM_WORLD
#define MOST_RANKS	8
#define MOST_SCALE	20
#define BULK_BYTES	1000000		/* to each other rank, in each step */
#define PAUSE		0.00002		/* between small all-reduces */

/* For each unit of the scale */
#define SHORT_ROUNDS	40
#define LONG_ROUNDS	6
#define BULK_ROUNDS	2
#define STEPS		8
#define SAMPLES		16		/* of each rank; a slow transport takes more steps */

#define MOST_ROUNDS	(MOST_SCALE * SHORT_ROUNDS)
#define MOST_SAMPLES	100000

static char out[MOST_RANKS * BULK_BYTES], in[MOST_RANKS * BULK_BYTES];
static double samples[MOST_SAMPLES];
static int rank, ranks, scale, sample_count;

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

/* Returns whether the requests completed. */
static int work_until(double time, int count, MPI_Request *requests)
{
	struct timespec end = to_timespec(time);
	int done;

	MPI_Pcontrol(CONTROL_DEADLINE, time);
	do {
		MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE);
	} while (!done && now() < time);
	MPI_Pcontrol(CONTROL_DEADLINE, 0.0);
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
	return done;
}

/* Small all-reduces, a pause apart, until every rank's bulk has moved. */
static void step(void)
{
	MPI_Request requests[2 * MOST_RANKS], *next = requests;

	for (int i = 1; i < ranks; i++) {
		MPI_Irecv(in + i * BULK_BYTES, BULK_BYTES, MPI_BYTE,
			  (rank + ranks - i) % ranks, 1, WORLD, next++);
		MPI_Isend(out + i * BULK_BYTES, BULK_BYTES, MPI_BYTE,
			  (rank + i) % ranks, 1, WORLD, next++);
	}
	for (int all_done = 0; !all_done;) {
		int done = work_until(now() + PAUSE, next - requests, requests);
		double began = now();

		MPI_Allreduce(&done, &all_done, 1, MPI_INT, MPI_MIN, WORLD);
		if (!all_done && sample_count < MOST_SAMPLES)
			samples[sample_count++] = now() - began;
	}
}

static double idle_seconds(void)
{
	FILE *file = fopen("/proc/timer_list", "r");
	char line[256];
	double ns = -1;

	while (file && ns < 0 && fgets(line, sizeof(line), file))
		if (sscanf(line, " .idle_sleeptime : %lf", &ns) != 1)
			ns = -1;
	if (file)
		fclose(file);
	if (ns < 0)
		MPI_Abort(WORLD, 1);
	return ns / 1e9;
}

static void print_times(const char *name, int bytes, const double *times, int count)
{
	if (rank)
		return;
	printf("time %s %d", name, bytes);
	for (int i = 0; i < count; i++)
		printf(" %.9f", times[i]);
	printf("\n");
}

/* A round ends when the last rank has finished it. */
static void print_rounds(const char *name, int bytes, const double *ends, int rounds,
			 double idle)
{
	double times[MOST_ROUNDS];

	if (!rank)
		printf("idle %s %d %.9f\n", name, bytes, idle);
	MPI_Reduce(ends, times, rounds, MPI_DOUBLE, MPI_MAX, 0, WORLD);
	for (int i = rounds - 1; !rank && i > 0; i--)
		times[i] -= times[i - 1];
	print_times(name, bytes, times, rounds);
}

/* Rounds in a row, after some that open windows and fill caches. */
static void time_rounds(const char *name, void (*round)(int), int bytes)
{
	int unit = bytes < 100000 ? SHORT_ROUNDS : bytes < BULK_BYTES ? LONG_ROUNDS : BULK_ROUNDS;
	double ends[MOST_ROUNDS], start, idle;

	for (int i = 0; i < unit / 2; i++)
		round(bytes);
	MPI_Barrier(WORLD);
	idle = idle_seconds();
	start = now();
	for (int i = 0; i < scale * unit; i++) {
		round(bytes);
		ends[i] = now() - start;
	}
	idle = idle_seconds() - idle;
	/* The ranks that sit out a ping-pong must not send their times across it. */
	MPI_Barrier(WORLD);
	print_rounds(name, bytes, ends, scale * unit, idle);
}

static void time_steps(void)
{
	static double all[MOST_RANKS * MOST_SAMPLES];
	double ends[MOST_ROUNDS], start, idle;
	int steps = 0;

	step();
	sample_count = 0;
	idle = idle_seconds();
	start = now();
	while (steps < scale * STEPS || (sample_count < scale * SAMPLES && steps < MOST_ROUNDS)) {
		step();
		ends[steps++] = now() - start;
	}
	print_rounds("step", (ranks - 1) * BULK_BYTES, ends, steps, idle_seconds() - idle);
	MPI_Gather(samples, sample_count, MPI_DOUBLE, all, sample_count, MPI_DOUBLE, 0, WORLD);
	print_times("loaded", sizeof(int), all, sample_count * ranks);
}

int main(int argc, char **argv)
{
	static const int sizes[] = { 8, 1000, 16000, 250000 };

	scale = argc == 2 ? atoi(argv[1]) : 0;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &ranks);
	if (scale < 1 || scale > MOST_SCALE || ranks < 2 || ranks > MOST_RANKS) {
		fprintf(stderr, "usage: measure SCALE, from 1 to %d, on 2 to %d ranks\n",
			MOST_SCALE, MOST_RANKS);
		MPI_Abort(WORLD, 2);
	}
	memset(out, 0, sizeof(out));
	memset(in, 0, sizeof(in));
	MPI_Pcontrol(CONTROL_LOADED);
	all_to_all(16000);
	MPI_Barrier(WORLD);
	MPI_Pcontrol(CONTROL_CONNECTED);
	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
		time_rounds("ping-pong", ping_pong, sizes[i]);
		time_rounds("all-reduce", all_reduce, sizes[i]);
		time_rounds("all-to-all", all_to_all, sizes[i]);
	}
	time_rounds("ping-pong", ping_pong, 4 * BULK_BYTES);
	time_steps();
	return MPI_Finalize();
}
