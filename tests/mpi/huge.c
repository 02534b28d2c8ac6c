// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: huge BYTES
 * Sends one message from rank 0 to rank 1, and checks every byte and the memory
 * that it took: each rank's own, and that of the machine which both are on.
 */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#define MEMORY_LIMIT	128000000

static uint64_t word(size_t index)
{
	return (index + 1) * 0x9e3779b97f4a7c15;
}

static long free_memory(void)
{
	struct sysinfo info;

	sysinfo(&info);
	return info.freeram * info.mem_unit;
}

/* Returns the most by which the machine's free memory fell meanwhile. */
static long transfer(int rank, uint64_t *words, size_t count)
{
	long before, least;
	MPI_Request request;

	MPI_Barrier(MPI_COMM_WORLD);
	before = free_memory();
	least = before;
	if (rank)
		MPI_Irecv(words, count, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD, &request);
	else
		MPI_Isend(words, count, MPI_UINT64_T, 1, 0, MPI_COMM_WORLD, &request);
	for (int done = 0; !done;) {
		long now = free_memory();

		if (now < least)
			least = now;
		MPI_Test(&request, &done, MPI_STATUS_IGNORE);
	}
	return before - least;
}

int main(int argc, char **argv)
{
	size_t count = argc == 2 ? strtoull(argv[1], NULL, 10) / 8 : 0;
	uint64_t *words = malloc(count * 8);
	long machine, process;
	struct rusage usage;
	size_t wrong = 0;
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (!count || !words) {
		fprintf(stderr, "huge: give a size in bytes that fits in memory\n");
		MPI_Abort(MPI_COMM_WORLD, 2);
		exit(2);
	}
	for (size_t i = 0; i < count; i++)
		words[i] = rank ? 1 : word(i);
	machine = transfer(rank, words, count);
	for (size_t i = 0; i < count; i++)
		wrong += words[i] != word(i);

	getrusage(RUSAGE_SELF, &usage);
	process = usage.ru_maxrss * 1024 - count * 8;
	printf("# rank %d: %zu bytes, %zu wrong words; ", rank, count * 8, wrong);
	printf("%ld MB more in the process, %ld MB more in the machine\n",
	       process / 1000000, machine / 1000000);
	free(words);
	MPI_Finalize();
	return wrong || process + machine > MEMORY_LIMIT;
}
