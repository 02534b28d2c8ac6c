#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# usage: tests/mpi/huge.sh MPI PREFIX
# Messages past 2^30 and 2^32 bytes. The guest needs 10 GB.
. tests/mpi/job.sh

job_seconds=1800

arrives() { job 2 "$top/build/mpi/huge-$mpi_name" "$1" >&3 && only_homa "$1"; }

exec 3>&1
must fabric_pair mtu=9000
for bytes in 1700000000 4300000000; do
	try "$bytes bytes arrive, within 128 MB" arrives "$bytes"
done
finish
