#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# usage: tests/mpi/calls.sh MPI PREFIX
# Each kind of MPI call, with a rank on each host.
. tests/mpi/job.sh

job_seconds=600
hello=("$python" -m mpi4py.bench ringtest -n 1000 -l 1)

# So little that only the ranks' own counters can tell it from a launcher's TCP.
notices_tcp() {
	local words=(--mca pml ob1 --mca btl "tcp,self")

	[[ $mpi_name != mpich5 ]] ||
		words=(-genv FI_PROVIDER tcp -genv MPIR_CVAR_CH4_NETMOD ofi)
	launch 2 "${words[@]}" "$top/tests/mpi/rank" "${hello[@]}" &&
		fails_with '[1-9][0-9]{3,} of those from its rank' only_homa 0
}

# Status 124 would be a hang.
refuses() { fails_with 'ended with status ([1-9]|[1-9][0-9]|1[013-9].|2..)$' job 2 "${hello[@]}"; }

must fabric_wire hosts=4
try "point-to-point calls" script 10000000 3 calls.py
try "collective calls" script 30000000 4 collectives.py
try "one-sided calls" script 50000000 3 windows.py
try "a rank forks during transfers" script 100000000 2 fork.py
try "the counters notice a job that uses TCP" notices_tcp
must fabric_pair	# afresh, so that both hosts hand out the same ports
FI_HOMA_IFACE=lo try "a job whose hosts have one address fails" refuses
FI_PROVIDER_PATH=/nonexistent try "without the provider, a job fails" refuses
fabric_down
must wait_for rmmod homa
must fabric_pair
metric() { echo 0; }	# its counters have gone with it
try "without the module, a job fails" refuses
finish
