// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Times all-reduces, with whichever library it is linked to.
 * usage: measure JOB HOSTS MOST_BYTES STEP...
 *   group=RANKS,ALGORITHM[:N]	make a group; RANKS has a hexadecimal digit for each host
 *   warm=BYTES,CALLS		make calls
 *   time=BYTES,CALLS		and print their times
 *   beside=BYTES		likewise, for as long as the other job's next "bulk" lasts
 *   bulk=BYTES,CALLS		make calls back to back, and print their mean time
 *   meet			wait for the other job to come to this step
 * A line of times is "times JOB SECONDS...". All ranks begin a call at once, and it has ended
 * when the last returns. Every result is checked.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend.h"
#include "control.h"
#include "team.h"
#include "values.h"

#define MOST_CALLS	10000
#define LONG_BYTES	16384

/* Random, so that calls do not fall into step with the other job. */
#define LEAST_PAUSE_US	5
#define MOST_PAUSE_US	15

static double times[MOST_CALLS];
static size_t most_bytes;
static float *data;

/* Returns when the call did. */
static double checked_call(size_t bytes)
{
	double end;

	backend_all_reduce(data, bytes / sizeof(float));
	end = now();
	if (!values_are_summed(data, bytes / sizeof(float)))
		errx(1, "host %d got a wrong sum of %zu bytes", team.host, bytes);
	return end;
}

static void prepare(size_t bytes)
{
	if (bytes > most_bytes)
		errx(2, "%zu bytes are more than MOST_BYTES", bytes);
	values_fill(data, bytes / sizeof(float));
	backend_prepare(data, bytes / sizeof(float));
}

/* After a long call Open MPI may have more to send, which it does only within another. */
static void flush(size_t bytes)
{
	if (bytes < LONG_BYTES)
		return;
	prepare(sizeof(float));
	checked_call(sizeof(float));
}

static double time_call(size_t bytes)
{
	static unsigned int seed;
	int pause = LEAST_PAUSE_US + rand_r(&seed) % (MOST_PAUSE_US - LEAST_PAUSE_US + 1);
	double start, end;

	prepare(bytes);
	if (!team.host)
		usleep(pause);
	start = team_max(now());
	end = checked_call(bytes);
	flush(bytes);
	return team_max(end) - start;
}

static void print_times(int calls)
{
	if (team.host)
		return;
	printf("times %d", team.job);
	for (int i = 0; i < calls; i++)
		printf(" %.9f", times[i]);
	printf("\n");
	fflush(stdout);
}

static void time_calls(size_t bytes, int calls)
{
	if (calls > MOST_CALLS)
		errx(2, "at most %d calls can be timed", MOST_CALLS);
	for (int i = 0; i < calls; i++)
		times[i] = time_call(bytes);
}

static void time_beside_bulk(size_t bytes)
{
	int signals = team_signals(), calls = 0;

	team_wait_for_both();
	while (calls < MOST_CALLS && team_max(team_signals()) == signals)
		times[calls++] = time_call(bytes);
	team_wait_for_both();
	print_times(calls);
}

static void make_bulk(size_t bytes, int calls)
{
	double start, end = 0;

	team_wait_for_both();
	start = now();
	for (int i = 0; i < calls; i++) {
		prepare(bytes);
		end = checked_call(bytes);
	}
	team_signal();
	flush(bytes);
	times[0] = (team_max(end) - start) / calls;
	team_wait_for_both();
	print_times(1);
}

static void make_group(const char *ranks, const char *algorithm, int number)
{
	if (strlen(ranks) != (size_t)team.hosts)
		errx(2, "'%s' does not give a rank for each host", ranks);
	backend_group(strtol((char []) { ranks[team.host], 0 }, NULL, 16), algorithm, number);
}

static void take_step(const char *step)
{
	char ranks[32], algorithm[32];
	int calls, number = 0;
	size_t bytes;

	if (sscanf(step, "group=%31[0-9a-f],%31[^:]:%d", ranks, algorithm, &number) >= 2) {
		make_group(ranks, algorithm, number);
	} else if (sscanf(step, "warm=%zu,%d", &bytes, &calls) == 2) {
		time_calls(bytes, calls);
	} else if (sscanf(step, "time=%zu,%d", &bytes, &calls) == 2) {
		time_calls(bytes, calls);
		print_times(calls);
	} else if (sscanf(step, "beside=%zu", &bytes) == 1) {
		time_beside_bulk(bytes);
	} else if (sscanf(step, "bulk=%zu,%d", &bytes, &calls) == 2) {
		make_bulk(bytes, calls);
	} else if (!strcmp(step, "meet")) {
		team_wait_for_both();
	} else {
		errx(2, "'%s' is not a step", step);
	}
}

int main(int argc, char **argv)
{
	if (argc < 5)
		errx(2, "usage: measure JOB HOSTS MOST_BYTES STEP...");
	team_join(atoi(argv[1]), atoi(argv[2]));
	values_init();
	most_bytes = strtoul(argv[3], NULL, 10);
	data = malloc(most_bytes);
	if (!data)
		err(1, "malloc");
	backend_start();
	for (int i = 4; i < argc; i++)
		take_step(argv[i]);
	backend_stop();
	return 0;
}
