#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# usage: tests/mpi/flood.sh MPI PREFIX
# More unexpected messages than their receiver has memory for.
. tests/mpi/job.sh

node1_memory=256000000 job_seconds=900

# floods COUNT BYTES
floods() {
	local peak

	script $(($1 * $2)) 2 flood.py "$@" && peak=$(<"$RANKS/node1/memory.peak") || return
	echo "# the receiver's cgroup peaked at $((peak / 1000000)) MB" >&3
	((peak > 0 && peak <= node1_memory)) && grep -x 'oom 0' "$RANKS/node1/memory.events"
}

exec 3>&1
must fabric_pair mtu=9000
try "20,000 messages of 64 KB reach a rank in 256 MB, in order" floods 20000 65536
try "80,000 of 4,000 bytes do" floods 80000 4000
finish
