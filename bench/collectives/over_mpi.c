// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Open MPI, with libranks.so preloaded. The number after an algorithm is its segment's bytes. */
#include <err.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "backend.h"
#include "control.h"
#include "team.h"

/* In the order of coll_tuned_allreduce_algorithm's values */
static const char *const algorithms[] = {
	"own", "linear", "reduce-broadcast", "doubling", "ring", "segmented-ring", "rabenseifner",
	NULL
};

static MPI_Comm group = MPI_COMM_NULL;

/*
 * A link connects at its first message. Persistent sends take a pair's links in turn, where others
 * skip some. Only the lower rank sends, lest both ends connect at once.
 */
static void connect_all(void)
{
	int links = atoi(getenv("OMPI_MCA_btl_tcp_links") ?: "1"), rank;
	MPI_Request request;

	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (int peer = 0; peer < team.hosts; peer++) {
		if (peer == rank)
			continue;
		if (peer < rank)
			MPI_Recv_init(NULL, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &request);
		else
			MPI_Send_init(NULL, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &request);
		for (int link = 0; link < links; link++) {
			MPI_Start(&request);
			MPI_Wait(&request, MPI_STATUS_IGNORE);
		}
		MPI_Request_free(&request);
	}
	MPI_Barrier(MPI_COMM_WORLD);
}

void backend_start(void)
{
	int threads;

	MPI_Init(NULL, NULL);
	MPI_T_init_thread(MPI_THREAD_SINGLE, &threads);
	MPI_Pcontrol(CONTROL_LOADED);
	connect_all();
	MPI_Pcontrol(CONTROL_CONNECTED);
}

/* A communicator takes these settings as it is made. */
static void configure(const char *name, int value)
{
	MPI_T_cvar_handle handle;
	int index, count;

	if (MPI_T_cvar_get_index(name, &index) ||
	    MPI_T_cvar_handle_alloc(index, NULL, &handle, &count) ||
	    MPI_T_cvar_write(handle, &value) || MPI_T_cvar_handle_free(&handle))
		errx(1, "cannot set %s", name);
}

void backend_group(int rank, const char *algorithm, int number)
{
	int index = 0;

	while (strcmp(algorithms[index], algorithm))
		if (!algorithms[++index])
			errx(2, "Open MPI has no algorithm '%s'", algorithm);
	configure("coll_tuned_allreduce_algorithm", index);
	configure("coll_tuned_allreduce_algorithm_segmentsize", number);
	if (group != MPI_COMM_NULL)
		MPI_Comm_free(&group);
	MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &group);
}

void backend_prepare(float *data, size_t count)
{
}

void backend_all_reduce(float *data, size_t count)
{
	MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_FLOAT, MPI_SUM, group);
}

void backend_stop(void)
{
	MPI_T_finalize();
	MPI_Finalize();
}
