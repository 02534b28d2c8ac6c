#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Messages past 2^30 and 2^32 bytes. The guest needs 10 GB.
. tests/rig/mpi.sh
. tests/rig/tap.sh

arrives() {
	local before

	before=$(metric node0 sent_msg_bytes)
	mpi 2 "${MPI_HOMA[@]}" build/mpi/huge "$1" >&3 &&
		metric_is node0 sent_msg_bytes -ge $((before + $1))
}

exec 3>&1
must fabric_pair mtu=9000
for bytes in 1700000000 4300000000; do
	check "$bytes bytes arrive, within 128 MB" arrives "$bytes"
done
finish
